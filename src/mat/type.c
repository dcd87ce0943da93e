#include "mat/type.h"
#include "mat/aij.h"
#include "mat/methods.h"
#include "mat/shell.h"

static PetscErrorCode ShellCompose(Mat mat, PetscBool present)
{
  PetscFunctionBegin;
  PetscCall(ShellComposeReaders(mat, present));
  PetscCall(ShellComposeProducts(mat, present));
  PetscCall(ShellComposePreallocation(mat, present));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDestroy_CeedGen(Mat mat)
{
  PetscFunctionBegin;
  PetscCall(ShellCompose(mat, PETSC_FALSE));
  PetscCall(SharedAttach((PetscObject)mat, SHELL_KEY, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetMethods(Mat mat)
{
  const MatOps ops = mat->ops;

  PetscFunctionBegin;
  PetscCall(MatShellSetOperation(mat, MATOP_DESTROY, (PetscErrorCodeFn *)MatDestroy_CeedGen));
  PetscCall(PetscObjectChangeTypeName((PetscObject)mat, MATCEEDGEN));
  /* MatIsShell() knows a shell by its destroy method; none of the others would see the sum */
  *ops = (struct _MatOps){.destroy = ops->destroy, .setoption = MatSettingsSetOption, .axpy = MatAXPY_CeedGen};
  ShellSetMultiplyOps(ops);
  ShellSetModifyOps(ops);
  ShellSetCopyOps(ops);
  ShellSetDiagonalOps(ops);
  ShellSetSubMatrixOps(ops);
  ShellSetValuesOps(ops);
  ShellSetReadingOps(ops);
  ShellSetFactorOps(ops);
  ShellSetAIJOps(ops);
  ShellSetViewOps(ops);
  PetscCall(ShellCompose(mat, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  MATCEEDGEN - "ceedgen", a matrix that applies the weak form of a `DMPLEX` without assembling it

  Options Database Keys:
+ -mat_type ceedgen                    - selects the type wherever there would be a `MATAIJ`
. -mat_ceedgen_backend (auto|cuda|cpu) - see `MatCeedGenSetBackend()`
. -mat_ceedgen_strict (true|false)     - see `MatCeedGenSetStrict()`
. -mat_ceedgen_check (true|false)      - see `MatCeedGenSetCheck()`
. -mat_ceedgen_deterministic           - makes sums on a GPU repeatable to the bit; it takes no prefix
. -ceedgen_dump_source folder          - writes the text of each kernel there
- -ceedgen_tune_...                    - override the shape of the kernels, for experiments; `-help` lists them

  Note:
  The matrix is matrix-free once `CeedGenComputeJacobianFEM()` has filled it, which `SNES` and `TS` do by themselves.
  So is one of `CeedGenOperatorCreateMat()`. One that the program fills with `MatSetValues()` is a `MATAIJ`, and
  `MatGetType()` says so.

.seealso: `CeedGenInitializePackage()`, `CeedGenComputeJacobianFEM()`, `PCCEEDPMG`, `PCCEEDASSEMBLED`
M*/
PetscErrorCode MatCeedGenRegister(void)
{
  PetscFunctionBegin;
  ShellSetMethods = SetMethods;
  PetscCall(AIJCeedGenRegister());
  PetscCall(ShellRegisterFactors());
  PetscFunctionReturn(PETSC_SUCCESS);
}
