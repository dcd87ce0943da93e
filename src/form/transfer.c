#include "form/transfer.h"

enum { CHUNK = 4096, NEVER = UCHAR_MAX };

/* The indices of the target, with all but one of each entry's masked over all ranks, so that adding sets it. */
typedef struct {
  DofMap         map;
  Numbering      numbering;
  int           *order;
  unsigned char *taken; /* for each place: the last pass in which a cell took it, or NEVER if it is another rank's */
  unsigned char  pass;
} Writers;

static PetscErrorCode ListWriters(void *context, PetscInt first, PetscInt count, int indices[])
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
    PetscCall(ListWriters(w, first, PetscMin(step, w->map->numCells - first), indices));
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

static PetscErrorCode SetWriters(Writers *w, const CellGroup *group, Numbering rows)
{
  PetscErrorCode status;
  Restriction    restriction;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(w->map->numNodes, &w->order));
  DofMapOrderNodes(w->map, NULL, NULL, group->domain->rule, w->order);
  status = RestrictionCreateFrom(group->domain, w->map->components, w->map->numNodes,
                                 &(IndexSource){ListWriters, w, PETSC_TRUE}, rows->space->layout->n,
                                 rows->space->numGhosts, &restriction);
  PetscCall(PetscFree(w->order));
  PetscCall(status);
  PetscCall(DofMapSetRestriction(w->map, group, rows, restriction));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One term, on a region whose points are the target's nodes. */
static PetscErrorCode AddInterpolation(const FormLevel *from, Writers *writers, Form *form, Operator op)
{
  DofMap target = writers->map, source;
  Region nodal  = {op->rows->backend, .components = target->components};
  Term   term   = {&nodal, {FUNCTION_IDENTITY, "none: it interpolates"}, 1};
  Rule   nodes;

  PetscFunctionBegin;
  PetscCall(RuleCreate(target->shapes->dim, target->numNodes, target->shapes->nodes, NULL, PETSC_TRUE, &nodes));
  PetscCall(RegionSetCells(&nodal, target->numCells, target->cells, nodes));
  PetscCall(FormLevelCreateMap(from, target->numCells, target->cells, &nodal, &source));
  PetscCall(SetWriters(writers, nodal.groups, form->numberings[OUT]));
  TermAddField(&term, IN, (TermField){EVAL_VALUE, source->components, source, source->shapes});
  TermAddField(&term, OUT, (TermField){EVAL_NONE, target->components, target});
  PetscCall(FormAddTerm(form, &term, op));
  PetscCall(Release(&source));
  PetscCall(Release(&nodes));
  PetscCall(RegionDestroy(&nodal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormCreateTransfer(const FormLevel *from, const FormLevel *to, Operator *transfer)
{
  struct _n_Numbering rows    = *to->form.numberings[OUT];
  Form                form    = {{from->form.numberings[IN], &rows}};
  Writers             writers = {.numbering = to->form.numberings[OUT]};
  PetscInt            count   = 0, *cells;
  PetscBool           ghosts  = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(FormLevelsListCells(from, to, &count, &cells));
  PetscCall(FormLevelCreateMap(to, count, cells, NULL, &writers.map));
  PetscCall(PetscFree(cells));
  PetscCall(PetscCalloc1(rows.space->layout->n + rows.space->numGhosts, &writers.taken));
  if (rows.space->sf) PetscCall(ChooseRanks(&writers, &ghosts));
  if (ghosts) Retain(rows.space);
  else PetscCall(SpaceCreate(rows.space->backend, rows.space->layout, 0, NULL, NULL, &rows.space)); /* no messages */
  PetscCall(FormCreateOperator(&form, GLOBAL_IN | GLOBAL_OUT, transfer));
  if (count) PetscCall(AddInterpolation(from, &writers, &form, *transfer));
  PetscCall(CacheDestroy(&form.cache));
  PetscCall(Release(&rows.space));
  PetscCall(Release(&writers.map));
  PetscCall(PetscFree(writers.taken));
  PetscFunctionReturn(PETSC_SUCCESS);
}
