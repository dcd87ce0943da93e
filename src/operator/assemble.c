#include "operator/assemble.h"
#include "operator/sparsity.h"
#include <petsc/private/matimpl.h>

/* What a Mat keeps between assemblies. */
typedef struct {
  Shared           shared;
  Sparsity         sparsity;
  PetscBool        direct; /* the Mat's own array holds the sparsity's values, in their order */
  PetscCount       count;  /* of the values, and of the zeros after them that complete the diagonal */
  PetscObjectState nonzeroState;
  int              numKeys;
  void           **keys; /* the spaces and restrictions that it was made for */
} * Assembly;

static const char assemblyName[] = "CeedGenPattern";

static PetscErrorCode AssemblyClear(void *object)
{
  Assembly assembly = object;

  PetscFunctionBegin;
  PetscCall(Release(&assembly->sparsity));
  for (int k = 0; k < assembly->numKeys; k++) PetscCall(Release(&assembly->keys[k]));
  PetscCall(PetscFree(assembly->keys));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One without its sparsity. */
static PetscErrorCode AssemblyCreate(Operator op, Mat matrix, Assembly *result)
{
  Assembly assembly;

  PetscFunctionBegin;
  PetscCall(SharedNew(AssemblyClear, &assembly));
  PetscCall(PetscMalloc1(2 + (size_t)op->numIntegrals * (2 * MAX_OPERANDS + 1), &assembly->keys));
  assembly->keys[assembly->numKeys++] = Retain(op->rows);
  assembly->keys[assembly->numKeys++] = Retain(op->columns);
  for (int i = 0; i < op->numIntegrals; i++) {
    const Integrand *is = &op->integrals[i]->is;

    for (int k = 0; k < is->numInputs + is->numOutputs; k++) {
      const Operand *operand = k < is->numInputs ? &is->inputs[k] : &is->outputs[k - is->numInputs];

      if (!operand->data) assembly->keys[assembly->numKeys++] = Retain(operand->restriction);
    }
    assembly->keys[assembly->numKeys++] = Retain(is->domain);
  }
  PetscCall(PetscObjectTypeCompareAny((PetscObject)matrix, &assembly->direct, MATSEQAIJ, "seq" DEVICE_AIJ, ""));
  assembly->direct = assembly->direct && !matrix->structure_only;
  *result          = assembly;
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

/* As after a COO list, an entry outside the pattern is an error. */
static PetscErrorCode SetRows(Sparsity s, Mat aij)
{
  const PetscBool sorted = aij->sortedfull;
  PetscInt       *lengths, *columns;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(s->numRows, &lengths, s->numColumns, &columns));
  for (PetscInt r = 0; r < s->numRows; r++) lengths[r] = (PetscInt)(s->rows[r + 1].value - s->rows[r].value);
  PetscCall(MatForgetCOO(aij));
  PetscCall(MatSeqAIJSetPreallocation(aij, 0, lengths));
  PetscCall(MatSetOption(aij, MAT_SORTED_FULL, PETSC_TRUE));
  for (PetscInt r = 0; r < s->numRows; r++) {
    for (PetscInt k = 0; k < lengths[r]; k++) columns[k] = s->columns[s->rows[r].column + k];
    PetscUseTypeMethod(aij, setvalues, 1, &r, lengths[r], columns, NULL, INSERT_VALUES);
  }
  PetscCall(MatSetOption(aij, MAT_SORTED_FULL, sorted));
  PetscCall(MatSetOption(aij, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_TRUE));
  PetscCall(PetscFree2(lengths, columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt NumberOfPlace(Space space, PetscInt place)
{
  return place < space->layout->n ? space->layout->rstart + place : space->ghosts[place - space->layout->n];
}

static PetscErrorCode SetCOO(Operator op, Assembly assembly, Mat matrix)
{
  const PetscLayout layout = op->rows->layout;
  Sparsity          s      = assembly->sparsity;
  PetscInt         *rows = NULL, *columns = NULL;
  PetscErrorCode    status;

  PetscFunctionBegin;
  status = PetscMalloc2(s->numValues + layout->n, &rows, s->numValues + layout->n, &columns);
  for (PetscInt r = 0; r < s->numRows && !status; r++) {
    const MatrixRow *row    = &s->rows[r];
    const PetscInt   number = NumberOfPlace(op->rows, r);

    for (long long k = row->value; k < row[1].value; k++)
      rows[k] = number, columns[k] = NumberOfPlace(op->columns, s->columns[row->column + k - row->value]);
    if (r >= layout->n || layout->N != op->columns->layout->N || OperatorDiagonalColumn(op, r) >= 0) continue;
    rows[assembly->count] = columns[assembly->count] = number;
    assembly->count++;
  }
  PetscCall(SparsityFreeHostCopy(s));
  status = FailOnAllRanks(OperatorComm(op), status);
  if (!status) status = MatSetPreallocationCOO(matrix, assembly->count, rows, columns);
  PetscCall(PetscFree2(rows, columns));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Preallocate(Operator op, Mat matrix, Assembly assembly)
{
  PetscFunctionBegin;
  PetscCall(FailOnAllRanks(OperatorComm(op), SparsityCreate(op, &assembly->sparsity)));
  assembly->count = assembly->sparsity->numValues;
  PetscCall(assembly->direct ? SetRows(assembly->sparsity, matrix) : SetCOO(op, assembly, matrix));
  PetscCall(SparsityFreeHostCopy(assembly->sparsity));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetAssembly(Operator op, Mat matrix, Assembly *result)
{
  Assembly         kept, fresh;
  PetscObjectState state;
  PetscErrorCode   status;
  PetscBool        fits;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)matrix, assemblyName, &kept));
  PetscCall(MatGetNonzeroState(matrix, &state));
  PetscCall(AssemblyCreate(op, matrix, &fresh));
  fits = kept && matrix->assembled && kept->nonzeroState == state && kept->direct == fresh->direct &&
         kept->numKeys == fresh->numKeys && !memcmp(kept->keys, fresh->keys, fresh->numKeys * sizeof(void *));
  PetscCall(OnAllRanks(OperatorComm(op), &fits));
  *result = fits ? kept : fresh;
  status  = fits ? PETSC_SUCCESS : Preallocate(op, matrix, fresh);
  if (!fits && !status) PetscCall(SharedAttach((PetscObject)matrix, assemblyName, fresh));
  PetscCall(Release(&fresh));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the Mat's values are in the memory of a back end on the GPU. */
static PetscErrorCode SharesDevice(const Backend *backend, Mat matrix, PetscBool *shares)
{
  PetscBool bound;

  PetscFunctionBegin;
  PetscCall(MatBoundToCPU(matrix, &bound));
  *shares = backend->onDevice && backend->usesDeviceVecs && !bound && IsDeviceMatType(((PetscObject)matrix)->type_name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeInBuffer(Operator op, Assembly assembly, Buffer *values)
{
  const Backend   *backend = OperatorGetBackend(op);
  const PetscCount zeros   = assembly->count - assembly->sparsity->numValues;

  PetscFunctionBegin;
  PetscCall(BufferCreate(backend, assembly->count * sizeof(double), NULL, values));
  if (zeros) PetscCall(backend->zero((double *)(*values)->memory + assembly->count - zeros, zeros * sizeof(double)));
  PetscCall(SparsityComputeValues(assembly->sparsity, op, (*values)->memory));
  PetscCall(backend->synchronize()); /* PETSc's COO kernels do not use the current stream */
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Into an array on the host, whatever the back end. */
static PetscErrorCode ComputeOnHost(Operator op, Assembly assembly, double host[])
{
  const Backend *backend = OperatorGetBackend(op);
  Buffer         values  = NULL;
  PetscErrorCode status;

  PetscFunctionBegin;
  if (!backend->onDevice) {
    for (PetscCount k = assembly->sparsity->numValues; k < assembly->count; k++) host[k] = 0;
    PetscFunctionReturn(SparsityComputeValues(assembly->sparsity, op, host));
  }
  status = ComputeInBuffer(op, assembly, &values);
  if (!status && values->bytes) status = backend->download(host, values->memory, values->bytes);
  PetscCall(Release(&values));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A Mat has no array on the device before its first assembly. */
static PetscErrorCode FillArray(Operator op, Assembly assembly, Mat aij, PetscBool onDevice)
{
  const Backend *backend = OperatorGetBackend(op);
  PetscErrorCode status;
  double        *values;

  PetscFunctionBegin;
  if (onDevice && aij->assembled && assembly->count) {
    PetscCall(DeviceAIJGetArray(aij, &values));
    status = backend->join();
    if (!status) status = SparsityComputeValues(assembly->sparsity, op, values);
    if (!status) status = backend->synchronize();
    PetscCall(DeviceAIJRestoreArray(aij, &values));
  } else {
    PetscCall(MatSeqAIJGetArrayWrite(aij, &values));
    status = ComputeOnHost(op, assembly, values);
    PetscCall(MatSeqAIJRestoreArrayWrite(aij, &values));
  }
  PetscCall(status);
  PetscCall(MatAssemblyBegin(aij, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(aij, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillCOO(Operator op, Assembly assembly, Mat matrix, PetscBool onDevice)
{
  Buffer         values = NULL;
  double        *host   = NULL;
  PetscErrorCode status;

  PetscFunctionBegin;
  status = onDevice ? ComputeInBuffer(op, assembly, &values) : PetscMalloc1(assembly->count, &host);
  if (!status && !onDevice) status = ComputeOnHost(op, assembly, host);
  status = FailOnAllRanks(OperatorComm(op), status);
  if (!status) status = MatSetValuesCOO(matrix, values ? values->memory : host, INSERT_VALUES);
  PetscCall(PetscFree(host));
  PetscCall(Release(&values));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorAssemble(Operator op, Mat matrix)
{
  Assembly       assembly = NULL;
  PetscBool      onDevice = PETSC_FALSE;
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(OperatorCheckAssembly(op));
  PetscCall(SharesDevice(OperatorGetBackend(op), matrix, &onDevice));
  PetscCall(EventBegin(EVENT_ASSEMBLE));
  status = GetAssembly(op, matrix, &assembly);
  if (!status) status = (assembly->direct ? FillArray : FillCOO)(op, assembly, matrix, onDevice);
  if (!status) status = MatGetNonzeroState(matrix, &assembly->nonzeroState);
  PetscCall(EventEnd(EVENT_ASSEMBLE));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatForgetCOO(Mat matrix)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectCompose((PetscObject)matrix, "__PETSc_MatCOOStruct_Host", NULL));
  PetscCall(PetscObjectCompose((PetscObject)matrix, "__PETSc_MatCOOStruct_Device", NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
