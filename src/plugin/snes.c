/* A SNES, alone or under a TS, whose DM uses PETSc's finite-element Jacobian gets ours in its place. Programs set their
   callbacks before or after SNESSetFromOptions(), so both that and SNESSetUp() look. */
#include "plugin/plugin.h"
#include <petsc/private/dmimpl.h>
#include <petsc/private/snesimpl.h>
#include <petscdmplex.h>
#include <petscdmshell.h>
#include <petscts.h>

#define SET_UP_KEY  "CeedGenSNESSetUp_C"
#define OPTIONS_KEY "CeedGenSNESSetFromOptions_C"

/* The private functions through which SNES and TS call a local Jacobian. */
static SNESJacobianFn *snesCallsLocal;
static TSIJacobianFn  *tsCallsLocal;

static PetscErrorCode LearnLocalCallers(void)
{
  DM scratch;

  PetscFunctionBegin;
  if (snesCallsLocal) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMShellCreate(PETSC_COMM_SELF, &scratch));
  PetscCall(DMSNESSetJacobianLocal(scratch, CeedGenComputeJacobianFEM, NULL));
  PetscCall(DMTSSetIJacobianLocal(scratch, CeedGenComputeIJacobianFEM, NULL));
  PetscCall(DMSNESGetJacobian(scratch, &snesCallsLocal, NULL));
  PetscCall(DMTSGetIJacobian(scratch, &tsCallsLocal, NULL));
  PetscCall(DMDestroy(&scratch));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Setting a local Jacobian also resets the outer one, which would cancel -snes_fd_color or the program's own. */
static PetscErrorCode ReplaceJacobian(DM dm)
{
  PetscErrorCode (*local)(DM, Vec, Mat, Mat, void *);
  SNESJacobianFn *outer;
  void           *context;

  PetscFunctionBegin;
  PetscCall(DMSNESGetJacobian(dm, &outer, NULL));
  if (outer != snesCallsLocal) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMSNESGetJacobianLocal(dm, &local, &context));
  if (local == DMPlexSNESComputeJacobianFEM) PetscCall(DMSNESSetJacobianLocal(dm, CeedGenComputeJacobianFEM, context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReplaceIJacobian(DM dm)
{
  PetscErrorCode (*local)(DM, PetscReal, Vec, Vec, PetscReal, Mat, Mat, void *);
  TSIJacobianFn *outer;
  void          *context;

  PetscFunctionBegin;
  PetscCall(DMTSGetIJacobian(dm, &outer, NULL));
  if (outer != tsCallsLocal) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMTSGetIJacobianLocal(dm, &local, &context));
  if (local == DMPlexTSComputeIJacobianFEM) PetscCall(DMTSSetIJacobianLocal(dm, CeedGenComputeIJacobianFEM, context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeOver(SNES snes)
{
  const Mat mats[2] = {snes->jacobian, snes->jacobian_pre};
  PetscBool asked;

  PetscFunctionBegin;
  if (!snes->dm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OptionsChooseCeedGen(snes->dm->mattype, &asked));
  for (int k = 0; k < 2; k++)
    if (!asked && mats[k]) PetscCall(MatAskedForCeedGen(mats[k], &asked));
  if (!asked) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(LearnLocalCallers());
  if (snes->dm->dmsnes) PetscCall(ReplaceJacobian(snes->dm));
  if (snes->dm->dmts) PetscCall(ReplaceIJacobian(snes->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Some colourings accept nothing but an AIJ, and look at the type before they call any method. */
static PetscErrorCode PrepareColoring(SNES snes)
{
  SNESJacobianFn *jacobian;
  const Sum      *sum = NULL;

  PetscFunctionBegin;
  if (snes->jacobian_pre) PetscCall(MatCeedGenGetSum(snes->jacobian_pre, &sum));
  if (!sum) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMSNESGetJacobian(snes->dm, &jacobian, NULL));
  if (jacobian == SNESComputeJacobianDefaultColor)
    PetscCall(MatCeedGenBecomeAIJ(snes->jacobian_pre, "colouring writes its entries"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SNESSetUp_Hooked(SNES snes)
{
  PetscFunctionBegin;
  PetscCall(TakeOver(snes));
  PetscTryMethod(snes, SET_UP_KEY, (SNES), (snes));
  PetscCall(PrepareColoring(snes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SNESSetFromOptions_Hooked(SNES snes, PetscOptionItems items)
{
  PetscFunctionBegin;
  PetscCall(TakeOver(snes));
  PetscTryMethod(snes, OPTIONS_KEY, (SNES, PetscOptionItems), (snes, items));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SNESCreate_Hooked(SNES snes)
{
  PetscErrorCode (*create)(SNES);

  PetscFunctionBegin;
  PetscCall(GetReplacedConstructor("SNES", ((PetscObject)snes)->type_name, &create));
  PetscCall(create(snes));
  /* A constructor may itself set another type, which has then been wrapped */
  if (snes->ops->setup != SNESSetUp_Hooked)
    PetscCall(PetscObjectComposeFunction((PetscObject)snes, SET_UP_KEY, snes->ops->setup));
  if (snes->ops->setfromoptions != SNESSetFromOptions_Hooked)
    PetscCall(PetscObjectComposeFunction((PetscObject)snes, OPTIONS_KEY, snes->ops->setfromoptions));
  snes->ops->setup          = SNESSetUp_Hooked;
  snes->ops->setfromoptions = SNESSetFromOptions_Hooked;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HookSNES(void)
{
  const char **types;
  int          count;

  PetscFunctionBegin;
  PetscCall(SNESInitializePackage());
  PetscCall(PetscFunctionListGet(SNESList, &types, &count));
  for (int t = 0; t < count; t++)
    PetscCall(ReplaceConstructor(&SNESList, "SNES", types[t], (PetscErrorCodeFn *)SNESCreate_Hooked));
  PetscCall(PetscFree(types));
  PetscFunctionReturn(PETSC_SUCCESS);
}
