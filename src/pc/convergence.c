#include "pc/convergence.h"
#include "mat/noise.h"
#include "sys/sys.h"
#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>

#define SOLVE_KEY "CeedGenKSPSolve_C"

/* A gain of this much leaves two digits of the default tolerance. */
static const PetscReal deceptiveGain = 1e3;

/* From this ratio of diagonal entries, the motion of a stiff part can hide below the default tolerance. */
static const PetscReal deceptiveContrast = 1e5;

/* The iterations after which a solve gets double precision, and advice. */
enum { SLOW = 100, STALLED = 200 };

/* A KSPSolve() that is under way. */
typedef struct ActiveSolve {
  struct ActiveSolve   *outer;
  KSP                   ksp;
  KSPConvergenceTestFn *test;      /* the KSP's own, once ours is in its place */
  Cycle                *cycle;     /* if that is its PC */
  Cycle                *amplified; /* a cycle deeper down that does so */
  PetscBool             advised;
  PetscReal             initial;  /* the true residual of a nonzero guess */
  PetscInt              deadline; /* the iteration by which the true residual must agree; 0 until it has not */
  PetscBool             accepted;
  PetscBool prolonged;         /* a sound cycle has met the tolerance, and only a high contrast keeps the solve going */
  PetscBool worse;             /* at its deadline, its true residual was larger than b and the first one */
  PetscBool rounded, repeated; /* a cycle in it has run in single precision; it has failed with that */
} ActiveSolve;

static ActiveSolve *innermost;

/* For a solve that stalls or fails. */
static PetscErrorCode Advise(const Cycle *cycle)
{
  const PetscObject pc     = (PetscObject)cycle->pc;
  const char       *prefix = pc->prefix ? pc->prefix : "";

  if (cycle->mixed)
    return WarnOnce(PetscObjectComm(pc),
                    "a solve with ceedpmg on several fields converges slowly; -ksp_view shows what it has chosen. Try "
                    "-%sksp_type fgmres -%sksp_gmres_restart 200, a shorter time step, or a direct solver (-%spc_type "
                    "ceedassembled -%sassembled_pc_type lu)",
                    prefix, prefix, prefix, prefix);
  if (cycle->measured && cycle->amplifies)
    return WarnOnce(
        PetscObjectComm(pc),
        "the cycle of ceedpmg amplifies errors, as with strong advection or an indefinite matrix; try GMRES in "
        "place of CG, a finer mesh, -%smg_levels_ksp_type gmres -%smg_coarse_pc_type lu under -ksp_type fgmres, or "
        "-%spc_type ceedassembled",
        prefix, prefix, prefix);
  return WarnOnce(PetscObjectComm(pc),
                  "a solve with ceedpmg converges slowly; -ksp_view shows what it has chosen. Try more "
                  "smoothing (-%smg_levels_ksp_max_it 12), a longer restart under GMRES, a mesh that follows jumps in "
                  "the coefficients, or a direct solver (-%spc_type ceedassembled -%sassembled_pc_type lu)",
                  prefix, prefix, prefix);
}

/* Follows an error through a few cycles: e <- e - B A e. */
static PetscErrorCode Measure(Cycle *cycle)
{
  enum { CYCLES = 4 };
  PetscReal    growth[CYCLES] = {0};
  MatNullSpace null;
  Mat          mat;
  Vec          e, r, z;

  PetscFunctionBegin;
  if (cycle->measured || cycle->mixed) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCGetOperators(cycle->mg, &mat, NULL));
  PetscCall(MatGetNullSpace(cycle->pc->mat, &null));
  PetscCall(MatCreateVecs(mat, &e, &r));
  PetscCall(VecDuplicate(e, &z));
  PetscCall(VecSetNoise(e));
  PetscCall(VecNormalize(e, NULL));
  cycle->gain = 0;
  for (int k = 0; k < CYCLES; k++) {
    PetscCall(MatMult(mat, e, r));
    PetscCall(PCApply(cycle->mg, r, z));
    PetscCall(VecAXPY(e, -1, z));
    if (null) PetscCall(MatNullSpaceRemove(null, e));
    PetscCall(VecNorm(e, NORM_2, &growth[k]));
    if (!(growth[k] > 0) || PetscIsInfReal(growth[k])) break; /* an exact solver, or a failure that PETSc reports */
    PetscCall(VecScale(e, 1 / growth[k]));
    cycle->gain = PetscMax(cycle->gain, growth[k]);
    if (k == 1 && growth[0] * growth[1] < 0.1 && growth[1] < 0.6) break; /* a large gain would show by now */
  }
  /* A sound cycle shrinks the energy; the 2-norm may grow a little, and for a short while */
  cycle->amplifies = cycle->gain > 10 || growth[CYCLES - 2] * growth[CYCLES - 1] > 1.5;
  cycle->measured  = PETSC_TRUE;
  PetscCall(PetscInfo(cycle->mg, "One cycle multiplies an error by up to %g\n", (double)cycle->gain));
  PetscCall(VecDestroy(&e));
  PetscCall(VecDestroy(&r));
  PetscCall(VecDestroy(&z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetTrueResidual(KSP ksp, Vec x, PetscReal *norm)
{
  Mat mat;
  Vec r;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(ksp, &mat, NULL));
  PetscCall(VecDuplicate(ksp->vec_rhs, &r));
  PetscCall(KSP_MatMult(ksp, mat, x, r));
  PetscCall(VecAXPY(r, -1, ksp->vec_rhs));
  PetscCall(VecNorm(r, NORM_2, norm));
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The residual that rounding x would leave. */
static PetscErrorCode GetRoundOff(KSP ksp, Vec x, PetscReal *norm)
{
  Mat mat;
  Vec error, r;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(ksp, &mat, NULL));
  PetscCall(VecDuplicate(x, &error));
  PetscCall(VecDuplicate(ksp->vec_rhs, &r));
  PetscCall(VecSetNoise(error));
  PetscCall(VecPointwiseMult(error, error, x));
  PetscCall(KSP_MatMult(ksp, mat, error, r));
  PetscCall(VecNorm(r, NORM_2, norm));
  *norm *= PETSC_MACHINE_EPSILON;
  PetscCall(VecDestroy(&error));
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With a sound cycle B b is about the solution, so the norm that the tolerance refers to is about the solution's. */
static PetscErrorCode IsInflated(KSP ksp, Vec x, PetscBool *inflated)
{
  PetscReal   size = ksp->rnorm0;
  PetscScalar energy;

  PetscFunctionBegin;
  if (ksp->normtype == KSP_NORM_PRECONDITIONED) PetscCall(VecNorm(x, NORM_2, &size));
  if (ksp->normtype == KSP_NORM_NATURAL) {
    PetscCall(VecDot(x, ksp->vec_rhs, &energy));
    size = PetscSqrtReal(PetscAbsScalar(energy));
  }
  *inflated = !(ksp->rnorm0 <= 10 * size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleHasHighContrast(Cycle *cycle, PetscBool *high)
{
  PetscReal least, most;
  Vec       diagonal;

  PetscFunctionBegin;
  if (!cycle->contrast && cycle->mg && cycle->definite && !cycle->mixed) {
    PetscCall(MatCreateVecs(cycle->mg->pmat, NULL, &diagonal));
    PetscCall(MatGetDiagonal(cycle->mg->pmat, diagonal));
    PetscCall(VecAbs(diagonal));
    PetscCall(VecMin(diagonal, NULL, &least));
    PetscCall(VecMax(diagonal, NULL, &most));
    PetscCall(VecDestroy(&diagonal));
    cycle->contrast = least > 0 ? most / least : INFINITY;
  }
  *high = cycle->contrast > deceptiveContrast;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WarnOfContrast(KSP ksp)
{
  const char *prefix = ((PetscObject)ksp)->prefix ?: "";

  return WarnOnce(PetscObjectComm((PetscObject)ksp),
                  "a solve with ceedpmg has met its tolerance, but its true residual stays large, so at this high "
                  "contrast its error may be too. Try CG with a lower tolerance, a mesh that follows jumps in the "
                  "coefficients, or a direct solver (-%spc_type ceedassembled -%sassembled_pc_type lu)",
                  prefix, prefix);
}

/* A sound cycle hardly sees how a stiff part moves if the coarse levels do not follow its outline. The preconditioned
   norm then falls long before the error does. Since the true residual may also stay large beside a small error, it only
   prolongs the solve, unless it has grown. An inner solve need not be accurate, so it never fails for this. */
static PetscErrorCode VerifyStiffParts(ActiveSolve *solve, Vec x, PetscReal allowed, PetscBool last)
{
  KSP       ksp = solve->ksp;
  PetscReal residual, size, roundOff;
  PetscBool high;

  PetscFunctionBegin;
  PetscCall(CycleHasHighContrast(solve->cycle, &high));
  if (!high) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetTrueResidual(ksp, x, &residual));
  PetscCall(VecNorm(ksp->vec_rhs, NORM_2, &size));
  if (residual <= PetscMax(allowed * PetscMax(size, solve->initial), ksp->abstol)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetRoundOff(ksp, x, &roundOff));
  if (residual <= 100 * roundOff) PetscFunctionReturn(PETSC_SUCCESS);
  if (last && !solve->outer && residual > PetscMax(size, solve->initial)) solve->worse = PETSC_TRUE;
  if (last && !solve->worse) PetscFunctionReturn(WarnOfContrast(ksp));
  solve->accepted          = PETSC_FALSE;
  solve->prolonged         = PETSC_TRUE;
  ksp->errorifnotconverged = PETSC_FALSE; /* until the solve ends */
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether x has converged, as the KSP claims with this norm; the cheapest evidence comes first. A large true residual
   alone proves nothing: fine meshes and high contrasts leave one beside a small error. If no more iterations can
   follow, half of the digits will do, since the gain also multiplies the rounding errors. */
static PetscErrorCode Verify(ActiveSolve *solve, Vec x, PetscReal norm, PetscBool last)
{
  KSP             ksp     = solve->ksp;
  const PetscReal claimed = PetscMax(ksp->rtol, norm < ksp->rnorm0 ? norm / ksp->rnorm0 : 1);
  const PetscReal allowed = PetscMin(last ? 1 : 100 * claimed, PetscSqrtReal(claimed));
  PetscReal       residual, reference;
  PetscBool       inflated = PETSC_TRUE;

  PetscFunctionBegin;
  solve->accepted = PETSC_TRUE;
  if (!solve->amplified && solve->cycle->definite && !solve->cycle->mixed) PetscCall(IsInflated(ksp, x, &inflated));
  if (!inflated || solve->prolonged) PetscFunctionReturn(VerifyStiffParts(solve, x, PetscSqrtReal(claimed), last));
  PetscCall(GetTrueResidual(ksp, x, &residual));
  PetscCall(VecNorm(ksp->vec_rhs, NORM_2, &reference));
  if (residual <= PetscMax(allowed * PetscMax(reference, solve->initial), ksp->abstol))
    PetscFunctionReturn(PETSC_SUCCESS);
  if (solve->cycle && solve->cycle->mixed) {
    PetscCall(GetRoundOff(ksp, x, &reference));
    solve->accepted = residual <= 100 * reference;
    PetscFunctionReturn(last && !solve->accepted ? Advise(solve->amplified ?: solve->cycle) : PETSC_SUCCESS);
  }
  if (!solve->amplified) PetscCall(Measure(solve->cycle));
  solve->accepted = !solve->amplified && !solve->cycle->amplifies;
  if (!solve->accepted) PetscCall(Advise(solve->amplified ?: solve->cycle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool MetTolerance(KSPConvergedReason reason)
{
  return reason == KSP_CONVERGED_RTOL || reason == KSP_CONVERGED_ATOL || reason == KSP_CONVERGED_HAPPY_BREAKDOWN;
}

/* After a false claim the iteration goes on for a while, since it often does reach the solution. */
static PetscErrorCode KSPConverged_Verified(KSP ksp, PetscInt n, PetscReal norm, KSPConvergedReason *reason, void *ctx)
{
  ActiveSolve *solve = innermost;
  Vec          x;

  PetscFunctionBegin;
  while (solve->ksp != ksp) solve = solve->outer;
  if (!n) ksp->rnorm0 = norm; /* a test of the user's may not set it */
  if (!n && !ksp->guess_zero) PetscCall(GetTrueResidual(ksp, ksp->vec_sol, &solve->initial));
  PetscCall(solve->test(ksp, n, norm, reason, ctx));
  if (solve->prolonged && n >= solve->deadline && !*reason) *reason = KSP_CONVERGED_RTOL;
  if (!MetTolerance(*reason)) PetscFunctionReturn(PETSC_SUCCESS);
  solve->accepted = !solve->amplified && solve->cycle->definite && ksp->normtype == KSP_NORM_UNPRECONDITIONED;
  if (solve->accepted) PetscFunctionReturn(PETSC_SUCCESS);
  const KSPConvergedReason claim = *reason;
  const PetscBool          late  = solve->deadline && n >= solve->deadline;
  const PetscBool          spent = n >= ksp->max_it || norm <= PETSC_MACHINE_EPSILON * ksp->rnorm0;

  PetscCall(VecDuplicate(ksp->vec_sol, &x));
  ksp->reason = KSP_CONVERGED_ITERATING; /* or PETSc would take the solution for built */
  PetscCall(KSPBuildSolution(ksp, x, NULL));
  PetscCall(Verify(solve, x, norm, spent || late));
  PetscCall(VecDestroy(&x));
  if (!solve->deadline || (late && solve->worse)) solve->deadline = 2 * n + 60;
  if (solve->accepted) *reason = claim;
  else if (solve->worse && n >= ksp->max_it) *reason = KSP_DIVERGED_ITS;
  else if (spent || (late && !solve->worse)) *reason = KSP_DIVERGED_BREAKDOWN;
  else *reason = KSP_CONVERGED_ITERATING;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Returns whether the KSP tests for convergence at all. */
static PetscBool ReplaceTest(ActiveSolve *solve)
{
  KSP ksp = solve->ksp;

  if (ksp->normtype == KSP_NORM_NONE || ksp->converged == KSPConvergedSkip) return PETSC_FALSE;
  if (solve->test) return PETSC_TRUE;
  if (ksp->normtype == KSP_NORM_UNPRECONDITIONED) solve->initial = ksp->rnorm; /* its first test is over */
  solve->test    = ksp->converged;
  ksp->converged = KSPConverged_Verified;
  return PETSC_TRUE;
}

/* A cycle that amplifies can deceive each solve around it; *any says whether one of them now verifies. */
static PetscErrorCode AlertSolves(ActiveSolve *solve, Cycle *cycle, PetscBool *any)
{
  MPI_Comm comm = PetscObjectComm((PetscObject)cycle->pc);

  PetscFunctionBegin;
  for (*any = PETSC_FALSE; solve; solve = solve->outer)
    if (PetscObjectComm((PetscObject)solve->ksp) == comm && ReplaceTest(solve))
      solve->amplified = cycle, *any = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Conclude(ActiveSolve *solve)
{
  KSP                      ksp   = solve->ksp;
  Cycle                   *cycle = solve->cycle;
  const KSPConvergedReason given = ksp->reason;
  PetscBool                exhausted, unused;

  PetscFunctionBegin;
  if (solve->prolonged && (ksp->reason == KSP_DIVERGED_ITS || ksp->reason == KSP_DIVERGED_BREAKDOWN ||
                           ksp->reason == KSP_DIVERGED_INDEFINITE_PC || ksp->reason == KSP_DIVERGED_INDEFINITE_MAT))
    ksp->reason = KSP_CONVERGED_RTOL;
  if (MetTolerance(ksp->reason) && !solve->accepted) { /* some methods end on a zero without asking the test */
    PetscCall(Verify(solve, ksp->vec_sol, ksp->rnorm, PETSC_TRUE));
    if (!solve->accepted) ksp->reason = given < 0 ? given : KSP_DIVERGED_BREAKDOWN;
    if (!solve->accepted && solve->worse) PetscFunctionReturn(WarnOfContrast(ksp));
  }
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPGCR, &exhausted)); /* which calls that convergence */
  exhausted =
      ksp->reason == KSP_DIVERGED_ITS || (exhausted && ksp->reason == KSP_CONVERGED_ITS && ksp->rnorm > ksp->ttol);
  /* An inner solver may be meant to run out of iterations */
  if (cycle && (exhausted ? !cycle->definite : ksp->reason < 0)) PetscCall(Measure(cycle));
  cycle = solve->amplified ?: cycle;
  if (!cycle || !cycle->amplifies || !(exhausted || ksp->reason < 0)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Advise(cycle));
  if (!exhausted) PetscFunctionReturn(PETSC_SUCCESS);
  ksp->reason = KSP_DIVERGED_ITS;
  PetscCall(AlertSolves(solve->outer, cycle, &unused));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From zero, since the first attempt has spoilt the guess. */
static PetscErrorCode RepeatWithoutRounding(ActiveSolve *solve, PetscErrorCode (*own)(KSP))
{
  KSP             ksp  = solve->ksp;
  const PetscBool zero = ksp->guess_zero;
  PetscErrorCode  status;

  PetscFunctionBegin;
  PetscCall(PetscInfo(ksp, "The solve has failed in single precision, and is repeated in double\n"));
  PetscCall(VecZeroEntries(ksp->vec_sol));
  solve->repeated = PETSC_TRUE;
  solve->deadline = 0, solve->initial = 0;
  ksp->reason = KSP_CONVERGED_ITERATING, ksp->its = 0, ksp->guess_zero = PETSC_TRUE;
  status          = own(ksp);
  ksp->guess_zero = zero;
  PetscFunctionReturn(status);
}

static PetscErrorCode KSPSolve_Tracked(KSP ksp)
{
  ActiveSolve     solve        = {innermost, ksp};
  const PetscBool mustConverge = ksp->errorifnotconverged;
  PetscErrorCode (*own)(KSP), status;

  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)ksp, SOLVE_KEY, &own));
  ksp->ops->solve = own;
  innermost       = &solve;
  status          = own(ksp);
  if (!status && solve.rounded && !solve.prolonged && ksp->reason < 0 && ksp->reason != KSP_DIVERGED_ITS)
    status = RepeatWithoutRounding(&solve, own);
  innermost = solve.outer;
  if (solve.test) ksp->converged = solve.test;
  if (solve.test && !status) status = Conclude(&solve);
  ksp->errorifnotconverged = mustConverge;
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCPreSolve_Track(PETSC_UNUSED PC pc, KSP ksp, PETSC_UNUSED Vec b, PETSC_UNUSED Vec x)
{
  PetscFunctionBegin;
  WrapMethod(ksp, SOLVE_KEY, ksp->ops->solve, KSPSolve_Tracked);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleBeginApply(Cycle *cycle, PetscBool *unusable)
{
  PetscBool verified = PETSC_FALSE;

  PetscFunctionBegin;
  *unusable = PETSC_FALSE;
  for (ActiveSolve *solve = innermost; solve; solve = solve->outer) {
    if (solve->advised || solve->ksp->its < STALLED || solve->ksp->normtype == KSP_NORM_NONE) continue;
    solve->advised = PETSC_TRUE;
    if (!cycle->definite) PetscCall(Measure(cycle));
    PetscCall(Advise(solve->amplified ?: cycle));
  }
  if (innermost && innermost->ksp->pc == cycle->pc && ReplaceTest(innermost)) innermost->cycle = cycle;
  if (cycle->definite || (innermost && innermost->cycle == cycle)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Measure(cycle));
  if (cycle->amplifies) PetscCall(AlertSolves(innermost, cycle, &verified));
  *unusable = !verified && cycle->gain > deceptiveGain;
  if (*unusable) PetscCall(Advise(cycle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A KSP without a test of convergence is a part of the preconditioner of the next one. */
static ActiveSolve *FindTestingSolve(void)
{
  ActiveSolve *solve = innermost;

  while (solve && solve->ksp->normtype == KSP_NORM_NONE) solve = solve->outer;
  return solve;
}

/* On other ranks than the PC's, they might not all know that it is to be repeated. */
PetscErrorCode SolveGetRounding(PC pc, Rounding *rounding)
{
  const ActiveSolve *solve     = FindTestingSolve();
  PetscBool          tolerates = PETSC_FALSE;

  PetscFunctionBegin;
  if (solve && PetscObjectComm((PetscObject)solve->ksp) == PetscObjectComm((PetscObject)pc))
    PetscCall(PetscObjectTypeCompareAny((PetscObject)solve->ksp, &tolerates, KSPCG, KSPFCG, KSPFGMRES, KSPGCR, ""));
  *rounding = !tolerates                                   ? ROUNDING_DECEIVES
              : solve->repeated || solve->ksp->its >= SLOW ? ROUNDING_HARMS
                                                           : ROUNDING_TOLERATED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void SolveNoteRounding(void)
{
  FindTestingSolve()->rounded = PETSC_TRUE;
}
