/* PCCEEDPMG: p-multigrid, as a PCMG that it fills with the levels of a hierarchy. */
#include "mat/assembledcopy.h"
#include "pc/algebraic.h"
#include "pc/coarse.h"
#include "pc/convergence.h"
#include "pc/derham.h"
#include "pc/estimate.h"
#include "pc/fields.h"
#include "pc/inner.h"
#include "pc/nullspaces.h"
#include "pc/precision.h"
#include "pc/smoother.h"
#include "pc/types.h"

typedef struct {
  PetscInt     numDegrees, degrees[MAX_LEVELS];
  Hierarchy    hierarchy;
  Choice       choice;
  PC           mg;
  PetscBool    lent; /* the program has had the PCMG, so the choice stands */
  Cycle        cycle;
  Precision    precision;
  PetscBool    unfused;
  PetscBool    complete; /* the last set-up reached its end */
  FieldSolver  fields;   /* in the place of all that, if there are several */
  DeRhamSolver deRham;   /* in the place of the choice and the PCMG, for edge and face elements */
} PMG;

static PetscErrorCode SetOperators(PMG *pmg)
{
  Hierarchy *h = &pmg->hierarchy;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < h->count; k++) {
    Mat mat = h->levels[k].mat;
    KSP solver;

    if (!k) PetscCall(MatCeedGenAskForAssembledCopy(mat, PETSC_TRUE, &mat));
    PetscCall(PCMGGetSmoother(pmg->mg, k, &solver));
    PetscCall(KSPSetOperators(solver, mat, mat));
    if (k == h->count - 1) PetscCall(PCSetOperators(pmg->mg, mat, mat));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateMG(PC pc)
{
  PMG       *pmg = pc->data;
  Hierarchy *h   = &pmg->hierarchy;
  PetscInt   count;
  KSP        solver;

  PetscFunctionBegin;
  PetscCall(PCCreateInner(pc, &pmg->mg));
  PetscCall(PCSetType(pmg->mg, PCMG));
  PetscCall(PCMGSetLevels(pmg->mg, h->count, NULL));
  for (PetscInt k = 1; k < h->count; k++) {
    PetscCall(PCMGGetSmoother(pmg->mg, k, &solver));
    PetscCall(SmootherSetDefaults(solver, h->levels[k].mat, pmg->choice.smoothing));
    PetscCall(PCMGSetInterpolation(pmg->mg, k, h->levels[k].prolongation));
  }
  PetscCall(SetOperators(pmg));
  PetscCall(SetTypeFromOptions(pmg->mg));
  PetscCall(PCMGGetLevels(pmg->mg, &count));
  PetscCheck(count == h->count, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_INCOMP,
             "-pc_mg_levels asks for %" PetscInt_FMT " levels, and the degrees give %" PetscInt_FMT
             "; use -pc_ceedpmg_degrees instead",
             count, h->count);
  PetscCall(PCMGGetCoarseSolve(pmg->mg, &solver));
  PetscCall(CoarseSolverSetFromOptions(pc, h, &pmg->choice, solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FuseSmoothers(PMG *pmg, KSP coarse)
{
  PetscFunctionBegin;
  if (pmg->unfused) PetscFunctionReturn(PETSC_SUCCESS);
  if (!pmg->lent) PetscCall(AlgebraicCycleFuse(coarse, FormLevelGetSpace(&pmg->hierarchy.levels->field)->backend));
  for (PetscInt k = 1; k < pmg->hierarchy.count; k++) {
    KSP smoother;

    PetscCall(PCMGGetSmoother(pmg->mg, k, &smoother));
    PetscCall(SmootherFuse(smoother));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCReset_CeedPMG(PC pc)
{
  PMG *pmg = pc->data;

  PetscFunctionBegin;
  PetscCall(PCDestroy(&pmg->mg));
  PetscCall(PrecisionReset(&pmg->precision));
  PetscCall(DeRhamSolverReset(&pmg->deRham));
  PetscCall(HierarchyDestroy(&pmg->hierarchy));
  PetscCall(ChoiceDestroy(&pmg->choice));
  PetscCall(FieldSolverReset(&pmg->fields));
  pmg->cycle.mg = NULL;
  pmg->lent     = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetGiven(PC pc, Given *given)
{
  static const char *const prefixes[] = {"mg_levels_", "mg_fine_", "mg_coarse_", "pc_mg_"};
  int                      counts[PETSC_STATIC_ARRAY_LENGTH(prefixes)];

  PetscFunctionBegin;
  *given = (Given){0};
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(prefixes); k++)
    PetscCall(CountOptionsUnder((PetscObject)pc, prefixes[k], &counts[k]));
  PetscCall(PetscOptionsGetInt(((PetscObject)pc)->options, ((PetscObject)pc)->prefix, "-mg_levels_ksp_max_it",
                               &given->steps, NULL));
  given->smoother     = counts[0] > (given->steps > 0) || counts[1];
  given->coarseSolver = counts[2] > 0;
  given->degrees      = ((PMG *)pc->data)->numDegrees || counts[3];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* NVRTC parses one kernel at a time, so those that take longest come first. */
static PetscErrorCode Announce(PC pc)
{
  PMG  *pmg = pc->data;
  Given given;

  PetscFunctionBegin;
  PetscCall(GetGiven(pc, &given));
  PetscCall(HierarchyAnnounceLevels(&pmg->hierarchy));
  if (!pmg->lent) PetscCall(ChoiceAnnounce(&pmg->hierarchy, given));
  if (!pmg->unfused) PetscCall(PrecisionAnnounce(&pmg->precision, &pmg->hierarchy));
  PetscCall(HierarchyAnnounceRest(&pmg->hierarchy));
  PetscCall(HierarchyAnnounceNullSpaces(&pmg->hierarchy, pc->pmat, pc->mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Discards the PCMG if another one suits the coefficients better. */
static PetscErrorCode Choose(PC pc)
{
  PMG      *pmg = pc->data;
  Given     given;
  PetscBool open = !pmg->lent, strict, changed;

  PetscFunctionBegin;
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)pc), &open));
  if (!open) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetGiven(pc, &given));
  PetscCall(MatCeedGenGetStrict(pc->pmat, &strict));
  PetscCall(ChoiceUpdate(&pmg->hierarchy, given, strict, &pmg->choice, &changed));
  if (changed) PetscCall(PCDestroy(&pmg->mg));
  if (changed) PetscCall(PrecisionReset(&pmg->precision));
  PetscCall(HierarchySetCoarsest(&pmg->hierarchy, pmg->choice.coarsest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* If the coefficients are those of the last set-up, only the null spaces go to the coarsest matrix again. */
static PetscErrorCode SetUpLevels(PC pc, DM dm)
{
  PMG      *pmg = pc->data;
  PetscBool fits, current = PETSC_FALSE, untouched;
  Mat       coarsest;
  KSP       coarse;

  PetscFunctionBegin;
  PetscCall(HierarchyFits(&pmg->hierarchy, pc->pmat, &fits));
  if (!fits || !pmg->mg) {
    PetscCall(PCReset_CeedPMG(pc));
    PetscCall(HierarchyCreate(pc->pmat, dm, pmg->numDegrees, pmg->degrees, &pmg->hierarchy));
  } else {
    PetscBool sound = pmg->complete && !pmg->mg->failedreason;

    PetscCall(OnAllRanks(PetscObjectComm((PetscObject)pc), &sound));
    if (sound) PetscCall(HierarchyIsCurrent(&pmg->hierarchy, pc->pmat, &current));
  }
  pmg->complete = PETSC_FALSE;
  untouched     = current && !pmg->lent;
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)pc), &untouched));
  if (!untouched) PetscCall(PrecisionUpdate(&pmg->precision));
  if (!current) PetscCall(HierarchyUpdate(&pmg->hierarchy, pc->pmat));
  if (!pmg->mg) PetscCall(Announce(pc));
  if (!current) PetscCall(Choose(pc));
  const PetscBool fresh = !pmg->mg;

  PetscCall(HierarchySetNullSpaces(&pmg->hierarchy, pc->pmat, pc->mat));
  if (current) PetscCall(MatCeedGenAskForAssembledCopy(pmg->hierarchy.levels[0].mat, PETSC_TRUE, &coarsest));
  else PetscCall(pmg->mg ? SetOperators(pmg) : CreateMG(pc));
  PetscCall(PCMGGetCoarseSolve(pmg->mg, &coarse));
  PetscCall(AlgebraicCycleUnfuse(coarse));
  PetscCall(MultigridUseLanczos(pmg->mg, NULL));
  PetscCall(PCSetUp(pmg->mg));
  if (fresh) PetscCall(CoarseSolverSetSmoothers(pmg->mg, &pmg->choice));
  if (!current) pmg->cycle = (Cycle){pc, pmg->mg};
  PetscCall(MultigridUseLanczos(pmg->mg, &pmg->cycle.definite)); /* GAMG has only now made its levels */
  PetscCall(CoarseSolverGuardPivots(coarse, pmg->hierarchy.levels[0].mat));
  PetscCall(FuseSmoothers(pmg, coarse));
  PetscCall(InheritFailure(pc, pmg->mg));
  pmg->complete = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpDeRham(PC pc, DM dm)
{
  PMG      *pmg = pc->data;
  PetscBool fits, current = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(HierarchyFits(&pmg->hierarchy, pc->pmat, &fits));
  if (!fits || !pmg->deRham.cycle) {
    PetscCall(PCReset_CeedPMG(pc));
    PetscCall(HierarchyCreate(pc->pmat, dm, pmg->numDegrees, pmg->degrees, &pmg->hierarchy));
  } else PetscCall(HierarchyIsCurrent(&pmg->hierarchy, pc->pmat, &current));
  if (current) PetscFunctionReturn(PETSC_SUCCESS);
  pmg->cycle.mg = NULL;
  PetscCall(PCDestroy(&pmg->deRham.cycle));
  PetscCall(HierarchyUpdate(&pmg->hierarchy, pc->pmat));
  PetscCall(DeRhamSolverSetUp(pc, &pmg->hierarchy, &pmg->deRham));
  pmg->cycle = (Cycle){pc, pmg->deRham.cycle, .definite = pmg->deRham.definite};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PassOnDegrees(PC pc, PC inner)
{
  const PMG *pmg = pc->data;

  return PCCeedPMGSetDegrees(inner, pmg->numDegrees, pmg->degrees);
}

static PetscErrorCode PCSetUp_CeedPMG(PC pc)
{
  PMG     *pmg   = pc->data;
  PetscInt count = 0;
  Family   family;
  DM       dm;

  PetscFunctionBegin;
  PetscCall(FindDM(pc, &dm));
  PetscCall(PlexGetFamily(dm, &family));
  if (HasPotentials(family)) PetscFunctionReturn(SetUpDeRham(pc, dm));
  if (dm) PetscCall(DMGetNumFields(dm, &count));
  if (count < 2) PetscFunctionReturn(SetUpLevels(pc, dm));
  if (pmg->hierarchy.count) PetscCall(PCReset_CeedPMG(pc));
  PetscCall(FieldSolverSetUp(pc, dm, PassOnDegrees, &pmg->fields));
  pmg->cycle = (Cycle){pc, pmg->fields.split, .mixed = PETSC_TRUE, .definite = PETSC_TRUE};
  PetscCall(InheritFailure(pc, pmg->fields.split));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only now is the Krylov method known. */
static PetscErrorCode PCPreSolve_CeedPMG(PC pc, KSP ksp, Vec b, Vec x)
{
  FieldSolver *fields = &((PMG *)pc->data)->fields;
  PetscBool    definite, gmres, high = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, &definite, KSPMINRES, KSPSYMMLQ, ""));
  if (fields->split && definite != fields->definite) {
    fields->definite = definite;
    PetscCall(PCSetUp_CeedPMG(pc));
  }
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPGMRES, &gmres));
  if (gmres) PetscCall(CycleHasHighContrast(&((PMG *)pc->data)->cycle, &high));
  if (fields->split || high) PetscCall(RefineOrthogonalization(ksp));
  PetscCall(DeRhamSolverChooseNorm(&((PMG *)pc->data)->deRham, ksp));
  PetscCall(PCPreSolve_Track(pc, ksp, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(PC pc, PetscErrorCode (*apply)(PC, Vec, Vec), Vec x, Vec y)
{
  PMG      *pmg = pc->data;
  PetscBool unusable;

  PetscFunctionBegin;
  PetscCheck(pmg->cycle.mg, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_WRONGSTATE,
             "The set-up of ceedpmg has failed; mend the matrix, or call PCReset()");
  PetscCall(CycleBeginApply(&pmg->cycle, &unusable));
  PetscCheck(!unusable || !pc->erroriffailure, PetscObjectComm((PetscObject)pc), PETSC_ERR_NOT_CONVERGED,
             "One cycle of ceedpmg multiplies an error by %g; use -pc_type ceedassembled", (double)pmg->cycle.gain);
  if (pmg->mg && apply == PCApply) PetscCall(PrecisionApply(&pmg->precision, &pmg->hierarchy, pmg->mg, x, y));
  else PetscCall(apply(pmg->cycle.mg, x, y));
  PetscCall(InheritFailure(pc, pmg->cycle.mg));
  if (unusable) {
    pc->failedreason = PC_SUBPC_ERROR;
    PetscCall(VecFlag(y, PETSC_TRUE));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApply_CeedPMG(PC pc, Vec x, Vec y)
{
  return Apply(pc, PCApply, x, y);
}

static PetscErrorCode PCApplyTranspose_CeedPMG(PC pc, Vec x, Vec y)
{
  return Apply(pc, PCApplyTranspose, x, y);
}

static PetscErrorCode PCView_CeedPMG(PC pc, PetscViewer viewer)
{
  PMG      *pmg = pc->data;
  PetscBool ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (ascii && pmg->fields.split) PetscCall(FieldSolverView(&pmg->fields, viewer));
  if (ascii && pmg->deRham.cycle) PetscCall(DeRhamSolverView(&pmg->hierarchy, &pmg->deRham, viewer));
  if (!ascii || !pmg->mg) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt k = pmg->hierarchy.count - 1; k >= 0; k--) {
    const MultigridLevel *own = &pmg->hierarchy.levels[k];

    PetscCall(PetscViewerASCIIPrintf(
        viewer, "  level %" PetscInt_FMT ": degree %" PetscInt_FMT ", %" PetscInt_FMT " unknowns, %s\n", k, own->degree,
        own->size, k ? "matrix-free" : "assembled"));
  }
  PetscCall(ChoiceView(&pmg->choice, pmg->hierarchy.count > 1, viewer));
  if (pmg->hierarchy.count > 1) PetscCall(PrecisionView(&pmg->precision, viewer));
  PetscUseTypeMethod(pmg->mg, view, viewer);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetFromOptions_CeedPMG(PC pc, PetscOptionItems PetscOptionsObject)
{
  PMG      *pmg   = pc->data;
  PetscInt  count = MAX_LEVELS, degrees[MAX_LEVELS] = {0};
  PetscBool given;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "ceedpmg options");
  PetscCall(PetscOptionsIntArray("-pc_ceedpmg_degrees",
                                 "Degrees of the coarser levels (by default they halve, down to 1)",
                                 "PCCeedPMGSetDegrees", degrees, &count, &given));
  if (given) PetscCall(PCCeedPMGSetDegrees(pc, count, degrees));
  PetscCall(PetscOptionsBool("-pc_ceedpmg_unfused", "Leave Chebyshev's vector operations to PETSc", "PCCEEDPMG",
                             pmg->unfused, &pmg->unfused, NULL));
  PetscCall(PetscOptionsBool3("-pc_ceedpmg_single", "Single precision in the cycle, where it is exact enough",
                              "PCCEEDPMG", pmg->precision.wanted, &pmg->precision.wanted, NULL));
  PetscOptionsHeadEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCDestroy_CeedPMG(PC pc)
{
  PetscFunctionBegin;
  PetscCall(PCReset_CeedPMG(pc));
  PetscCall(PetscFree(pc->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  PCCEEDPMG - "ceedpmg", p-multigrid for a `MATCEEDGEN` with Lagrange, edge or face elements

  Options Database Keys:
+ -pc_type ceedpmg              - selects the type
. -pc_ceedpmg_degrees d1,d2,... - the degrees of the coarser levels; by default they halve, down to 1
. -pc_ceedpmg_unfused           - runs PETSc's own Chebyshev iteration, with the same result in more passes
. -pc_ceedpmg_single <bool>     - false keeps the cycle in double precision; true tries single on small problems too
. -mg_levels_...                - the smoothers, in the place of those that it chooses
. -mg_coarse_...                - the solver of the coarsest level, which is assembled; likewise
- -ceedpmg_fieldsplit_NAME_...  - with several fields, the solver of that one

  Note:
  It builds its levels from the matrix for the preconditioner and its `DM`, and chooses what suits the form, as
  `PCView()` tells. That is symmetric for a symmetric and definite matrix, so `KSPCG` works.

.seealso: `MATCEEDGEN`, `PCCeedPMGSetDegrees()`, `PCCeedPMGGetMG()`, `PCMG`
M*/
PetscErrorCode PCCreate_CeedPMG(PC pc)
{
  PetscFunctionBegin;
  PetscCall(PetscNew((PMG **)&pc->data));
  ((PMG *)pc->data)->precision.wanted = PETSC_BOOL3_UNKNOWN;

  pc->ops->setup          = PCSetUp_CeedPMG;
  pc->ops->apply          = PCApply_CeedPMG;
  pc->ops->applytranspose = PCApplyTranspose_CeedPMG;
  pc->ops->presolve       = PCPreSolve_CeedPMG;
  pc->ops->view           = PCView_CeedPMG;
  pc->ops->setfromoptions = PCSetFromOptions_CeedPMG;
  pc->ops->reset          = PCReset_CeedPMG;
  pc->ops->destroy        = PCDestroy_CeedPMG;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCCeedPMGSetDegrees - Sets the degrees of the coarser levels of a `PCCEEDPMG`

  Logically Collective

  Input Parameters:
+ pc      - the preconditioner; one of another type ignores the call
. count   - the number of degrees; 0 restores the default, which halves the degree, rounding up, down to 1
- degrees - in any order; those that are not below the field's are ignored, and the lowest is the assembled level's

  Options Database Key:
. -pc_ceedpmg_degrees d1,d2,... - the degrees

.seealso: `PCCEEDPMG`
@*/
PetscErrorCode PCCeedPMGSetDegrees(PC pc, PetscInt count, const PetscInt degrees[])
{
  MPI_Comm  comm = PetscObjectComm((PetscObject)pc);
  PMG      *pmg;
  PetscBool match;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(pc, PC_CLASSID, 1);
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCCEEDPMG, &match));
  if (!match) PetscFunctionReturn(PETSC_SUCCESS);
  pmg = pc->data;
  PetscCheck(count >= 0 && count <= MAX_LEVELS, comm, PETSC_ERR_ARG_OUTOFRANGE,
             "There are %" PetscInt_FMT " degrees, and the limit is %d", count, MAX_LEVELS);
  for (PetscInt k = 0; k < count; k++)
    PetscCheck(degrees[k] >= 1, comm, PETSC_ERR_ARG_OUTOFRANGE,
               "A level has degree %" PetscInt_FMT ", and the lowest is 1", degrees[k]);
  PetscCall(PetscArraycmp(degrees, pmg->degrees, count, &match));
  if (match && count == pmg->numDegrees) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(!pmg->mg && !pmg->deRham.cycle && !pmg->fields.split, comm, PETSC_ERR_ARG_WRONGSTATE,
             "The levels are already built; set the degrees before PCSetUp(), or after PCReset()");
  pmg->numDegrees = count;
  PetscCall(PetscArraycpy(pmg->degrees, degrees, count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCCeedPMGGetMG - Gets the `PCMG` inside a `PCCEEDPMG` that has been set up, with its smoothers and transfers

  Not Collective

  Input Parameter:
. pc - the `PCCEEDPMG`

  Output Parameter:
. mg - the `PCMG`, which `pc` owns, and replaces if the mesh or the space changes

  Note:
  From now on, `pc` keeps what it has chosen. It is an error unless the `DM` has one Lagrange field.

.seealso: `PCCEEDPMG`, `PCMGGetSmoother()`, `PCMGGetCoarseSolve()`, `PCMGGetInterpolation()`
@*/
PetscErrorCode PCCeedPMGGetMG(PC pc, PC *mg)
{
  PetscBool match;
  KSP       solver;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(pc, PC_CLASSID, 1);
  PetscAssertPointer(mg, 2);
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCCEEDPMG, &match));
  PetscCheck(match && ((PMG *)pc->data)->mg, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "This PC is no ceedpmg that has been set up on one Lagrange field; call PCSetType(pc, PCCEEDPMG) and "
             "PCSetUp() first");
  *mg                     = ((PMG *)pc->data)->mg;
  ((PMG *)pc->data)->lent = PETSC_TRUE;
  PetscCall(PCMGGetCoarseSolve(*mg, &solver));
  PetscCall(AlgebraicCycleUnfuse(solver));
  PetscCall(CoarseSolverSetDM(&((PMG *)pc->data)->hierarchy, solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}
