/* It is a MATSHELL, but keeps shifts and scalings in its own sum: MATSHELL's record of them is erased by each assembly,
   is seen by few operations, and is applied on the host. */
#include "mat/shell.h"
#include "operator/assemble.h"
#include "operator/diagonal.h"
#include "operator/spares.h"
#include "sys/threads.h"
#include <petscdm.h>

PetscErrorCode (*ShellSetMethods)(Mat mat);

static PetscBool hasUsedDeviceVecs;

PetscErrorCode ShellGet(Mat mat, Shell **shell)
{
  return SharedQuery((PetscObject)mat, SHELL_KEY, shell);
}

PetscErrorCode PendingValuesClear(PendingValues *pending)
{
  PetscFunctionBegin;
  PetscCall(PetscSegBufferDestroy(&pending->indices));
  PetscCall(PetscSegBufferDestroy(&pending->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ShellClear(void *object)
{
  Shell *shell = object;

  PetscFunctionBegin;
  PetscCall(OperatorSumClear(&shell->sum));
  PetscCall(PendingValuesClear(&shell->pending));
  PetscCall(VecDestroy(&shell->rowWork));
  PetscCall(VecDestroy(&shell->columnWork));
  PetscCall(MatDestroy(&shell->assembled));
  PetscCall(VecDestroy(&shell->diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatChangeType(Mat mat, MatType type)
{
  MatNullSpace nullSpace = mat->nullsp, nearNullSpace = mat->nearnullsp;

  PetscFunctionBegin;
  mat->nullsp = mat->nearnullsp = NULL;
  PetscCall(MatSetType(mat, type));
  mat->nullsp      = nullSpace;
  mat->nearnullsp  = nearNullSpace;
  mat->hash_active = PETSC_FALSE;
  mat->insertmode  = NOT_SET_VALUES;
  mat->factortype  = MAT_FACTOR_NONE;
  PetscCall(MatForgetCOO(mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BecomeShell(Mat mat)
{
  Shell *shell;

  PetscFunctionBegin;
  PetscCall(PetscLayoutSetUp(mat->rmap));
  PetscCall(PetscLayoutSetUp(mat->cmap));
  PetscCall(MatChangeType(mat, MATSHELL));
  PetscCall(MatShellSetManageScalingShifts(mat));
  PetscCall(SharedNewOn(mat, SHELL_KEY, ShellClear, &shell));
  PetscCall(ShellSetMethods(mat));
  mat->preallocated = PETSC_TRUE;
  mat->num_ass      = PetscMax(mat->num_ass, 1); /* as for an AIJ with its graph: the next assembly resets the flags */
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCeedGenSetSum(Mat mat, OperatorSum *sum)
{
  Shell       *shell;
  MatSettings *settings;

  PetscFunctionBegin;
  PetscCall(ShellGet(mat, &shell));
  if (!shell) {
    PetscCall(BecomeShell(mat));
    PetscCall(ShellGet(mat, &shell));
  }
  PetscCall(MatSettingsGet(mat, &settings));
  PetscCall(OperatorSumClear(&shell->sum));
  PetscCall(PendingValuesClear(&shell->pending));
  shell->sum          = *sum;
  *sum                = (OperatorSum){0};
  settings->explained = PETSC_FALSE;
  mat->insertmode     = NOT_SET_VALUES;
  mat->assembled      = PETSC_TRUE;
  hasUsedDeviceVecs |= IsDeviceVecType(mat->defaultvectype);
  PetscCall(PetscObjectStateIncrease((PetscObject)mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCeedGenAnnounce(Mat mat, KernelKind kind)
{
  const OperatorSum *sum;

  PetscFunctionBegin;
  PetscCall(MatCeedGenGetSum(mat, &sum));
  if (!sum) PetscFunctionReturn(PETSC_SUCCESS);
  for (const ScaledOperator *term = sum->terms; term < sum->terms + sum->numTerms; term++) {
    const KernelKind opposite = kind == KERNEL_APPLY       ? KERNEL_TRANSPOSE
                                : kind == KERNEL_TRANSPOSE ? KERNEL_APPLY
                                                           : kind;

    if (kind == KERNEL_DIAGONAL) PetscCall(OperatorAnnounceDiagonal(term->op));
    else PetscCall(OperatorAnnounce(term->op, term->transposed ? opposite : kind));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCeedGenAnnounceProduct(Mat mat, PetscBool diagonalToo)
{
  PetscErrorCode     status = PETSC_SUCCESS;
  const OperatorSum *sum;

  PetscFunctionBegin;
  PetscCall(MatCeedGenGetSum(mat, &sum));
  if (!sum) PetscFunctionReturn(PETSC_SUCCESS);
  if (HasCoresToSpare()) status = MatCeedGenAnnounce(mat, KERNEL_APPLY);
  if (HasCoresToSpare() && diagonalToo && !status) status = MatCeedGenAnnounce(mat, KERNEL_DIAGONAL);
  PetscCall(FailOnAllRanks(PetscObjectComm((PetscObject)mat), status));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FinalAssembly(Mat mat)
{
  PetscFunctionBegin;
  PetscCall(MatAssemblyBegin(mat, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(mat, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCeedGenGetSum(Mat mat, const OperatorSum **sum)
{
  return MatCeedGenEditSum(mat, (OperatorSum **)sum);
}

PetscErrorCode MatCeedGenEditSum(Mat mat, OperatorSum **sum)
{
  Shell *shell;

  PetscFunctionBegin;
  PetscCall(ShellGet(mat, &shell));
  *sum = shell ? &shell->sum : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCeedGenClear(Mat mat)
{
  return MatCeedGenSetSum(mat, &(OperatorSum){0});
}

PetscErrorCode MatCeedGenSetOperator(Mat mat, Operator op)
{
  OperatorSum sum = {0};

  PetscFunctionBegin;
  NoteUse();
  PetscCall(OperatorSumAppend(&sum, &(ScaledOperator){.op = op, .scale = 1}));
  PetscCall(MatCeedGenSetSum(mat, &sum));
  PetscCall(FinalAssembly(mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCeedGenKeepSpares(Mat mat)
{
  Shell *shell;

  PetscFunctionBegin;
  PetscCall(ShellGet(mat, &shell));
  if (shell && shell->sum.numTerms) PetscCall(SparesKeepFor((PetscObject)mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCeedGenCreate(Mat model, PetscLayout rows, PetscLayout columns, Operator op, Mat *mat)
{
  PetscFunctionBegin;
  PetscCall(MatCreate(PetscObjectComm((PetscObject)model), mat));
  PetscCall(MatSetLayouts(*mat, rows, columns));
  PetscCall(MatSetVecType(*mat, model->defaultvectype));
  PetscCall(MatSettingsInherit(model, *mat));
  PetscCall(op ? MatCeedGenSetOperator(*mat, op) : MatCeedGenClear(*mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCeedGenFollowDM(Mat mat, DM dm)
{
  MatSettings *settings;
  DM           own;
  VecType      vecType;
  MatType      matType;
  PetscBool    named;

  PetscFunctionBegin;
  PetscCall(MatGetDM(mat, &own));
  if (!own) PetscCall(MatSetDM(mat, dm));
  PetscCall(MatSettingsGet(mat, &settings));
  if (settings->hasVecType) PetscFunctionReturn(PETSC_SUCCESS);
  settings->hasVecType = PETSC_TRUE;
  PetscCall(PetscOptionsHasName(((PetscObject)mat)->options, ((PetscObject)mat)->prefix, "-mat_vec_type", &named));
  PetscCall(DMGetVecType(dm, &vecType));
  PetscCall(DMGetMatType(dm, &matType));
  if (!named && !strcmp(mat->defaultvectype, VECSTANDARD))
    PetscCall(MatSetVecType(mat, IsDeviceMatType(matType) ? DEVICE_VEC : vecType));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool MatCeedGenHasUsedDeviceVecs(void)
{
  return hasUsedDeviceVecs;
}
