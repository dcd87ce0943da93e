#include "pc/smoother.h"
#include "mat/blocks.h"
#include "mat/methods.h"
#include "mat/shell.h"
#include "pc/chebyshev.h"
#include "pc/schwarz.h"
#include <petsc/private/pcimpl.h>

#define FUSED_KEY "CeedGenFused"

typedef struct {
  Shared        shared;
  InverseBlocks inverse; /* NULL for Schwarz */
  PetscObjectId pc;      /* whose factors those are, while it has this type */
  PetscErrorCode (*apply)(PC, Vec, Vec);
  PetscErrorCode (*solve)(KSP); /* PETSc's */
} * Fused;

static const PetscBool layoutIsKnown = CHEBYSHEV_LAYOUT_IS_KNOWN;

/* The lower end (0) or the upper one (1). */
static PetscReal EndOfInterval(const Chebyshev *c, int end)
{
  const PetscReal *estimate = c->computed[end] != 0 ? c->computed : c->provided;

  if (c->given[end] != 0) return c->given[end];
  return estimate[end] != 0 ? c->transform[2 * end] * estimate[0] + c->transform[2 * end + 1] * estimate[1] : 0;
}

/* Step k makes a correction d_k = decay d_(k-1) + gain B r_k, and the next residual is r_k - A d_k. */
typedef struct {
  PetscReal centre, half, ratio, decay, gain;
} Recurrence;

static Recurrence FirstStep(const Chebyshev *c)
{
  const PetscReal low = EndOfInterval(c, 0), high = EndOfInterval(c, 1);

  return (Recurrence){(high + low) / 2, (high - low) / 2, (high - low) / (high + low), 0, 2 / (high + low)};
}

static Recurrence NextStep(Recurrence step)
{
  const PetscReal gain = 2 / (2 * step.centre - step.half * step.ratio), ratio = step.half * gain / 2;

  return (Recurrence){step.centre, step.half, ratio, step.ratio * ratio, gain};
}

/* The corrections join the solution two at a time. */
static PetscErrorCode IterateOnBlocks(KSP ksp, Mat mat, InverseBlocks inverse)
{
  Recurrence factors = FirstStep(ksp->data);
  PetscBool  fresh   = ksp->guess_zero;
  Vec        d = ksp->work[0], r = ksp->work[1];

  PetscFunctionBegin;
  if (!fresh) PetscCall(MatResidual(mat, ksp->vec_rhs, ksp->vec_sol, r));
  for (PetscInt k = 0; k < ksp->max_it; k++, factors = NextStep(factors)) {
    const PetscBool last = k == ksp->max_it - 1;
    Relaxation      step = {.r = r, .d = d, .gain = factors.gain, .decay = factors.decay, .hasD = k > 0, .keep = !last};

    if (k) PetscCall(MatCeedGenMultAdd(mat, -1, d, r));
    else if (fresh) step.r = ksp->vec_rhs, step.copy = last ? NULL : r;
    if (k % 2 || last) {
      step.x       = ksp->vec_sol;
      step.addsOld = k % 2;
      step.hasX    = !fresh;
      fresh        = PETSC_FALSE;
    }
    PetscCall(InverseBlocksRelax(inverse, &step));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Here B is a shell, whose kernels add to a Vec. So the correction is kept as scale d, and decays through that scale.
 */
static PetscErrorCode IterateOnCells(KSP ksp, Mat mat, Mat inverse)
{
  Recurrence factors = FirstStep(ksp->data);
  PetscReal  scale   = factors.gain;
  Vec        d = ksp->work[0], r = ksp->work[1], x = ksp->vec_sol;

  PetscFunctionBegin;
  PetscCall(ksp->guess_zero ? VecCopy(ksp->vec_rhs, r) : MatResidual(mat, ksp->vec_rhs, x, r));
  PetscCall(MatMult(inverse, r, d));
  PetscCall(VecAXPBY(x, scale, !ksp->guess_zero, d));
  for (PetscInt k = 1; k < ksp->max_it; k++) {
    PetscCall(MatCeedGenMultAdd(mat, -scale, d, r));
    factors = NextStep(factors);
    scale *= factors.decay;
    if (PetscAbsReal(scale / factors.gain) < 1e-30) {
      PetscCall(VecScale(d, scale / factors.gain));
      scale = factors.gain;
    }
    PetscCall(MatCeedGenMultAdd(inverse, factors.gain / scale, r, d));
    PetscCall(VecAXPY(x, scale, d));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsCurrent(Fused fused, PC pc)
{
  return ((PetscObject)pc)->id == fused->pc && pc->ops->apply == fused->apply && pc->setupcalled;
}

static PetscErrorCode KSPSolve_Fused(KSP ksp)
{
  const OperatorSum *sum;
  MatNullSpace       null;
  Fused              fused;
  Mat                mat, schwarz;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)ksp, FUSED_KEY, &fused));
  PetscCall(PCGetOperators(ksp->pc, &mat, NULL));
  PetscCall(MatCeedGenGetSum(mat, &sum));
  PetscCall(MatGetNullSpace(mat, &null));
  if (!IsCurrent(fused, ksp->pc) || !sum || null || ksp->normtype != KSP_NORM_NONE || ksp->transpose_solve ||
      ksp->max_it < 1 || ksp->err_hist)
    PetscFunctionReturn(fused->solve(ksp));
  PetscCall(PCCeedSchwarzGetMat(ksp->pc, &schwarz));
  PetscCall(schwarz ? IterateOnCells(ksp, mat, schwarz) : IterateOnBlocks(ksp, mat, fused->inverse));
  ksp->its    = ksp->max_it;
  ksp->reason = KSP_CONVERGED_ITS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FusedClear(void *object)
{
  return Release(&((Fused)object)->inverse);
}

/* Jacobi's factors, of whatever kind, are what it makes of ones. */
static PetscErrorCode GetInverse(KSP ksp, InverseBlocks *inverse)
{
  PetscBool jacobi;
  Vec       factors;
  Mat       mat;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp->pc, PCPBJACOBI, &jacobi));
  if (jacobi) PetscCall(SharedQuery((PetscObject)ksp->pc, INVERSE_KEY, inverse));
  if (jacobi) Retain(*inverse);
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp->pc, PCJACOBI, &jacobi));
  if (!jacobi) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCGetOperators(ksp->pc, &mat, NULL));
  PetscCall(VecDuplicate(ksp->work[0], &factors));
  PetscCall(VecSet(ksp->work[0], 1));
  PetscCall(PCApply(ksp->pc, ksp->work[0], factors));
  PetscCall(MatCeedGenWrapInverse(mat, factors, inverse));
  PetscCall(VecDestroy(&factors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SmootherFuse(KSP ksp)
{
  KSPChebyshevKind kind;
  InverseBlocks    inverse = NULL;
  PetscBool        chebyshev;
  Fused            fused;
  Mat              schwarz;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)ksp, FUSED_KEY, &fused));
  if (fused && ksp->ops->solve == KSPSolve_Fused) ksp->ops->solve = fused->solve;
  PetscCall(SharedAttach((PetscObject)ksp, FUSED_KEY, NULL));
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPCHEBYSHEV, &chebyshev));
  if (!chebyshev || !layoutIsKnown || ksp->nwork < 2 || ksp->reason < 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSPChebyshevGetKind(ksp, &kind));
  if (kind != KSP_CHEBYSHEV_FIRST) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetInverse(ksp, &inverse));
  PetscCall(PCCeedSchwarzGetMat(ksp->pc, &schwarz));
  if (!inverse && !schwarz) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SharedNewOn(ksp, FUSED_KEY, FusedClear, &fused));
  fused->inverse  = inverse;
  fused->pc       = ((PetscObject)ksp->pc)->id;
  fused->apply    = ksp->pc->ops->apply;
  fused->solve    = ksp->ops->solve;
  ksp->ops->solve = KSPSolve_Fused;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without a PC of its own, a smoother has Jacobi, by point blocks for a vector. */
static const struct {
  const char *name;
  KSPType     ksp;
  PCType      pc;
} smoothers[] = {
    [SMOOTHER_JACOBI]     = {"Chebyshev over Jacobi", KSPCHEBYSHEV},
    [SMOOTHER_SCHWARZ]    = {"Chebyshev over Schwarz on the cells", KSPCHEBYSHEV, PCCEEDSCHWARZ},
    [SMOOTHER_POLYNOMIAL] = {"a fitted polynomial over Jacobi", KSPCEEDPOLYNOMIAL},
};

const char *SmootherGetName(SmootherKind kind)
{
  return smoothers[kind].name;
}

/* PCMG's own interval, from a tenth of the largest eigenvalue to 1.1 times it, suits three steps. More steps reach
   lower. The sum of the ends stays, since modes above it would grow. */
PetscErrorCode SmootherSetDefaults(KSP smoother, Mat mat, Smoothing smoothing)
{
  const PetscReal low = 0.1 * PetscPowReal(3.0 / (PetscReal)smoothing.steps, 1.15);
  PetscInt        size;
  PC              pc;

  PetscFunctionBegin;
  PetscCall(KSPSetType(smoother, smoothers[smoothing.kind].ksp));
  PetscCall(KSPSetTolerances(smoother, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, smoothing.steps));
  if (smoothing.steps > 3) PetscCall(KSPChebyshevEstEigSet(smoother, 0, low, 0, 1.2 - low));
  if (!mat) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetBlockSize(mat, &size));
  PetscCall(KSPGetPC(smoother, &pc));
  PetscCall(PCSetType(pc, smoothers[smoothing.kind].pc ?: size > 1 ? PCPBJACOBI : PCJACOBI));
  PetscCall(PCJacobiSetFixDiagonal(pc, PETSC_FALSE)); /* which would scan it on the host */
  PetscFunctionReturn(PETSC_SUCCESS);
}
