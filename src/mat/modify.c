/* The methods that change the value of a shell and leave it matrix-free. */
#include "mat/aij.h"
#include "mat/methods.h"
#include "mat/shell.h"

/* An OperatorSum has a diagonal only where rows and columns have one layout. Any other Mat becomes AIJ, and *sum is
 * NULL. */
static PetscErrorCode GetSumWithDiagonal(Mat mat, OperatorSum **sum)
{
  PetscBool square;

  PetscFunctionBegin;
  *sum = NULL;
  PetscCall(MatHasCongruentLayouts(mat, &square));
  if (!square) PetscCall(MatCeedGenBecomeAIJ(mat, "its diagonal is set, and its rows and columns differ in layout"));
  PetscCall(MatCeedGenEditSum(mat, sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A copy of the caller's Vec that lives where the Mat's Vecs do. PETSc would send values that are on the host to the
   device in the background, while the caller may already be writing the next ones. */
static PetscErrorCode CopyVec(Mat mat, PetscBool likeRows, Vec given, Vec *copy)
{
  const PetscScalar *from;
  PetscScalar       *to;
  PetscOffloadMask   where;

  PetscFunctionBegin;
  *copy = NULL;
  if (!given) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCreateVecs(mat, likeRows ? NULL : copy, likeRows ? copy : NULL));
  PetscCall(VecGetOffloadMask(given, &where));
  if (where != PETSC_OFFLOAD_CPU) PetscFunctionReturn(VecCopy(given, *copy));
  PetscCall(VecGetArrayRead(given, &from));
  PetscCall(VecGetArrayWrite(*copy, &to));
  PetscCall(PetscArraycpy(to, from, likeRows ? mat->rmap->n : mat->cmap->n));
  PetscCall(VecRestoreArrayWrite(*copy, &to));
  PetscCall(VecRestoreArrayRead(given, &from));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. Either Vec may be NULL. */
static PetscErrorCode CheckLayouts(Mat mat, Vec left, Vec right)
{
  PetscInt  m = mat->rmap->n, n = mat->cmap->n;
  PetscBool fits;

  PetscFunctionBegin;
  if (left) PetscCall(VecGetLocalSize(left, &m));
  if (right) PetscCall(VecGetLocalSize(right, &n));
  fits = m == mat->rmap->n && n == mat->cmap->n;
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)mat), &fits));
  PetscCheck(fits, PetscObjectComm((PetscObject)mat), PETSC_ERR_ARG_SIZ,
             "A Vec is not laid out like the Mat's rows or columns; make it with MatCreateVecs()");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatZeroEntries_CeedGen(Mat mat)
{
  return MatCeedGenClear(mat);
}

static PetscErrorCode MatScale_CeedGen(Mat mat, PetscScalar a)
{
  OperatorSum *sum;

  PetscFunctionBegin;
  PetscCall(MatCeedGenEditSum(mat, &sum));
  PetscCall(OperatorSumScale(sum, a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDiagonalScale_CeedGen(Mat mat, Vec left, Vec right)
{
  OperatorSum *sum;

  PetscFunctionBegin;
  PetscCall(CheckLayouts(mat, left, right));
  PetscCall(MatCeedGenEditSum(mat, &sum));
  PetscCall(CopyVec(mat, PETSC_TRUE, left, &left));
  PetscCall(CopyVec(mat, PETSC_FALSE, right, &right));
  PetscCall(OperatorSumDiagonalScale(sum, left, right));
  PetscCall(VecDestroy(&left));
  PetscCall(VecDestroy(&right));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatShift_CeedGen(Mat mat, PetscScalar a)
{
  OperatorSum *sum;
  Vec          ones;

  PetscFunctionBegin;
  PetscCall(GetSumWithDiagonal(mat, &sum));
  if (!sum) PetscFunctionReturn(MatShift(mat, a));
  PetscCall(MatCreateVecs(mat, NULL, &ones));
  PetscCall(VecSet(ones, 1));
  PetscCall(OperatorSumAddDiagonal(sum, a, ones));
  PetscCall(VecDestroy(&ones));
  PetscCall(FinalAssembly(mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDiagonalSet_CeedGen(Mat mat, Vec diagonal, InsertMode mode)
{
  OperatorSum *sum;
  Vec          change;

  PetscFunctionBegin;
  PetscCall(FinalAssembly(mat)); /* the caller may have values pending */
  PetscCall(GetSumWithDiagonal(mat, &sum));
  if (!sum) PetscFunctionReturn(MatDiagonalSet(mat, diagonal, mode));
  PetscCall(CheckLayouts(mat, diagonal, NULL));
  PetscCall(CopyVec(mat, PETSC_TRUE, diagonal, &change));
  if (mode == INSERT_VALUES) {
    Vec present;

    PetscCall(VecDestroy(&sum->diagonal));
    PetscCall(VecDuplicate(change, &present));
    PetscCall(MatGetDiagonal(mat, present));
    PetscCall(VecAXPY(change, -1, present));
    PetscCall(VecDestroy(&present));
  }
  PetscCall(OperatorSumAddDiagonal(sum, 1, change));
  PetscCall(VecDestroy(&change));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Ones, with zeros in the rows that any rank names. */
static PetscErrorCode CreateRowMask(Mat mat, PetscInt count, const PetscInt rows[], Vec *mask)
{
  MPI_Comm  comm  = PetscObjectComm((PetscObject)mat);
  PetscBool valid = PETSC_TRUE;

  PetscFunctionBegin;
  for (PetscInt r = 0; r < count; r++) valid &= rows[r] >= 0 && rows[r] < mat->rmap->N;
  PetscCall(OnAllRanks(comm, &valid));
  PetscCheck(valid, comm, PETSC_ERR_ARG_OUTOFRANGE, "A row to be zeroed is not in [0, %" PetscInt_FMT ")",
             mat->rmap->N);
  PetscCall(MatCreateVecs(mat, NULL, mask));
  PetscCall(VecSet(*mask, 1));
  for (PetscInt r = 0; r < count; r++) PetscCall(VecSetValue(*mask, rows[r], 0, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(*mask));
  PetscCall(VecAssemblyEnd(*mask));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Zeroes v where the mask is zero. A product would keep a NaN there. */
static PetscErrorCode Select(Vec mask, Vec v)
{
  const PetscScalar *keep;
  PetscScalar       *values;
  PetscInt           n, size;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(mask, &n));
  PetscCall(VecGetLocalSize(v, &size));
  PetscCheck(size == n, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "A Vec is not laid out like the Mat's rows; make it with MatCreateVecs()");
  PetscCall(VecGetArrayRead(mask, &keep));
  PetscCall(VecGetArray(v, &values));
  for (PetscInt k = 0; k < n; k++) values[k] = keep[k] != 0 ? values[k] : 0;
  PetscCall(VecRestoreArray(v, &values));
  PetscCall(VecRestoreArrayRead(mask, &keep));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With k the kept rows and z the zeroed ones: b_z = pivot x_z, and b_k -= A_kz x_z if the columns go too. */
static PetscErrorCode FixRightHandSide(Mat mat, Vec kept, Vec zeroed, PetscBool columns, PetscScalar pivot, Vec x,
                                       Vec b)
{
  Vec minusKnown;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(zeroed, &minusKnown));
  PetscCall(VecCopy(x, minusKnown));
  PetscCall(Select(zeroed, minusKnown));
  PetscCall(VecScale(minusKnown, -1));
  if (columns) PetscCall(MatMultAdd(mat, minusKnown, b, b));
  PetscCall(Select(kept, b));
  PetscCall(VecAXPY(b, -pivot, minusKnown));
  PetscCall(VecDestroy(&minusKnown));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A shell zeroes rows by a product, which would keep a NaN or an infinity in them. Any such entry shows in its row's
   sum. If columns go too, it may be in any row. */
static PetscErrorCode AssembleIfNotFinite(Mat mat, Vec zeroed, PetscBool columns)
{
  PetscScalar total;
  Vec         ones, sums;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(mat, &ones, &sums));
  PetscCall(VecSet(ones, 1));
  PetscUseTypeMethod(mat, mult, ones, sums);
  PetscCall(VecSum(sums, &total));
  if (!columns && !isfinite(total)) { /* only now, as Select() runs on the host */
    PetscCall(Select(zeroed, sums));
    PetscCall(VecSum(sums, &total));
  }
  PetscCall(VecDestroy(&ones));
  PetscCall(VecDestroy(&sums));
  if (!isfinite(total)) PetscCall(MatCeedGenBecomeAIJ(mat, "rows are zeroed, and it has entries that are not finite"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ZeroRows(Mat mat, PetscInt count, const PetscInt rows[], PetscBool columns, PetscScalar pivot,
                               Vec x, Vec b)
{
  OperatorSum *sum;
  Vec          kept, zeroed;

  PetscFunctionBegin;
  PetscCall(columns || pivot != 0 || (x && b) ? GetSumWithDiagonal(mat, &sum) : MatCeedGenEditSum(mat, &sum));
  if (!sum) PetscFunctionReturn((columns ? MatZeroRowsColumns : MatZeroRows)(mat, count, rows, pivot, x, b));
  PetscCall(CreateRowMask(mat, count, rows, &kept));
  PetscCall(VecDuplicate(kept, &zeroed));
  PetscCall(VecSet(zeroed, 1));
  PetscCall(VecAXPY(zeroed, -1, kept));
  PetscCall(AssembleIfNotFinite(mat, zeroed, columns));
  PetscCall(MatCeedGenEditSum(mat, &sum));
  if (sum) {
    if (x && b) PetscCall(FixRightHandSide(mat, kept, zeroed, columns, pivot, x, b));
    PetscCall(OperatorSumDiagonalScale(sum, kept, columns ? kept : NULL));
    if (pivot != 0) PetscCall(OperatorSumAddDiagonal(sum, pivot, zeroed));
  } else PetscCall((columns ? MatZeroRowsColumns : MatZeroRows)(mat, count, rows, pivot, x, b));
  PetscCall(VecDestroy(&kept));
  PetscCall(VecDestroy(&zeroed));
  PetscCall(PetscObjectStateIncrease((PetscObject)mat)); /* PETSc runs -mat_view before it does this itself */
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatZeroRows_CeedGen(Mat mat, PetscInt count, const PetscInt rows[], PetscScalar pivot, Vec x,
                                          Vec b)
{
  return ZeroRows(mat, count, rows, PETSC_FALSE, pivot, x, b);
}

static PetscErrorCode MatZeroRowsColumns_CeedGen(Mat mat, PetscInt count, const PetscInt rows[], PetscScalar pivot,
                                                 Vec x, Vec b)
{
  return ZeroRows(mat, count, rows, PETSC_TRUE, pivot, x, b);
}

void ShellSetModifyOps(MatOps ops)
{
  ops->zeroentries     = MatZeroEntries_CeedGen;
  ops->scale           = MatScale_CeedGen;
  ops->diagonalscale   = MatDiagonalScale_CeedGen;
  ops->shift           = MatShift_CeedGen;
  ops->diagonalset     = MatDiagonalSet_CeedGen;
  ops->zerorows        = MatZeroRows_CeedGen;
  ops->zerorowscolumns = MatZeroRowsColumns_CeedGen;
}
