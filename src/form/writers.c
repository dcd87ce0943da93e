#include "form/writers.h"

enum { CHUNK = 4096, NEVER = UCHAR_MAX };

PetscErrorCode WritersList(void *context, PetscInt first, PetscInt count, int indices[])
{
  Writers *const       w     = context;
  const size_t         size  = (size_t)count * w->map->components * w->map->numNodes;
  const PetscInt       n     = w->numbering->space->layout->n;
  unsigned char *const taken = w->taken, pass = w->pass += !first;

  PetscFunctionBegin;
  PetscCall(DofMapListCells(w->map, w->order, w->numbering, first, count, indices));
  for (size_t k = 0; k < size; k++) {
    const int index = indices[k];

    if (index == INDEX_MASKED) continue;
    unsigned char *const at = &taken[index >= 0 ? index : IndexPlace(index, n)], before = *at;

    indices[k] = before < pass ? index : INDEX_MASKED;
    *at        = PetscMax(before, pass);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The owner writes an entry if one of its cells has it, and else the highest rank that does. *ghosts says whether that
   happens anywhere. */
static PetscErrorCode ChooseRanks(Writers *w, PetscBool *ghosts)
{
  Space          space = w->numbering->space;
  const PetscInt n = space->layout->n, size = w->map->components * w->map->numNodes, step = CHUNK / size + 1;
  PetscMPIInt    rank, owner, *ranks, *others;
  PetscBool      none = PETSC_TRUE;
  int           *indices;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(space->layout->comm, &rank));
  PetscCallMPI(MPI_Comm_size(space->layout->comm, &owner));
  PetscCall(PetscMalloc2(n + space->numGhosts + 1, &ranks, step * size, &indices));
  others = ranks + n;
  for (PetscInt first = 0; first < w->map->numCells; first += step)
    PetscCall(WritersList(w, first, PetscMin(step, w->map->numCells - first), indices));
  for (PetscInt k = 0; k < n + space->numGhosts; k++) ranks[k] = !w->taken[k] ? -1 : k < n ? owner : rank;
  PetscCall(PetscSFReduceBegin(space->sf, MPI_INT, others, ranks, MPI_MAX));
  PetscCall(PetscSFReduceEnd(space->sf, MPI_INT, others, ranks, MPI_MAX));
  PetscCall(PetscSFBcastBegin(space->sf, MPI_INT, ranks, others, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(space->sf, MPI_INT, ranks, others, MPI_REPLACE));
  for (PetscInt k = 0; k < space->numGhosts; k++) {
    if (others[k] == rank) none = PETSC_FALSE;
    else w->taken[n + k] = NEVER;
  }
  PetscCall(PetscFree2(ranks, indices));
  PetscCall(OnAllRanks(space->layout->comm, &none));
  *ghosts = !none;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WritersCreate(const FormLevel *from, const FormLevel *to, Writers *w)
{
  Space     space  = FormLevelGetSpace(to);
  PetscInt  count  = 0, *cells;
  PetscBool ghosts = PETSC_FALSE;

  PetscFunctionBegin;
  *w = (Writers){.numbering = to->form.numberings[OUT]};
  PetscCall(FormLevelsListCells(from, to, &count, &cells));
  PetscCall(FormLevelCreateMap(to, count, cells, NULL, &w->map));
  PetscCall(PetscFree(cells));
  PetscCall(PetscCalloc1(space->layout->n + space->numGhosts, &w->taken));
  if (space->sf) PetscCall(ChooseRanks(w, &ghosts));
  if (ghosts) w->space = Retain(space);
  else PetscCall(SpaceCreate(space->backend, space->layout, 0, NULL, NULL, &w->space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WritersDestroy(Writers *w)
{
  PetscFunctionBegin;
  PetscCall(Release(&w->space));
  PetscCall(Release(&w->map));
  PetscCall(PetscFree(w->taken));
  PetscFunctionReturn(PETSC_SUCCESS);
}
