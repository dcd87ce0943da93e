/* The diagonal and the diagonal blocks of a shell, without assembly. */
#include "mat/assemble.h"
#include "mat/assembledcopy.h"
#include "mat/device.h"
#include "mat/methods.h"
#include "mat/shell.h"
#include "operator/diagonal.h"

#define BLOCKS_KEY "CeedGenPointBlocks"

static PetscErrorCode ComputeDiagonal(Mat mat, Vec diagonal)
{
  const OperatorSum *sum;
  PetscBool          square;
  Vec                part = NULL;
  Mat                assembled;

  PetscFunctionBegin;
  PetscCall(MatHasCongruentLayouts(mat, &square));
  if (!square) {
    PetscCall(
        MatCeedGenGetAssembledCopy(mat, "its diagonal is read, and its rows and columns differ in layout", &assembled));
    PetscFunctionReturn(MatGetDiagonal(assembled, diagonal));
  }
  PetscCall(MatCeedGenGetSum(mat, &sum));
  if (sum->numTerms > 1 || sum->extra) PetscCall(VecDuplicate(diagonal, &part));
  if (!sum->numTerms) PetscCall(VecZeroEntries(diagonal));
  for (PetscInt t = 0; t < sum->numTerms; t++) {
    const ScaledOperator *term = &sum->terms[t];
    Vec                   out  = t ? part : diagonal;

    PetscCall(OperatorGetDiagonal(term->op, out));
    if (term->left) PetscCall(MultiplyEntries(out, out, term->left));
    if (term->right) PetscCall(MultiplyEntries(out, out, term->right));
    PetscCall(t ? VecAXPY(diagonal, term->scale, part) : VecScale(diagonal, term->scale));
  }
  if (sum->diagonal) PetscCall(VecAXPY(diagonal, 1, sum->diagonal));
  if (sum->extra) {
    Vec spare = NULL, entries;

    PetscCall(VecGetOfKind(part, IsDeviceAIJ(sum->extra), PETSC_FALSE, &spare, &entries));
    PetscCall(MatGetDiagonal(sum->extra, entries));
    PetscCall(VecAXPY(diagonal, 1, entries));
    PetscCall(VecDestroy(&spare));
  }
  PetscCall(VecDestroy(&part));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatGetDiagonal_CeedGen(Mat mat, Vec diagonal)
{
  PetscObjectState state;
  Shell           *shell;

  PetscFunctionBegin;
  PetscCall(ShellGet(mat, &shell));
  if (!shell->keepsDiagonal) PetscFunctionReturn(ComputeDiagonal(mat, diagonal));
  PetscCall(PetscObjectStateGet((PetscObject)mat, &state));
  if (!shell->diagonal) PetscCall(MatCreateVecs(mat, NULL, &shell->diagonal));
  if (shell->diagonalState != state) PetscCall(ComputeDiagonal(mat, shell->diagonal));
  shell->diagonalState = state;
  PetscCall(VecCopy(shell->diagonal, diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The square blocks that cover this rank's rows. Their values follow each other, each block by columns. */
typedef struct {
  PetscInt        count;
  const PetscInt *sizes;
  PetscInt        largest;
  size_t          numValues;
} Blocks;

static PetscErrorCode BlocksInitialize(Mat mat, PetscInt count, const PetscInt sizes[], Blocks *blocks)
{
  MPI_Comm   comm = PetscObjectComm((PetscObject)mat);
  PetscInt64 rows = 0;
  PetscBool  fits = PETSC_TRUE;

  PetscFunctionBegin;
  *blocks = (Blocks){.count = count, .sizes = sizes};
  for (PetscInt b = 0; b < count; b++) {
    fits &= sizes[b] >= 0;
    rows += sizes[b];
    blocks->largest = PetscMax(blocks->largest, sizes[b]);
    blocks->numValues += (size_t)sizes[b] * sizes[b];
  }
  fits &= rows == mat->rmap->n && rows == mat->cmap->n;
  PetscCall(OnAllRanks(comm, &fits));
  PetscCheck(fits, comm, PETSC_ERR_ARG_SIZ,
             "The diagonal blocks do not add up to the rows and the columns of each rank; see "
             "MatSetVariableBlockSizes()");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTermBlocks(const ScaledOperator *term, const Blocks *blocks, PetscScalar values[])
{
  const PetscScalar *left = NULL, *right = NULL, *in;
  PetscScalar       *own;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(blocks->numValues, &own));
  PetscCall(OperatorGetBlockDiagonal(term->op, blocks->count, blocks->sizes, own));
  if (term->left) PetscCall(VecGetArrayRead(term->left, &left));
  if (term->right) PetscCall(VecGetArrayRead(term->right, &right));
  in = own;
  for (PetscInt b = 0, first = 0; b < blocks->count; first += blocks->sizes[b++]) {
    const size_t n = blocks->sizes[b];

    for (size_t j = 0; j < n; j++)
      for (size_t i = 0; i < n; i++)
        *values++ += term->scale * (left ? left[first + i] : 1) * (right ? right[first + j] : 1) *
                     in[term->transposed ? i * n + j : j * n + i];
    in += n * n;
  }
  if (term->left) PetscCall(VecRestoreArrayRead(term->left, &left));
  if (term->right) PetscCall(VecRestoreArrayRead(term->right, &right));
  PetscCall(PetscFree(own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets the blocks in `result`: `values`, plus the parts of the OperatorSum that are not terms. */
static PetscErrorCode SetBlocks(const OperatorSum *sum, PetscInt firstRow, const Blocks *blocks, PetscScalar values[],
                                Mat result)
{
  const PetscScalar *diagonal = NULL;
  PetscScalar       *byRows;
  PetscInt          *indices;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(blocks->largest, &indices, (size_t)blocks->largest * blocks->largest, &byRows));
  if (sum->diagonal) PetscCall(VecGetArrayRead(sum->diagonal, &diagonal));
  for (PetscInt b = 0, first = 0; b < blocks->count; first += blocks->sizes[b++]) {
    const size_t n = blocks->sizes[b];

    for (size_t i = 0; i < n; i++) indices[i] = firstRow + first + i;
    PetscCall(PetscArrayzero(byRows, n * n));
    if (sum->extra) PetscCall(MatGetValues(sum->extra, n, indices, n, indices, byRows));
    for (size_t j = 0; j < n; j++)
      for (size_t i = 0; i < n; i++) byRows[i * n + j] += *values++ + (diagonal && i == j ? diagonal[first + i] : 0);
    for (size_t i = 0; i < n; i++) indices[i] -= firstRow;
    PetscCall(MatSetValues(result, n, indices, n, indices, byRows, INSERT_VALUES));
  }
  if (sum->diagonal) PetscCall(VecRestoreArrayRead(sum->diagonal, &diagonal));
  PetscCall(PetscFree2(indices, byRows));
  PetscCall(FinalAssembly(result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateBlockPattern(Mat mat, const Blocks *blocks, Mat *result)
{
  PetscInt *lengths;
  MatType   type;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(mat->rmap->n, &lengths));
  for (PetscInt b = 0, row = 0; b < blocks->count; b++)
    for (PetscInt i = 0; i < blocks->sizes[b]; i++) lengths[row++] = blocks->sizes[b];
  PetscCall(ShellGetAIJType(mat, PETSC_TRUE, &type));
  PetscCall(MatCreate(PETSC_COMM_SELF, result));
  PetscCall(MatSetSizes(*result, mat->rmap->n, mat->rmap->n, mat->rmap->n, mat->rmap->n));
  PetscCall(MatSetBlockSize(*result, mat->rmap->bs));
  PetscCall(MatSetType(*result, type));
  PetscCall(MatSeqAIJSetPreallocation(*result, 0, lengths));
  PetscCall(PetscFree(lengths));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fills *result, which is made if it is NULL, with this rank's diagonal blocks. PETSc inverts them there, and applies
   them on the device if its type is a device's. */
static PetscErrorCode FillBlockMat(Mat mat, PetscInt count, const PetscInt sizes[], Mat *result)
{
  const OperatorSum *sum;
  Blocks             blocks;
  PetscScalar       *values;

  PetscFunctionBegin;
  PetscCall(BlocksInitialize(mat, count, sizes, &blocks));
  PetscCall(MatCeedGenGetSum(mat, &sum));
  PetscCall(PetscCalloc1(blocks.numValues, &values));
  for (PetscInt t = 0; t < sum->numTerms; t++) PetscCall(AddTermBlocks(&sum->terms[t], &blocks, values));
  if (!*result) PetscCall(CreateBlockPattern(mat, &blocks, result));
  PetscCall(SetBlocks(sum, mat->rmap->rstart, &blocks, values, *result));
  PetscCall(PetscFree(values));
  PetscCall(MatSetErrorIfFailure(*result, mat->erroriffailure));
  PetscCall(MatFactorClearError(*result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PCPBJACOBI keeps a pointer into the result but no reference, so one Mat is kept, and is filled again each time. */
static PetscErrorCode MatGetBlockDiagonal_CeedGen(Mat mat, Mat *result)
{
  const PetscInt size = mat->rmap->bs, count = mat->rmap->n / size;
  PetscInt      *sizes;

  PetscFunctionBegin;
  PetscCall(PetscObjectQuery((PetscObject)mat, BLOCKS_KEY, (PetscObject *)result));
  if (*result && (*result)->rmap->bs != size) *result = NULL;
  PetscCall(PetscObjectReference((PetscObject)*result));
  PetscCall(PetscMalloc1(count, &sizes));
  for (PetscInt b = 0; b < count; b++) sizes[b] = size;
  PetscCall(FillBlockMat(mat, count, sizes, result));
  if (AIJ_KEEPS_STALE_INVERSES) { /* so fresh ones are written over those that it keeps */
    const PetscScalar *inverses;

    PetscCall(MatInvertBlockDiagonal(*result, &inverses));
    PetscCall(MatInvertVariableBlockDiagonal(*result, count, sizes, (PetscScalar *)inverses));
  }
  PetscCall(PetscFree(sizes));
  PetscCall(PetscObjectCompose((PetscObject)mat, BLOCKS_KEY, (PetscObject)*result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatGetVariableBlockDiagonal_CeedGen(Mat mat, Mat *result)
{
  PetscFunctionBegin;
  *result = NULL;
  PetscCall(FillBlockMat(mat, mat->nblocks, mat->bsizes, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatInvertBlockDiagonal_CeedGen(Mat mat, const PetscScalar **values)
{
  Mat blocks;

  PetscFunctionBegin;
  PetscCall(MatGetBlockDiagonal_CeedGen(mat, &blocks));
  PetscCall(MatInvertBlockDiagonal(blocks, values));
  mat->factorerrortype = blocks->factorerrortype;
  PetscCall(MatDestroy(&blocks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatInvertVariableBlockDiagonal_CeedGen(Mat mat, PetscInt count, const PetscInt sizes[],
                                                             PetscScalar values[])
{
  Mat blocks = NULL;

  PetscFunctionBegin;
  PetscCall(FillBlockMat(mat, count, sizes, &blocks));
  PetscCall(MatInvertVariableBlockDiagonal(blocks, count, sizes, values));
  mat->factorerrortype = blocks->factorerrortype;
  PetscCall(MatDestroy(&blocks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void ShellSetDiagonalOps(MatOps ops)
{
  ops->getdiagonal                 = MatGetDiagonal_CeedGen;
  ops->getblockdiagonal            = MatGetBlockDiagonal_CeedGen;
  ops->getvblockdiagonal           = MatGetVariableBlockDiagonal_CeedGen;
  ops->invertblockdiagonal         = MatInvertBlockDiagonal_CeedGen;
  ops->invertvariableblockdiagonal = MatInvertVariableBlockDiagonal_CeedGen;
}
