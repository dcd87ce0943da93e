/* The point-block Jacobis. PETSc inverts the blocks on the host, so PCPBJACOBI gets a shell's own inverses where it
   can. Both keep a device array of the first size that they saw, and go on applying it even after a set-up with a host
   matrix. So each set-up with one of our Mats starts from a new implementation; they have no settings. */
#include "mat/blocks.h"
#include "mat/settings.h"
#include "plugin/pc.h"
#include "plugin/constructors.h"
#include "plugin/hooks.h"
#include <petsc/private/pcimpl.h>

static PetscErrorCode Apply(PC pc, PetscBool transpose, Vec x, Vec y)
{
  InverseBlocks inverse;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)pc, INVERSE_KEY, &inverse));
  PetscCall(InverseBlocksApply(inverse, transpose, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApply_Inverse(PC pc, Vec x, Vec y)
{
  return Apply(pc, PETSC_FALSE, x, y);
}

static PetscErrorCode PCApplyTranspose_Inverse(PC pc, Vec x, Vec y)
{
  return Apply(pc, PETSC_TRUE, x, y);
}

static PetscErrorCode PCView_Inverse(PC pc, PetscViewer viewer)
{
  PetscBool ascii;
  PetscInt  size;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  PetscCall(MatGetBlockSize(pc->pmat, &size));
  if (ascii) PetscCall(PetscViewerASCIIPrintf(viewer, "  point-block size %" PetscInt_FMT "\n", size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUp_Afresh(PC pc)
{
  InverseBlocks inverse = NULL;
  PetscBool     asked, uniform;

  PetscFunctionBegin;
  PetscCall(MatAskedForCeedGen(pc->pmat, &asked));
  if (!asked && pc->ops->apply != PCApply_Inverse) PetscFunctionReturn(SetUpOriginal(pc));
  PetscCall(SharedAttach((PetscObject)pc, INVERSE_KEY, NULL));
  PetscUseTypeMethod(pc, destroy);
  PetscCall(PCCreateWithSetUp(pc, PCSetUp_Afresh));
  pc->flag = DIFFERENT_NONZERO_PATTERN;
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCPBJACOBI, &uniform));
  if (uniform) PetscCall(MatCeedGenInvertBlocks(pc->pmat, &inverse));
  if (!inverse) PetscFunctionReturn(SetUpOriginal(pc));
  PetscCall(SharedAttach((PetscObject)pc, INVERSE_KEY, inverse));
  PetscCall(Release(&inverse));
  pc->ops->apply          = PCApply_Inverse;
  pc->ops->applytranspose = PCApplyTranspose_Inverse;
  pc->ops->view           = PCView_Inverse;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCCreate_Afresh(PC pc)
{
  return PCCreateWithSetUp(pc, PCSetUp_Afresh);
}

PetscErrorCode HookPointBlocks(void)
{
  PetscFunctionBegin;
  PetscCall(ReplaceConstructor(&PCList, "PC", PCPBJACOBI, (PetscErrorCodeFn *)PCCreate_Afresh));
  PetscCall(ReplaceConstructor(&PCList, "PC", PCVPBJACOBI, (PetscErrorCodeFn *)PCCreate_Afresh));
  PetscFunctionReturn(PETSC_SUCCESS);
}
