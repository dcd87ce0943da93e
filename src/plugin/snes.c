/* A SNES, alone or under a TS, whose DM uses PETSc's finite-element Jacobian or residual gets ours in its place.
   Programs set their callbacks before or after SNESSetFromOptions(), so both that and SNESSetUp() look. */
#include "plugin/snes.h"
#include "ds/coverage.h"
#include "ds/dirichlet.h"
#include "mat/choice.h"
#include "mat/settings.h"
#include "plugin/boundary.h"
#include "plugin/option.h"
#include "plugin/constructors.h"
#include "plugin/hooks.h"
#include "plugin/sectionsf.h"
#include <petsc/private/dmimpl.h>
#include <petsc/private/snesimpl.h>
#include <petscdmplex.h>
#include <petscdmshell.h>
#include <petscts.h>

#define RESIDUAL_OPTION "-snes_ceedgen_residual"
#define SET_UP_KEY      "CeedGenSNESSetUp_C"
#define OPTIONS_KEY     "CeedGenSNESSetFromOptions_C"

/* The private functions through which SNES and TS call a local Jacobian or residual. */
static SNESJacobianFn  *snesCallsLocal;
static TSIJacobianFn   *tsCallsLocal;
static SNESFunctionFn  *snesCallsLocalResidual;
static TSIFunctionFn   *tsCallsLocalResidual;
static TSRHSFunctionFn *tsCallsLocalRight;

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
  PetscCall(DMSNESSetFunctionLocal(scratch, CeedGenComputeResidualFEM, NULL));
  PetscCall(DMTSSetIFunctionLocal(scratch, CeedGenComputeIFunctionFEM, NULL));
  PetscCall(DMSNESGetFunction(scratch, &snesCallsLocalResidual, NULL));
  PetscCall(DMTSGetIFunction(scratch, &tsCallsLocalResidual, NULL));
  PetscCall(DMTSSetRHSFunctionLocal(scratch, CeedGenComputeRHSFunctionFEM, NULL));
  PetscCall(DMTSGetRHSFunction(scratch, &tsCallsLocalRight, NULL));
  PetscCall(DMDestroy(&scratch));
  PetscFunctionReturn(PETSC_SUCCESS);
}

TSRHSFunctionFn *GetCallerOfLocalRHS(void)
{
  return tsCallsLocalRight;
}

/* Setting a local callback also resets the outer one, which would cancel -snes_fd_color or the program's own. */
#define REPLACE_LOCAL(dm, Class, Kind, caller, theirs, ours) \
  do { \
    __typeof__(&(theirs)) local = NULL; \
    __typeof__(caller)    outer; \
    void                 *context; \
\
    PetscCall(DM##Class##Get##Kind(dm, &outer, NULL)); \
    if (outer == (caller)) PetscCall(DM##Class##Get##Kind##Local(dm, &local, &context)); \
    if (local == (theirs)) PetscCall(DM##Class##Set##Kind##Local(dm, ours, context)); \
  } while (0)

static PetscErrorCode ReplaceForSNES(DM dm, PetscBool residual)
{
  SNESJacobianFn *jacobian;

  PetscFunctionBegin;
  REPLACE_LOCAL(dm, SNES, Jacobian, snesCallsLocal, DMPlexSNESComputeJacobianFEM, CeedGenComputeJacobianFEM);
  PetscCall(DMSNESGetJacobian(dm, &jacobian, NULL));
  if (!residual || !jacobian) PetscFunctionReturn(PETSC_SUCCESS); /* setting a residual would add a Jacobian */
  REPLACE_LOCAL(dm, SNES, Function, snesCallsLocalResidual, DMPlexSNESComputeResidualFEM, CeedGenComputeResidualFEM);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReplaceForTS(DM dm, PetscBool residual)
{
  PetscErrorCode (*left)(DM, PetscReal, Vec, Vec, Vec, void *) = NULL;
  TSIJacobianFn *jacobian;
  TSIFunctionFn *outer;
  void          *context;

  PetscFunctionBegin;
  REPLACE_LOCAL(dm, TS, IJacobian, tsCallsLocal, DMPlexTSComputeIJacobianFEM, CeedGenComputeIJacobianFEM);
  PetscCall(DMTSGetIJacobian(dm, &jacobian, NULL));
  if (!residual) PetscFunctionReturn(PETSC_SUCCESS);
  if (jacobian)
    REPLACE_LOCAL(dm, TS, IFunction, tsCallsLocalResidual, DMPlexTSComputeIFunctionFEM, CeedGenComputeIFunctionFEM);
  PetscCall(DMTSGetIFunction(dm, &outer, NULL));
  if (outer == tsCallsLocalResidual) PetscCall(DMTSGetIFunctionLocal(dm, &left, &context));
  if (left != DMPlexTSComputeIFunctionFEM) /* the two sides must share the terms out by one rule */
    REPLACE_LOCAL(dm, TS, RHSFunction, tsCallsLocalRight, DMPlexTSComputeRHSFunctionFEM, CeedGenComputeRHSFunctionFEM);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeOver(SNES snes, PetscBool *asked)
{
  const Mat      mats[2]  = {snes->jacobian_pre, snes->jacobian};
  PetscBool      residual = PETSC_TRUE, chosen;
  CeedGenBackend choice;

  PetscFunctionBegin;
  *asked = PETSC_FALSE;
  PetscCall(OptionsChooseCeedGen(snes->dm ? snes->dm->mattype : NULL, &chosen)); /* also guards -snes_mf's Mat */
  if (!snes->dm) PetscFunctionReturn(PETSC_SUCCESS);
  for (int k = 0; k < 2 && !*asked; k++) {
    if (mats[k]) PetscCall(MatAskedForCeedGen(mats[k], asked));
    if (*asked) PetscCall(MatCeedGenGetBackend(mats[k], &choice));
    if (*asked) PetscCall(NoteBackendChoice(snes->dm, choice));
  }
  if (chosen) *asked = PETSC_TRUE;
  if (!*asked) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(LearnLocalCallers());
  PetscCall(
      PetscOptionsGetBool(((PetscObject)snes)->options, ((PetscObject)snes)->prefix, RESIDUAL_OPTION, &residual, NULL));
  if (snes->dm->dmsnes) PetscCall(ReplaceForSNES(snes->dm, residual));
  if (snes->dm->dmts) PetscCall(ReplaceForTS(snes->dm, residual));
  PetscCall(ReplaceBoundaryValues(snes->dm));
  if (residual) PetscCall(SpareSectionSF(snes->dm));
  if (residual && snes->dm->coordinates[0].dm) PetscCall(SpareSectionSF(snes->dm->coordinates[0].dm));
  PetscCall(DirichletLeaveToPETSc(snes->dm, !residual));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A right-hand side that PETSc integrates is part of the residual too. */
static PetscErrorCode FindTSResidual(DM dm, ResidualSource *source)
{
  PetscErrorCode (*local)(DM, PetscReal, Vec, Vec, Vec, void *) = NULL;
  PetscErrorCode (*right)(DM, PetscReal, Vec, Vec, void *);
  TSIFunctionFn *outer;
  void          *context;

  PetscFunctionBegin;
  PetscCall(DMTSGetIFunction(dm, &outer, NULL));
  if (outer == tsCallsLocalResidual) PetscCall(DMTSGetIFunctionLocal(dm, &local, &context));
  PetscCall(DMTSGetRHSFunctionLocal(dm, &right, &context));
  if (local == DMPlexTSComputeIFunctionFEM || right == DMPlexTSComputeRHSFunctionFEM) *source = RESIDUAL_BY_PETSC;
  else if (outer ? local == CeedGenComputeIFunctionFEM : right == CeedGenComputeRHSFunctionFEM)
    *source = RESIDUAL_BY_CEEDGEN;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whatever the Mats are now, since the program may call our Jacobian itself. */
static PetscErrorCode NoteResidual(DM dm)
{
  PetscErrorCode (*local)(DM, Vec, Vec, void *) = NULL;
  ResidualSource  source                        = RESIDUAL_BY_PROGRAM;
  PetscBool       plex;
  SNESFunctionFn *outer;
  void           *context;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &plex));
  if (!plex || !dm->dmsnes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(LearnLocalCallers());
  PetscCall(DMSNESGetFunction(dm, &outer, NULL));
  if (outer == snesCallsLocalResidual) PetscCall(DMSNESGetFunctionLocal(dm, &local, &context));
  if (!outer || local == CeedGenComputeResidualFEM) source = RESIDUAL_BY_CEEDGEN;
  else if (local == DMPlexSNESComputeResidualFEM) source = RESIDUAL_BY_PETSC;
  else if (!local && dm->dmts) PetscCall(FindTSResidual(dm, &source));
  PetscCall(NoteResidualSource(dm, source));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SNESReplaceCallbacks(SNES snes, PetscBool *asked)
{
  PetscFunctionBegin;
  PetscCall(TakeOver(snes, asked));
  if (snes->dm) PetscCall(NoteResidual(snes->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SNESSetUp_Hooked(SNES snes)
{
  PetscBool asked;

  PetscFunctionBegin;
  PetscCall(SNESReplaceCallbacks(snes, &asked));
  PetscTryMethod(snes, SET_UP_KEY, (SNES), (snes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SNESSetFromOptions_Hooked(SNES snes, PetscOptionItems PetscOptionsObject)
{
  PetscBool asked, residual = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCall(SNESReplaceCallbacks(snes, &asked));
  if (asked) /* for -help; TakeOver() has read it */
    PetscCall(PetscOptionsBool(RESIDUAL_OPTION, "Compute the residual and the boundary values with ceedgen",
                               "CeedGenComputeResidualFEM", residual, &residual, NULL));
  PetscTryMethod(snes, OPTIONS_KEY, (SNES, PetscOptionItems), (snes, PetscOptionsObject));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SNESCreate_Hooked(SNES snes)
{
  PetscFunctionBegin;
  PetscCall(CallReplacedConstructor((PetscObject)snes, NULL));
  WrapMethod(snes, SET_UP_KEY, snes->ops->setup, SNESSetUp_Hooked);
  WrapMethod(snes, OPTIONS_KEY, snes->ops->setfromoptions, SNESSetFromOptions_Hooked);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HookSNES(void)
{
  PetscFunctionBegin;
  PetscCall(SNESInitializePackage());
  PetscCall(ReplaceAllConstructors(&SNESList, "SNES", (PetscErrorCodeFn *)SNESCreate_Hooked));
  PetscFunctionReturn(PETSC_SUCCESS);
}
