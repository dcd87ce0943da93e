#include "operator/assemble.h"
#include "operator/launch.h"

/* What a Mat keeps between assemblies. */
typedef struct {
  Shared           shared;
  PetscObjectState nonzeroState;
  PetscCount       count;
  int              numIntegrals, numKeys;
  Buffer          *rowStarts;
  void           **keys; /* the spaces and restrictions that it was made for */
} * Sparsity;

static const char sparsityName[] = "CeedGenPattern";

static PetscErrorCode SparsityClear(void *object)
{
  Sparsity sparsity = object;

  PetscFunctionBegin;
  for (int k = 0; k < sparsity->numIntegrals; k++) PetscCall(Release(&sparsity->rowStarts[k]));
  for (int k = 0; k < sparsity->numKeys; k++) PetscCall(Release(&sparsity->keys[k]));
  PetscCall(PetscFree2(sparsity->rowStarts, sparsity->keys));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One with only its keys. */
static PetscErrorCode SparsityCreate(Operator op, Sparsity *result)
{
  Sparsity sparsity;

  PetscFunctionBegin;
  PetscCall(SharedNew(SparsityClear, &sparsity));
  PetscCall(PetscCalloc2(op->numIntegrals, &sparsity->rowStarts, 2 + (size_t)op->numIntegrals * (2 * MAX_OPERANDS + 1),
                         &sparsity->keys));
  sparsity->numIntegrals              = op->numIntegrals;
  sparsity->keys[sparsity->numKeys++] = Retain(op->rows);
  sparsity->keys[sparsity->numKeys++] = Retain(op->columns);
  for (int i = 0; i < op->numIntegrals; i++) {
    const Integrand *is = &op->integrals[i]->is;

    for (int k = 0; k < is->numInputs + is->numOutputs; k++) {
      const Operand *operand = k < is->numInputs ? &is->inputs[k] : &is->outputs[k - is->numInputs];

      if (!operand->data) sparsity->keys[sparsity->numKeys++] = Retain(operand->restriction);
    }
    sparsity->keys[sparsity->numKeys++] = Retain(is->domain);
  }
  *result = sparsity;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorCheckAssembly(Operator op)
{
  PetscCount entries = op->rows->layout->n;

  PetscFunctionBegin;
  for (int i = 0; i < op->numIntegrals; i++)
    entries += op->integrals[i]->is.domain->numCells * IntegralNumRows(op->integrals[i]) *
               IntegralNumColumns(op->integrals[i]);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &entries, 1, MPIU_COUNT, MPI_MAX, OperatorComm(op)));
  PetscCheck(entries <= PETSC_INT_MAX, OperatorComm(op), PETSC_ERR_SUP,
             "Assembly needs %" PetscCount_FMT " entries on one rank and PETSc's indices allow %" PetscCount_FMT
             "; use a matrix-free preconditioner, more ranks, or --with-64-bit-indices",
             entries, (PetscCount)PETSC_INT_MAX);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* next[place] is where the entries of each owned or ghost row begin in the list, and its last element is their
   count. */
static PetscErrorCode CountRows(Operator op, PetscBool square, PetscCount next[])
{
  const PetscInt n = op->rows->layout->n;

  PetscFunctionBegin;
  for (PetscInt row = 0; row < n && square; row++) next[row + 1] = 1;
  for (int i = 0; i < op->numIntegrals; i++) {
    const PetscInt64 count = op->integrals[i]->is.domain->numCells * IntegralNumRows(op->integrals[i]);
    const int        width = IntegralNumColumns(op->integrals[i]);
    int             *rows;

    PetscCall(IntegralCopyIndices(op->integrals[i], PETSC_TRUE, &rows));
    for (PetscInt64 k = 0; k < count; k++)
      if (rows[k] != INDEX_MASKED) next[IndexPlace(rows[k], n) + 1] += width;
    PetscCall(PetscFree(rows));
  }
  for (PetscInt place = 0; place < n + op->rows->numGhosts; place++) next[place + 1] += next[place];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListIntegral(Operator op, Integral integral, PetscCount next[], PetscInt is[], PetscInt js[],
                                   Buffer *rowStarts)
{
  Domain         domain = integral->is.domain;
  const int      m = IntegralNumRows(integral), n = IntegralNumColumns(integral), lanes = domain->lanes;
  const size_t   size = (size_t)domain->numBatches * m * lanes;
  PetscErrorCode status;
  long long     *starts;
  PetscInt      *numbers;
  int           *rows, *columns;

  PetscFunctionBegin;
  PetscCall(IntegralCopyIndices(integral, PETSC_TRUE, &rows));
  PetscCall(IntegralCopyIndices(integral, PETSC_FALSE, &columns));
  PetscCall(PetscMalloc2(size, &starts, n, &numbers));
  for (size_t k = 0; k < size; k++) starts[k] = -1;
  for (PetscInt64 cell = 0; cell < domain->numCells; cell++) {
    for (int c = 0; c < n; c++) numbers[c] = SpaceNumber(op->columns, columns[cell * n + c]);
    for (int r = 0; r < m; r++) {
      const int index = rows[cell * m + r];

      if (index == INDEX_MASKED) continue;
      PetscCount *at = &next[IndexPlace(index, op->rows->layout->n)];

      starts[(cell / lanes * m + r) * lanes + cell % lanes] = *at;
      for (int c = 0; c < n; c++) is[*at + c] = SpaceNumber(op->rows, index), js[*at + c] = numbers[c];
      *at += n;
    }
  }
  status = BufferCreate(domain->backend, size * sizeof *starts, starts, rowStarts);
  PetscCall(PetscFree2(starts, numbers));
  PetscCall(PetscFree(rows));
  PetscCall(PetscFree(columns));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Preallocate(Operator op, Mat matrix, Sparsity sparsity)
{
  PetscLayout     layout = op->rows->layout;
  const PetscBool square = layout->N == op->columns->layout->N;
  PetscErrorCode  status;
  PetscCount     *next;
  PetscInt       *rows = NULL, *columns = NULL;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(layout->n + op->rows->numGhosts + 1, &next));
  status          = CountRows(op, square, next);
  sparsity->count = next[layout->n + op->rows->numGhosts];
  if (!status) status = PetscMalloc2(sparsity->count, &rows, sparsity->count, &columns);
  for (int i = 0; i < op->numIntegrals && !status; i++)
    status = ListIntegral(op, op->integrals[i], next, rows, columns, &sparsity->rowStarts[i]);
  for (PetscInt row = 0; row < layout->n && square && !status; row++)
    rows[next[row]] = columns[next[row]] = layout->rstart + row;
  PetscCall(PetscFree(next));
  status = FailOnAllRanks(OperatorComm(op), status);
  if (!status) status = MatSetPreallocationCOO(matrix, sparsity->count, rows, columns);
  PetscCall(PetscFree2(rows, columns));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetSparsity(Operator op, Mat matrix, Sparsity *result)
{
  Sparsity         kept, fresh;
  PetscObjectState state;
  PetscErrorCode   status;
  PetscBool        fits;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)matrix, sparsityName, &kept));
  PetscCall(MatGetNonzeroState(matrix, &state));
  PetscCall(SparsityCreate(op, &fresh));
  fits = kept && kept->nonzeroState == state && kept->numKeys == fresh->numKeys &&
         !memcmp(kept->keys, fresh->keys, fresh->numKeys * sizeof(void *));
  PetscCall(OnAllRanks(OperatorComm(op), &fits));
  *result = fits ? kept : fresh;
  status  = fits ? PETSC_SUCCESS : Preallocate(op, matrix, fresh);
  if (!fits && !status) PetscCall(SharedAttach((PetscObject)matrix, sparsityName, fresh));
  PetscCall(Release(&fresh));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The entries of the list, and a copy on the host if the Mat cannot read them where they are. */
static PetscErrorCode ComputeValues(Operator op, Sparsity sparsity, Mat matrix, Buffer *values, double **copy)
{
  const Backend *backend = OperatorGetBackend(op);
  PetscBool      bound;
  MatType        type;

  PetscFunctionBegin;
  PetscCall(BufferCreate(backend, sizeof(double) * sparsity->count, NULL, values));
  PetscCall(backend->zero((*values)->memory, (*values)->bytes));
  for (int i = 0; i < op->numIntegrals; i++)
    PetscCall(IntegralRun(op->integrals[i], (Task){KERNEL_ELEMENT_MATRIX},
                          &(Launch){.numBatches = op->integrals[i]->is.domain->numBatches,
                                    .out        = (*values)->memory,
                                    .rowStarts  = sparsity->rowStarts[i]->memory}));
  PetscCall(MatBoundToCPU(matrix, &bound));
  PetscCall(MatGetType(matrix, &type));
  if (backend->onDevice && !(backend->usesDeviceVecs && !bound && IsDeviceMatType(type))) {
    PetscCall(PetscMalloc((*values)->bytes, copy));
    PetscCall(backend->download(*copy, (*values)->memory, (*values)->bytes));
  }
  PetscCall(backend->synchronize()); /* PETSc's COO kernels do not use the current stream */
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorAssemble(Operator op, Mat matrix)
{
  Sparsity       sparsity = NULL;
  Buffer         values   = NULL;
  double        *copy     = NULL;
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(OperatorCheckAssembly(op));
  PetscCall(EventBegin(EVENT_ASSEMBLE));
  status = GetSparsity(op, matrix, &sparsity);
  if (!status) status = FailOnAllRanks(OperatorComm(op), ComputeValues(op, sparsity, matrix, &values, &copy));
  if (!status) status = MatSetValuesCOO(matrix, copy || !values ? copy : values->memory, INSERT_VALUES);
  if (!status) status = MatGetNonzeroState(matrix, &sparsity->nonzeroState);
  PetscCall(EventEnd(EVENT_ASSEMBLE));
  PetscCall(PetscFree(copy));
  PetscCall(Release(&values));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
