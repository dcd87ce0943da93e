/* What a shell says about itself. */
#include "form/translations.h"
#include "mat/assembledcopy.h"
#include "mat/methods.h"
#include "mat/shell.h"
#include <petscdm.h>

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
  Mat                assembled;
  DM                 dm;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERSTRING, &string));
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  PetscCall(PetscViewerGetFormat(viewer, &format));
  if (string) PetscFunctionReturn(PETSC_SUCCESS);
  if (!ascii || (format != PETSC_VIEWER_DEFAULT && format != PETSC_VIEWER_ASCII_INFO &&
                 format != PETSC_VIEWER_ASCII_INFO_DETAIL)) {
    PetscCall(MatCeedGenGetAssembledCopy(mat, "MatView() prints its entries in this format", &assembled));
    if (((PetscObject)mat)->name) PetscCall(PetscObjectSetName((PetscObject)assembled, ((PetscObject)mat)->name));
    PetscUseTypeMethod(assembled, view, viewer);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(ShellGet(mat, &shell));
  sum = &shell->sum;
  if (!sum->numTerms) PetscCall(PetscViewerASCIIPrintf(viewer, "no weak form\n"));
  for (PetscInt t = 0; t < sum->numTerms; t++) PetscCall(TermView(&sum->terms[t], t, sum->numTerms == 1, viewer));
  if (sum->diagonal) PetscCall(PetscViewerASCIIPrintf(viewer, "plus a diagonal\n"));
  if (sum->extra) PetscCall(PetscViewerASCIIPrintf(viewer, "plus assembled entries\n"));
  if (shell->assembled) PetscCall(PetscViewerASCIIPrintf(viewer, "keeps an assembled copy\n"));
  PetscCall(MatGetDM(mat, &dm));
  if (dm) PetscCall(TranslationsView((PetscObject)dm, viewer));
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
  stored = shell->assembled ? shell->assembled : shell->sum.extra;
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

void ShellSetViewOps(MatOps ops)
{
  ops->view    = MatView_CeedGen;
  ops->getinfo = MatGetInfo_CeedGen;
}
