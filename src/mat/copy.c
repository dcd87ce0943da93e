/* The methods that give the value of a shell to another Mat. Those that assemble were asked to, and say nothing. */
#include "mat/aij.h"
#include "mat/assemble.h"
#include "mat/methods.h"
#include "mat/shell.h"

static PetscBool IsAIJ(MatType type)
{
  if (!strncmp(type, "seq", 3) || !strncmp(type, "mpi", 3)) type += 3;
  return !strcmp(type, MATAIJ) || !strcmp(type, DEVICE_AIJ);
}

static PetscErrorCode CopySum(Mat mat, OperatorSum *copy)
{
  const OperatorSum *sum;

  PetscFunctionBegin;
  PetscCall(MatCeedGenGetSum(mat, &sum));
  *copy = (OperatorSum){0};
  PetscCall(OperatorSumAdd(copy, 1, sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateAssembled(Mat mat, MatType type, Mat *aij)
{
  const OperatorSum *sum;

  PetscFunctionBegin;
  PetscCall(MatCeedGenGetSum(mat, &sum));
  PetscCall(CreateAIJ(mat, type, aij));
  PetscCall(OperatorSumAssemble(sum, *aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSameLayouts(Mat mat, Mat target)
{
  PetscBool rows, columns;

  PetscFunctionBegin;
  PetscCall(PetscLayoutCompare(mat->rmap, target->rmap, &rows));
  PetscCall(PetscLayoutCompare(mat->cmap, target->cmap, &columns));
  PetscCheck(rows && columns, PetscObjectComm((PetscObject)mat), PETSC_ERR_ARG_SIZ,
             "The target's rows or columns are not laid out like those of the result; give it the same local sizes");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The caller cannot know our pattern, and may rely on entries of the target's. A target whose pattern has to grow
   gets a new header from PETSc, and loses its options; one that has room keeps them. */
static PetscErrorCode CopyEntries(Mat mat, Mat target)
{
  PetscBool contained = PETSC_FALSE;
  Mat       aij;

  PetscFunctionBegin;
  PetscCall(CheckSameLayouts(mat, target));
  PetscCall(CreateAssembled(mat, MATAIJ, &aij));
  PetscCall(FinalAssembly(target));
  if (IsAIJ(((PetscObject)target)->type_name)) PetscCall(ComparePatterns(aij, target, PETSC_TRUE, &contained));
  if (contained) PetscCall(MatCopy(aij, target, SUBSET_NONZERO_PATTERN));
  else PetscCall(MatCopy(aij, target, UNKNOWN_NONZERO_PATTERN));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDuplicate_CeedGen(Mat mat, MatDuplicateOption option, Mat *copy)
{
  Shell *to;

  PetscFunctionBegin;
  PetscCall(MatCeedGenCreate(mat, mat->rmap, mat->cmap, NULL, copy));
  PetscCall(MatSettingsDuplicate(mat, *copy));
  PetscCall(ShellGet(*copy, &to));
  if (option == MAT_COPY_VALUES) PetscCall(CopySum(mat, &to->sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCopy_CeedGen(Mat mat, Mat target, PETSC_UNUSED MatStructure structure)
{
  PetscBool asked;

  PetscFunctionBegin;
  PetscCall(MatAskedForCeedGen(target, &asked));
  if (asked) {
    OperatorSum copy;

    PetscCall(CheckSameLayouts(mat, target));
    PetscCall(CopySum(mat, &copy));
    PetscCall(MatCeedGenSetSum(target, &copy));
    PetscCall(FinalAssembly(target));
  } else PetscCall(CopyEntries(mat, target));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TransposeInPlace(Mat mat)
{
  const PetscLayout rows = mat->rmap;
  Shell            *shell;

  PetscFunctionBegin;
  PetscCall(ShellGet(mat, &shell));
  PetscCall(OperatorSumTranspose(&shell->sum));
  PetscCall(VecDestroy(&shell->rowWork));
  PetscCall(VecDestroy(&shell->columnWork));
  PetscCall(MatDestroy(&shell->assembled));
  mat->rmap = mat->cmap;
  mat->cmap = rows;
  mat->nonzerostate++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatTranspose_CeedGen(Mat mat, MatReuse reuse, Mat *result)
{
  Mat transpose;

  PetscFunctionBegin;
  if (reuse == MAT_INPLACE_MATRIX) PetscFunctionReturn(TransposeInPlace(mat));
  PetscCall(MatDuplicate_CeedGen(mat, MAT_COPY_VALUES, &transpose));
  PetscCall(TransposeInPlace(transpose));
  if (reuse == MAT_INITIAL_MATRIX) *result = transpose;
  else {
    PetscCall(MatCopy(transpose, *result, UNKNOWN_NONZERO_PATTERN));
    PetscCall(MatDestroy(&transpose));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Types other than AIJ are reached through AIJ. */
static PetscErrorCode MatConvert_CeedGen(Mat mat, MatType type, MatReuse reuse, Mat *result)
{
  const OperatorSum *sum;
  Mat                aij;

  PetscFunctionBegin;
  PetscCall(MatCeedGenGetSum(mat, &sum));
  if (reuse == MAT_REUSE_MATRIX) PetscCall(MatSetUp(*result));
  if (reuse == MAT_INPLACE_MATRIX) {
    PetscCall(ShellBecomeAssembled(mat, IsAIJ(type) ? type : MATAIJ));
    if (!IsAIJ(type)) PetscCall(MatConvert(mat, type, reuse, result));
  } else if (reuse == MAT_REUSE_MATRIX && IsAIJ(((PetscObject)*result)->type_name)) {
    PetscCall(CheckSameLayouts(mat, *result));
    PetscCall(OperatorSumAssemble(sum, *result));
  } else if (reuse == MAT_INITIAL_MATRIX && IsAIJ(type)) {
    PetscCall(CreateAssembled(mat, type, result));
    PetscCall(MatSettingsReplayOptions(mat, *result));
  } else {
    PetscCall(CreateAssembled(mat, MATAIJ, &aij));
    PetscCall(MatConvert(aij, type, reuse, result));
    PetscCall(MatDestroy(&aij));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

void ShellSetCopyOps(MatOps ops)
{
  ops->duplicate = MatDuplicate_CeedGen;
  ops->copy      = MatCopy_CeedGen;
  ops->transpose = MatTranspose_CeedGen;
  ops->convert   = MatConvert_CeedGen;
}
