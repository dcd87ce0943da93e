/* PCCEEDASSEMBLED: any preconditioner, on the assembled copy of the matrix. */
#include "mat/assembledcopy.h"
#include "mat/settings.h"
#include "pc/hypre.h"
#include "pc/inner.h"
#include "pc/types.h"

/* pc->data is the inner PC. Its prefix is set late, because the outer one may change after the type. */
static PetscErrorCode GetInner(PC pc, PC *inner)
{
  const char *prefix;

  PetscFunctionBegin;
  if (!pc->data) {
    PetscCall(PCCreate(PetscObjectComm((PetscObject)pc), inner));
    pc->data = *inner;
    PetscCall(PetscObjectIncrementTabLevel((PetscObject)*inner, (PetscObject)pc, 1));
    PetscCall(PetscObjectSetOptions((PetscObject)*inner, ((PetscObject)pc)->options));
    PetscCall(PCGetOptionsPrefix(pc, &prefix));
    PetscCall(PCSetOptionsPrefix(*inner, prefix));
    PetscCall(PCAppendOptionsPrefix(*inner, "assembled_"));
  }
  *inner = pc->data;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PCMG multiplies the matrix by the DM's interpolations, and PETSc needs those to be of one kind with it. */
static PetscErrorCode IsMultigrid(PC pc, PC inner, PetscBool *multigrid)
{
  const PetscObject object = (PetscObject)inner;
  char              type[64];

  PetscFunctionBegin;
  PetscCall(PetscStrncpy(type, object->type_name ? object->type_name : "", sizeof type));
  if (!pc->setupcalled && pc->setfromoptionscalled)
    PetscCall(PetscOptionsGetString(object->options, object->prefix, "-pc_type", type, sizeof type, NULL));
  *multigrid = !strcmp(type, PCMG);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUp_CeedAssembled(PC pc)
{
  PetscBool multigrid = PETSC_FALSE;
  PC        inner;
  Mat       assembled;

  PetscFunctionBegin;
  PetscCall(GetInner(pc, &inner));
  PetscCall(IsMultigrid(pc, inner, &multigrid));
  PetscCall(MatCeedGenAskForAssembledCopy(pc->pmat, !multigrid, &assembled));
  PetscCall(PCSetOperators(inner, pc->mat == pc->pmat ? assembled : pc->mat, assembled));
  PetscCall(PCSetErrorIfFailure(inner, pc->erroriffailure));
  if (!pc->setupcalled) {
    PetscCall(PCSetKSPNestLevel(inner, pc->kspnestlevel));
    if (pc->dm) PetscCall(PCSetDM(inner, pc->dm));
    /* Only now, because the default type depends on the matrix */
    if (pc->setfromoptionscalled) PetscCall(PCSetFromOptions(inner));
  }
  PetscCall(PCHYPRESetField(inner));
  PetscCall(PCSetUp(inner));
  PetscCall(InheritFailure(pc, pc->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Passes on what the inner PC returned, and whether it has failed. */
static PetscErrorCode PassOn(PC pc, PetscErrorCode status)
{
  return status ? status : InheritFailure(pc, pc->data);
}

static PetscErrorCode PCSetUpOnBlocks_CeedAssembled(PC pc)
{
  return PassOn(pc, PCSetUpOnBlocks(pc->data));
}

static PetscErrorCode PCApply_CeedAssembled(PC pc, Vec x, Vec y)
{
  return PassOn(pc, PCApply(pc->data, x, y));
}

static PetscErrorCode PCApplyTranspose_CeedAssembled(PC pc, Vec x, Vec y)
{
  return PassOn(pc, PCApplyTranspose(pc->data, x, y));
}

static PetscErrorCode PCMatApply_CeedAssembled(PC pc, Mat x, Mat y)
{
  return PassOn(pc, PCMatApply(pc->data, x, y));
}

static PetscErrorCode PCApplySymmetricLeft_CeedAssembled(PC pc, Vec x, Vec y)
{
  return PCApplySymmetricLeft(pc->data, x, y);
}

static PetscErrorCode PCApplySymmetricRight_CeedAssembled(PC pc, Vec x, Vec y)
{
  return PCApplySymmetricRight(pc->data, x, y);
}

static PetscErrorCode PCView_CeedAssembled(PC pc, PetscViewer viewer)
{
  PetscBool ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii || !pc->data) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(viewer, "  on the assembled matrix:\n"));
  PetscCall(PCView(pc->data, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCReset_CeedAssembled(PC pc)
{
  return pc->data ? PCReset(pc->data) : PETSC_SUCCESS;
}

static PetscErrorCode PCDestroy_CeedAssembled(PC pc)
{
  PC inner = pc->data;

  PetscFunctionBegin;
  pc->data = NULL;
  PetscCall(PCDestroy(&inner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  PCCEEDASSEMBLED - "ceedassembled", which assembles a `MATCEEDGEN` and hands it to another preconditioner

  Options Database Keys:
+ -pc_type ceedassembled  - selects the type
- -assembled_pc_type type - the inner preconditioner, which takes all its options under this prefix

  Note:
  The Krylov method still applies the matrix-free operator. The assembly was asked for, so it prints nothing and is
  allowed under `MatCeedGenSetStrict()`. A matrix of another type is handed on as it is.

.seealso: `MATCEEDGEN`, `PCCeedAssembledGetPC()`
M*/
PetscErrorCode PCCreate_CeedAssembled(PC pc)
{
  PetscFunctionBegin;
  pc->data                     = NULL;
  pc->ops->setup               = PCSetUp_CeedAssembled;
  pc->ops->setuponblocks       = PCSetUpOnBlocks_CeedAssembled;
  pc->ops->apply               = PCApply_CeedAssembled;
  pc->ops->applytranspose      = PCApplyTranspose_CeedAssembled;
  pc->ops->matapply            = PCMatApply_CeedAssembled;
  pc->ops->applysymmetricleft  = PCApplySymmetricLeft_CeedAssembled;
  pc->ops->applysymmetricright = PCApplySymmetricRight_CeedAssembled;
  pc->ops->view                = PCView_CeedAssembled;
  pc->ops->reset               = PCReset_CeedAssembled;
  pc->ops->destroy             = PCDestroy_CeedAssembled;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCCeedAssembledGetPC - Gets the preconditioner that a `PCCEEDASSEMBLED` applies to the assembled matrix

  Collective

  Input Parameter:
. pc - the `PCCEEDASSEMBLED`

  Output Parameter:
. inner - the inner preconditioner, which `pc` owns

.seealso: `PCCEEDASSEMBLED`
@*/
PetscErrorCode PCCeedAssembledGetPC(PC pc, PC *inner)
{
  PetscBool match;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(pc, PC_CLASSID, 1);
  PetscAssertPointer(inner, 2);
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCCEEDASSEMBLED, &match));
  PetscCheck(match, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_WRONG,
             "This PC is no ceedassembled; call PCSetType(pc, PCCEEDASSEMBLED) first");
  PetscCall(GetInner(pc, inner));
  PetscFunctionReturn(PETSC_SUCCESS);
}
