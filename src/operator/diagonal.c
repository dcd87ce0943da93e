#include "operator/diagonal.h"
#include "operator/elements.h"
#include "operator/launch.h"

typedef struct {
  Space       space;
  Restriction r;
} NodeCheck;

/* The components are adjacent, so there is one index for each node. */
static PetscErrorCode CheckCells(void *context, PETSC_UNUSED PetscInt first, PetscInt count, void *cells,
                                 PetscBool *stop)
{
  const NodeCheck *c = context;

  for (const int *index = cells; index < (int *)cells + (size_t)count * c->r->numNodes; index++)
    *stop |= SpaceNumber(c->space, *index) % c->r->components > 0;
  if (*stop) c->r->nodesChecked = -1;
  return PETSC_SUCCESS;
}

static PetscErrorCode CheckNodes(Space space, Restriction r)
{
  PetscFunctionBegin;
  if (r->nodesChecked) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DomainVisit(r->domain, (size_t)r->numNodes, sizeof(int), r->index, CheckCells, &(NodeCheck){space, r}));
  if (!r->nodesChecked) r->nodesChecked = 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HasOwnNodalBlocks(Operator op, int size, PetscBool *nodal)
{
  PetscFunctionBegin;
  *nodal = op->rows == op->columns;
  for (int i = 0; i < op->numIntegrals; i++)
    for (int k = 0; k < op->integrals[i]->is.numOutputs && *nodal; k++) {
      const Operand *field = &op->integrals[i]->is.outputs[k];
      Restriction    r     = field->restriction;

      if (!OperandIsActive(field)) continue;
      *nodal = field->basis && !r->repeats && !r->transforms && !op->integrals[i]->is.overlaps &&
               (size == 1 || (r->components == size && r->indexSets == 1 && !(r->coded & INDEX_FLIPPED)));
      if (size == 1 || !*nodal) continue;
      PetscCall(CheckNodes(op->rows, r));
      *nodal = r->nodesChecked > 0;
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorHasNodalBlocks(Operator op, int size, PetscBool *nodal)
{
  return HasOwnNodalBlocks(op, size, nodal) ?: OnAllRanks(OperatorComm(op), nodal);
}

/* Each pair of an input and an output has a kernel, if they are one field. */
static PetscBool GetTask(const Integrand *is, int pair, Task *task)
{
  *task             = (Task){KERNEL_DIAGONAL, pair / is->numOutputs, pair % is->numOutputs};
  const Operand *in = &is->inputs[task->input], *out = &is->outputs[task->output];

  return OperandIsActive(in) && OperandIsActive(out) && in->restriction == out->restriction;
}

PetscErrorCode OperatorAnnounceDiagonal(Operator op)
{
  PetscBool nodal;
  Task      task;

  PetscFunctionBegin;
  PetscCall(HasOwnNodalBlocks(op, 1, &nodal));
  for (int i = 0; i < op->numIntegrals && nodal; i++) {
    const Integrand *is = &op->integrals[i]->is;

    for (int pair = 0; pair < is->numInputs * is->numOutputs; pair++)
      if (GetTask(is, pair, &task)) PetscCall(IntegralAnnounce(op->integrals[i], task));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddNodalColumn(Operator op, int column, const GhostedArray *y)
{
  PetscBool first = PETSC_TRUE;

  PetscFunctionBegin;
  for (int i = 0; i < op->numIntegrals; i++) {
    const Integrand *is = &op->integrals[i]->is;

    for (int pair = 0; pair < is->numInputs * is->numOutputs; pair++) {
      Task task;

      if (!GetTask(is, pair, &task)) continue;
      Launch launch = {.numBatches = is->domain->numBatches, .out = y->data, .outGhosts = y->ghosts, .first = first};

      launch.exclusive = first ? IntegralExclusive(op->integrals[i], PETSC_FALSE) : 0;
      first            = PETSC_FALSE;
      for (launch.row = 0; launch.row < is->outputs[task.output].components; launch.row++) {
        launch.column = column < 0 ? launch.row : column;
        PetscCall(IntegralRun(op->integrals[i], task, &launch));
      }
      PetscCall(IntegralFinish(op->integrals[i], task, &launch));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorGetNodalColumn(Operator op, int column, Vec v)
{
  PetscErrorCode status;
  GhostedArray   y = {0};

  PetscFunctionBegin;
  status = GhostedWriteBegin(op->rows, v, PETSC_FALSE, 0, &y);
  if (!status) status = AddNodalColumn(op, column, &y);
  CallAnyway(status, GhostedWriteSend(&y, status != PETSC_SUCCESS));
  CallAnyway(status, GhostedWriteEnd(&y, status != PETSC_SUCCESS));
  PetscCall(FailOnAllRanks(OperatorComm(op), status));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rows of blocks, for the owned rows and then the ghosts: `width` values that start at the global column `first`. */
typedef struct {
  PetscInt width, *first, *size;
  double  *values;
} Band;

typedef struct {
  Operator op;
  Band    *band;
  int      numRows, numColumns, *rows, *columns; /* of each cell */
} Picker;

static void PickFromCell(void *context, PetscInt64 cell, const double entries[])
{
  const Picker *p    = context;
  const int    *rows = p->rows + cell * p->numRows, *columns = p->columns + cell * p->numColumns;
  Band         *band = p->band;

  for (int r = 0; r < p->numRows; r++) {
    if (rows[r] == INDEX_MASKED) continue;
    const PetscInt place = IndexPlace(rows[r], p->op->rows->layout->n);

    for (int c = 0; c < p->numColumns; c++) {
      const PetscInt k = SpaceNumber(p->op->columns, columns[c]) - band->first[place];

      if (k >= 0 && k < band->size[place])
        band->values[(size_t)place * band->width + k] += entries[(size_t)r * p->numColumns + c];
    }
  }
}

static PetscErrorCode PickFromIntegral(Operator op, Integral integral, Band *band)
{
  Picker         p = {op, band, IntegralNumRows(integral), IntegralNumColumns(integral)};
  PetscErrorCode status;

  PetscFunctionBegin;
  status = IntegralCopyIndices(integral, PETSC_TRUE, &p.rows);
  if (!status) status = IntegralCopyIndices(integral, PETSC_FALSE, &p.columns);
  if (!status) status = IntegralVisitMatrices(integral, PickFromCell, &p);
  PetscCall(PetscFree(p.rows));
  PetscCall(PetscFree(p.columns));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without sizes, the blocks have size 1. */
static PetscErrorCode PickBlocks(Operator op, PetscInt numBlocks, const PetscInt sizes[], PetscInt largest,
                                 double values[])
{
  Space          space = op->rows;
  const PetscInt n = space->layout->n, all = n + space->numGhosts;
  Band           band   = {.width = largest};
  PetscErrorCode status = PETSC_SUCCESS;
  MPI_Datatype   row;

  PetscFunctionBegin;
  PetscCall(WarnOnce(OperatorComm(op), "a diagonal or its blocks are picked from element matrices, which is slower, "
                                       "because they are not those of whole nodes with one restriction and basis"));
  PetscCall(PetscCalloc3(all, &band.first, all, &band.size, (size_t)all * largest, &band.values));
  for (PetscInt b = 0, first = 0; b < numBlocks; first += sizes ? sizes[b] : 1, b++)
    for (PetscInt k = 0; k < (sizes ? sizes[b] : 1); k++)
      band.first[first + k] = space->layout->rstart + first, band.size[first + k] = sizes ? sizes[b] : 1;
  for (int k = 0; k < 2 && space->sf; k++) {
    PetscInt *array = k ? band.size : band.first;

    PetscCall(PetscSFBcastBegin(space->sf, MPIU_INT, array, array + n, MPI_REPLACE));
    PetscCall(PetscSFBcastEnd(space->sf, MPIU_INT, array, array + n, MPI_REPLACE));
  }
  for (int i = 0; i < op->numIntegrals && !status; i++) status = PickFromIntegral(op, op->integrals[i], &band);
  if (space->sf) {
    PetscCallMPI(MPI_Type_contiguous((PetscMPIInt)largest, MPIU_SCALAR, &row));
    PetscCallMPI(MPI_Type_commit(&row));
    PetscCall(PetscSFReduceBegin(space->sf, row, band.values + (size_t)n * largest, band.values, MPIU_SUM));
    PetscCall(PetscSFReduceEnd(space->sf, row, band.values + (size_t)n * largest, band.values, MPIU_SUM));
    PetscCallMPI(MPI_Type_free(&row));
  }
  for (PetscInt first = 0; first < n; first += band.size[first])
    for (PetscInt c = 0; c < band.size[first]; c++)
      for (PetscInt r = 0; r < band.size[first]; r++) *values++ = band.values[(size_t)(first + r) * largest + c];
  PetscCall(PetscFree3(band.first, band.size, band.values));
  PetscCall(FailOnAllRanks(OperatorComm(op), status));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorGetDiagonal(Operator op, Vec diagonal)
{
  PetscErrorCode status;
  PetscBool      nodal;
  double        *values;

  PetscFunctionBegin;
  PetscCall(OperatorHasNodalBlocks(op, 1, &nodal));
  if (nodal) PetscCall(OperatorGetNodalColumn(op, -1, diagonal));
  else {
    PetscCall(VecGetArrayWrite(diagonal, &values));
    status = PickBlocks(op, op->rows->layout->n, NULL, 1, values);
    PetscCall(VecRestoreArrayWrite(diagonal, &values));
    PetscCall(status);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetNodalBlocks(Operator op, int size, double values[])
{
  PetscErrorCode status = PETSC_SUCCESS;
  Vec            column;
  const double  *entries;

  PetscFunctionBegin;
  PetscCall(VecCreate(OperatorComm(op), &column));
  PetscCall(VecSetSizes(column, op->rows->layout->n, op->rows->layout->N));
  PetscCall(VecSetType(column, VecTypeFor(OperatorGetBackend(op)->usesDeviceVecs)));
  for (int c = 0; c < size; c++) {
    status = OperatorGetNodalColumn(op, size > 1 ? c : -1, column);
    if (status) break;
    PetscCall(VecGetArrayRead(column, &entries));
    for (PetscInt row = 0; row < op->rows->layout->n; row++)
      values[((size_t)(row / size) * size + c) * size + row % size] = entries[row];
    PetscCall(VecRestoreArrayRead(column, &entries));
  }
  PetscCall(VecDestroy(&column));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorGetBlockDiagonal(Operator op, PetscInt numBlocks, const PetscInt sizes[], PetscScalar values[])
{
  PetscInt  most[2] = {1, -PETSC_INT_MAX}; /* the largest size, and minus the smallest */
  PetscBool nodal   = PETSC_FALSE;

  PetscFunctionBegin;
  for (PetscInt b = 0; b < numBlocks; b++)
    most[0] = PetscMax(most[0], sizes[b]), most[1] = PetscMax(most[1], -sizes[b]);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, most, 2, MPIU_INT, MPI_MAX, OperatorComm(op)));
  if (most[0] == -most[1]) PetscCall(OperatorHasNodalBlocks(op, (int)most[0], &nodal));
  if (nodal) PetscCall(GetNodalBlocks(op, (int)most[0], values));
  else PetscCall(PickBlocks(op, numBlocks, sizes, most[0], values));
  PetscFunctionReturn(PETSC_SUCCESS);
}
