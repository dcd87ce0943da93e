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

/* The corrections join the solution two at a time. */
static PetscErrorCode IterateOnBlocks(KSP ksp, Mat mat, InverseBlocks inverse)
{
  Recurrence factors = ChebyshevFirstStep(ksp);
  PetscBool  fresh   = ksp->guess_zero;
  Vec        d = ksp->work[0], r = ksp->work[1];

  PetscFunctionBegin;
  if (!fresh) PetscCall(MatResidual(mat, ksp->vec_rhs, ksp->vec_sol, r));
  for (PetscInt k = 0; k < ksp->max_it; k++, factors = ChebyshevNextStep(factors)) {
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
  Recurrence factors = ChebyshevFirstStep(ksp);
  PetscReal  scale   = factors.gain;
  Vec        d = ksp->work[0], r = ksp->work[1], x = ksp->vec_sol;

  PetscFunctionBegin;
  PetscCall(ksp->guess_zero ? VecCopy(ksp->vec_rhs, r) : MatResidual(mat, ksp->vec_rhs, x, r));
  PetscCall(MatMult(inverse, r, d));
  PetscCall(VecAXPBY(x, scale, !ksp->guess_zero, d));
  for (PetscInt k = 1; k < ksp->max_it; k++) {
    PetscCall(MatCeedGenMultAdd(mat, -scale, d, r));
    factors = ChebyshevNextStep(factors);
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
  FusedSmoother parts;
  Fused         fused;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)ksp, FUSED_KEY, &fused));
  PetscCall(SmootherGetFused(ksp, &parts));
  if (!parts.mat || ksp->transpose_solve) PetscFunctionReturn(fused->solve(ksp));
  PetscCall(parts.schwarz ? IterateOnCells(ksp, parts.mat, parts.schwarz)
                          : IterateOnBlocks(ksp, parts.mat, parts.inverse));
  ksp->its    = ksp->max_it;
  ksp->reason = KSP_CONVERGED_ITS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SmootherGetFused(KSP ksp, FusedSmoother *parts)
{
  const OperatorSum *sum;
  MatNullSpace       null;
  PetscBool          plain;
  Fused              fused;
  Mat                mat;

  PetscFunctionBegin;
  *parts = (FusedSmoother){0};
  if (ksp->ops->solve != KSPSolve_Fused) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SharedQuery((PetscObject)ksp, FUSED_KEY, &fused));
  PetscCall(PCGetOperators(ksp->pc, &mat, NULL));
  PetscCall(MatCeedGenGetSum(mat, &sum));
  PetscCall(MatGetNullSpace(mat, &null));
  PetscCall(ChebyshevIsPlain(ksp, &plain));
  if (!IsCurrent(fused, ksp->pc) || !sum || null || !plain) PetscFunctionReturn(PETSC_SUCCESS);
  *parts = (FusedSmoother){mat, fused->inverse};
  PetscCall(PCCeedSchwarzGetMat(ksp->pc, &parts->schwarz));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FusedClear(void *object)
{
  return Release(&((Fused)object)->inverse);
}

static PetscErrorCode GetInverse(KSP ksp, InverseBlocks *inverse)
{
  PetscBool jacobi;
  Vec       factors;
  Mat       mat;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp->pc, PCPBJACOBI, &jacobi));
  if (jacobi) PetscCall(SharedQuery((PetscObject)ksp->pc, INVERSE_KEY, inverse));
  if (jacobi) Retain(*inverse);
  PetscCall(ChebyshevCreateJacobiFactors(ksp, &factors));
  if (!factors) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCGetOperators(ksp->pc, &mat, NULL));
  PetscCall(MatCeedGenWrapInverse(mat, factors, inverse));
  PetscCall(VecDestroy(&factors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SmootherFuse(KSP ksp)
{
  InverseBlocks inverse = NULL;
  PetscBool     plain;
  Fused         fused;
  Mat           schwarz;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)ksp, FUSED_KEY, &fused));
  if (fused && ksp->ops->solve == KSPSolve_Fused) ksp->ops->solve = fused->solve;
  PetscCall(SharedAttach((PetscObject)ksp, FUSED_KEY, NULL));
  PetscCall(ChebyshevIsPlain(ksp, &plain));
  if (!plain) PetscFunctionReturn(PETSC_SUCCESS);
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
  const PetscReal low = (smoothing.narrow ? 0.15 : 0.1) * PetscPowReal(3.0 / (PetscReal)smoothing.steps, 1.15);
  PetscInt        size;
  PC              pc;

  PetscFunctionBegin;
  PetscCall(KSPSetType(smoother, smoothers[smoothing.kind].ksp));
  PetscCall(KSPSetTolerances(smoother, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, smoothing.steps));
  if (smoothing.steps > 3 || smoothing.narrow) PetscCall(KSPChebyshevEstEigSet(smoother, 0, low, 0, 1.2 - low));
  if (!mat) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetBlockSize(mat, &size));
  PetscCall(KSPGetPC(smoother, &pc));
  PetscCall(PCSetType(pc, smoothers[smoothing.kind].pc ?: size > 1 ? PCPBJACOBI : PCJACOBI));
  PetscCall(PCJacobiSetFixDiagonal(pc, PETSC_FALSE)); /* which would scan it on the host */
  PetscFunctionReturn(PETSC_SUCCESS);
}
