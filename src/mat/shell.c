/* The matrix-free form of MATCEEDGEN: its life cycle, and what it says about itself.

   It is a MATSHELL, but keeps shifts and scalings in its own OperatorSum: MATSHELL's record of them is erased by each
   assembly, is seen by few operations, and is applied on the host. */
#include "mat/shell.h"

#define SHELL_KEY "CeedGenShell"

static PetscBool hasUsedDeviceVecs;

PetscErrorCode ShellGet(Mat mat, Shell **shell)
{
  return SharedQuery((PetscObject)mat, SHELL_KEY, shell);
}

static PetscErrorCode ShellClear(void *object)
{
  Shell *shell = object;

  PetscFunctionBegin;
  PetscCall(OperatorSumClear(&shell->sum));
  PetscCall(PendingClear(&shell->pending));
  PetscCall(VecDestroy(&shell->rowWork));
  PetscCall(VecDestroy(&shell->columnWork));
  PetscCall(MatDestroy(&shell->twin));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ShellCompose(Mat mat, PetscBool present)
{
  PetscFunctionBegin;
  PetscCall(ShellComposeTwin(mat, present));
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

static PetscErrorCode TermView(const ScaledOperator *term, PetscInt index, PetscBool alone, PetscViewer viewer)
{
  const PetscBool plain = alone && term->scale == 1 && !term->transposed && !term->left && !term->right;

  PetscFunctionBegin;
  if (!plain) {
    PetscCall(PetscViewerASCIIPrintf(viewer, "term %" PetscInt_FMT ", times %g%s%s%s:\n", index, (double)term->scale,
                                     term->transposed ? ", transposed" : "", term->left ? ", rows scaled" : "",
                                     term->right ? ", columns scaled" : ""));
    PetscCall(PetscViewerASCIIPushTab(viewer));
  }
  PetscCall(OperatorView(term->op, viewer));
  if (!plain) PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatView_CeedGen(Mat mat, PetscViewer viewer)
{
  Shell             *shell;
  const OperatorSum *sum;
  PetscViewerFormat  format;
  PetscBool          ascii, string;
  Mat                twin;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERSTRING, &string));
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  PetscCall(PetscViewerGetFormat(viewer, &format));
  if (string) PetscFunctionReturn(PETSC_SUCCESS);
  if (!ascii || (format != PETSC_VIEWER_DEFAULT && format != PETSC_VIEWER_ASCII_INFO &&
                 format != PETSC_VIEWER_ASCII_INFO_DETAIL)) {
    PetscCall(MatCeedGenGetAssembledCopy(mat, "MatView() prints its entries in this format", &twin));
    if (((PetscObject)mat)->name) PetscCall(PetscObjectSetName((PetscObject)twin, ((PetscObject)mat)->name));
    PetscUseTypeMethod(twin, view, viewer);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(ShellGet(mat, &shell));
  sum = &shell->sum;
  if (!sum->numTerms) PetscCall(PetscViewerASCIIPrintf(viewer, "no weak form\n"));
  for (PetscInt t = 0; t < sum->numTerms; t++) PetscCall(TermView(&sum->terms[t], t, sum->numTerms == 1, viewer));
  if (sum->diagonal) PetscCall(PetscViewerASCIIPrintf(viewer, "plus a diagonal\n"));
  if (sum->extra) PetscCall(PetscViewerASCIIPrintf(viewer, "plus assembled entries\n"));
  if (shell->twin) PetscCall(PetscViewerASCIIPrintf(viewer, "keeps an assembled twin\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Counts the entries that are stored. -ksp_view comes here, so it must not assemble to count the others. */
static PetscErrorCode MatGetInfo_CeedGen(Mat mat, MatInfoType type, MatInfo *info)
{
  Shell         *shell;
  Mat            stored;
  PetscLogDouble counts[3];

  PetscFunctionBegin;
  PetscCall(ShellGet(mat, &shell));
  *info  = (MatInfo){0};
  stored = shell->twin ? shell->twin : shell->sum.extra;
  if (stored) PetscCall(MatGetInfo(stored, MAT_LOCAL, info));
  counts[0] = info->nz_used;
  counts[1] = info->nz_allocated;
  counts[2] = info->nz_allocated * (sizeof(PetscScalar) + sizeof(PetscInt));
  for (PetscInt t = 0; t < shell->sum.numTerms; t++) {
    PetscLogDouble bytes;

    PetscCall(OperatorGetBytes(shell->sum.terms[t].op, &bytes));
    counts[2] += bytes;
  }
  if (type != MAT_LOCAL)
    PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, counts, 3, MPI_DOUBLE, type == MAT_GLOBAL_MAX ? MPI_MAX : MPI_SUM,
                                PetscObjectComm((PetscObject)mat)));
  *info = (MatInfo){.block_size   = mat->rmap->bs,
                    .nz_used      = counts[0],
                    .nz_allocated = counts[1],
                    .nz_unneeded  = counts[1] - counts[0],
                    .memory       = counts[2],
                    .assemblies   = mat->num_ass};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BecomeShell(Mat mat)
{
  MatOps ops = mat->ops;
  Shell *shell;

  PetscFunctionBegin;
  PetscCall(PetscLayoutSetUp(mat->rmap));
  PetscCall(PetscLayoutSetUp(mat->cmap));
  PetscCall(ChangeType(mat, MATSHELL));
  PetscCall(MatShellSetManageScalingShifts(mat));
  PetscCall(MatShellSetOperation(mat, MATOP_DESTROY, (PetscErrorCodeFn *)MatDestroy_CeedGen));
  PetscCall(PetscObjectChangeTypeName((PetscObject)mat, MATCEEDGEN));
  PetscCall(SharedNew(ShellClear, &shell));
  PetscCall(SharedAttach((PetscObject)mat, SHELL_KEY, shell));
  PetscCall(Release(&shell));
  /* MatIsShell() knows a shell by its destroy method; none of the others would see the OperatorSum */
  *ops = (struct _MatOps){
      .destroy = ops->destroy, .view = MatView_CeedGen, .getinfo = MatGetInfo_CeedGen, .setoption = MarkSetOption};
  ShellSetMultiplyOps(ops);
  ShellSetModifyOps(ops);
  ShellSetCopyOps(ops);
  ShellSetDiagonalOps(ops);
  ShellSetSubMatrixOps(ops);
  ShellSetValuesOps(ops);
  ShellSetTwinOps(ops);
  ShellSetFactorOps(ops);
  ShellSetAIJOps(ops);
  PetscCall(ShellCompose(mat, PETSC_TRUE));
  mat->preallocated = PETSC_TRUE;
  mat->num_ass      = PetscMax(mat->num_ass, 1); /* as for an AIJ with its graph: the next assembly resets the flags */
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCeedGenSetSum(Mat mat, OperatorSum *sum)
{
  Shell *shell;
  Mark  *mark;

  PetscFunctionBegin;
  PetscCall(ShellGet(mat, &shell));
  if (!shell) {
    PetscCall(BecomeShell(mat));
    PetscCall(ShellGet(mat, &shell));
  }
  PetscCall(MarkGet(mat, &mark));
  PetscCall(OperatorSumClear(&shell->sum));
  PetscCall(PendingClear(&shell->pending));
  shell->sum      = *sum;
  *sum            = (OperatorSum){0};
  mark->explained = PETSC_FALSE;
  mat->insertmode = NOT_SET_VALUES;
  mat->assembled  = PETSC_TRUE;
  hasUsedDeviceVecs |= IsDeviceVecType(mat->defaultvectype);
  PetscCall(PetscObjectStateIncrease((PetscObject)mat));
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
  PetscCall(OperatorSumAppend(&sum, &(ScaledOperator){.op = op, .scale = 1}));
  PetscCall(MatCeedGenSetSum(mat, &sum));
  PetscCall(FinalAssembly(mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCeedGenCreate(Mat model, PetscLayout rows, PetscLayout columns, Operator op, Mat *mat)
{
  PetscFunctionBegin;
  PetscCall(MatCreate(PetscObjectComm((PetscObject)model), mat));
  PetscCall(MatSetLayouts(*mat, rows, columns));
  PetscCall(MatSetVecType(*mat, model->defaultvectype));
  PetscCall(MarkInherit(model, *mat));
  PetscCall(op ? MatCeedGenSetOperator(*mat, op) : MatCeedGenClear(*mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCeedGenFollowDM(Mat mat, DM dm)
{
  Mark     *mark;
  DM        own;
  VecType   vecType;
  MatType   matType;
  PetscBool named;

  PetscFunctionBegin;
  PetscCall(MatGetDM(mat, &own));
  if (!own) PetscCall(MatSetDM(mat, dm));
  PetscCall(MarkGet(mat, &mark));
  if (mark->hasVecType) PetscFunctionReturn(PETSC_SUCCESS);
  mark->hasVecType = PETSC_TRUE;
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
