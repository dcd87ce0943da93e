#include "pc/boxes.h"
#include "plex/coordinates.h"

enum { CHUNK = 1024 };

/* Until the end, a box has the negative of its upper corner, so that joining two is one minimum. */
static void Include(Box *box, const double point[3])
{
  for (int d = 0; d < 3; d++)
    box->low[d] = PetscMin(box->low[d], point[d]), box->high[d] = PetscMin(box->high[d], -point[d]);
}

/* The mean of each cell's nodes. It leaves *found false if they have no coordinates. */
static PetscErrorCode FindCentres(DM dm, Domain domain, double centres[][3], PetscBool *found)
{
  CellCoordinates coordinates;
  PetscInt        start, end;
  double         *values;

  PetscFunctionBegin;
  PetscCall(DMPlexGetHeightStratum(dm, 0, &start, &end));
  for (PetscInt c = 0; c < domain->numCells; c++)
    *found = *found && domain->cells[c] >= start && domain->cells[c] < end;
  if (!*found) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(
      PlexOpenCoordinates(dm, (PetscInt)domain->numCells, domain->cells, domain->rule, PETSC_FALSE, &coordinates));
  const int embed = coordinates.embed, numNodes = coordinates.basis->numNodes;

  *found = coordinates.mesh != NULL;
  PetscCall(PetscMalloc1(CHUNK * embed * numNodes, &values));
  for (PetscInt first = 0; first < domain->numCells && *found; first += CHUNK) {
    const PetscInt count = PetscMin(CHUNK, (PetscInt)domain->numCells - first);
    const double  *value = values;

    PetscCall(CellCoordinatesRead(&coordinates, first, count, values, NULL));
    for (PetscInt c = first; c < first + count; c++)
      for (int d = 0; d < embed; d++)
        for (int n = 0; n < numNodes; n++) centres[c][d] += *value++ / numNodes;
  }
  PetscCall(PetscFree(values));
  PetscCall(CellCoordinatesDestroy(&coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IncludeCells(DM dm, Integral integral, PetscInt numOwned, Box boxes[], PetscBool *found)
{
  Domain    domain = integral->is.domain;
  const int width  = IntegralNumRows(integral);
  double(*centres)[3];
  int *indices;

  PetscFunctionBegin;
  if (!domain->numCells) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc1(domain->numCells, &centres));
  PetscCall(FindCentres(dm, domain, centres, found));
  PetscCall(IntegralCopyIndices(integral, PETSC_TRUE, &indices));
  for (PetscInt c = 0; c < domain->numCells; c++)
    for (const int *index = indices + (size_t)c * width; index < indices + (size_t)(c + 1) * width; index++)
      if (*index != INDEX_MASKED) Include(&boxes[IndexPlace(*index, numOwned)], centres[c]);
  PetscCall(PetscFree(indices));
  PetscCall(PetscFree(centres));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Empty(PetscInt count, Box boxes[])
{
  for (PetscInt k = 0; k < count; k++)
    boxes[k] =
        (Box){{PETSC_MAX_REAL, PETSC_MAX_REAL, PETSC_MAX_REAL}, {PETSC_MAX_REAL, PETSC_MAX_REAL, PETSC_MAX_REAL}};
}

/* Widens the owned boxes. */
static PetscErrorCode IncludeOperator(DM dm, Operator op, MPI_Datatype unit, Box owned[], PetscBool *found)
{
  const PetscInt n = op->rows->layout->n;
  Box           *boxes;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(n + op->rows->numGhosts, &boxes));
  PetscCall(PetscArraycpy(boxes, owned, n));
  Empty(op->rows->numGhosts, PetscSafePointerPlusOffset(boxes, n));
  for (int k = 0; k < op->numIntegrals; k++) PetscCall(IncludeCells(dm, op->integrals[k], n, boxes, found));
  PetscCall(PetscArraycpy(owned, boxes, n));
  if (op->rows->sf) {
    PetscCall(PetscSFReduceBegin(op->rows->sf, unit, PetscSafePointerPlusOffset(boxes, n), owned, MPI_MIN));
    PetscCall(PetscSFReduceEnd(op->rows->sf, unit, PetscSafePointerPlusOffset(boxes, n), owned, MPI_MIN));
  }
  PetscCall(PetscFree(boxes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Gather(PetscLayout layout, MPI_Datatype unit, const Box owned[], Box *all[])
{
  PetscMPIInt rank, *counts, *starts;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(layout->comm, &rank));
  PetscCall(PetscMalloc2(layout->size, &counts, layout->size, &starts));
  for (PetscMPIInt r = 0; r < layout->size; r++) {
    PetscCall(PetscMPIIntCast(layout->range[r], &starts[r]));
    PetscCall(PetscMPIIntCast(layout->range[r + 1] - layout->range[r], &counts[r]));
  }
  if (!rank) PetscCall(PetscMalloc1(layout->N, all));
  PetscCallMPI(MPI_Gatherv(owned, counts[rank], unit, *all, counts, starts, unit, 0, layout->comm));
  PetscCall(PetscFree2(counts, starts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GatherBoxes(const OperatorSum *sum, DM dm, PetscBool *found, Box *boxes[])
{
  PetscLayout  layout = sum->terms->op->rows->layout;
  MPI_Datatype unit;
  Box         *owned;
  Vec          coordinates;

  PetscFunctionBegin;
  *boxes = NULL;
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
  *found = coordinates && !sum->extra;
  PetscCallMPI(MPI_Type_contiguous(sizeof(Box) / sizeof(double), MPIU_REAL, &unit));
  PetscCallMPI(MPI_Type_commit(&unit));
  PetscCall(PetscMalloc1(layout->n, &owned));
  Empty(layout->n, owned);
  for (PetscInt t = 0; t < sum->numTerms; t++) PetscCall(IncludeOperator(dm, sum->terms[t].op, unit, owned, found));
  for (PetscInt k = 0; k < layout->n; k++) {
    if (owned[k].low[0] == PETSC_MAX_REAL) owned[k] = (Box){0}; /* no cell has it */
    for (int d = 0; d < 3; d++) owned[k].high[d] *= -1;
  }
  PetscCall(OnAllRanks(layout->comm, found));
  if (*found) PetscCall(Gather(layout, unit, owned, boxes));
  PetscCall(PetscFree(owned));
  PetscCallMPI(MPI_Type_free(&unit));
  PetscFunctionReturn(PETSC_SUCCESS);
}
