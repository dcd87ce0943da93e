#include "pc/smoother.h"
#include "mat/blocks.h"
#include "mat/methods.h"
#include "mat/shell.h"
#include "pc/chebyshev.h"
#include <petsc/private/pcimpl.h>

#define FUSED_KEY "CeedGenFused"

typedef struct {
  Shared        shared;
  InverseBlocks inverse;
  PetscObjectId pc; /* whose factors those are, while it has this type */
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

/* Step k makes a correction d_k = a d_(k-1) + b B r_k, and the next residual is r_k - A d_k. The corrections join the
   solution two at a time. */
static PetscErrorCode Iterate(KSP ksp, Mat mat, InverseBlocks inverse)
{
  const PetscReal low = EndOfInterval(ksp->data, 0), high = EndOfInterval(ksp->data, 1);
  const PetscReal centre = (high + low) / 2, half = (high - low) / 2;
  PetscReal       ratio = half / centre;
  PetscBool       fresh = ksp->guess_zero;
  Vec             d = ksp->work[0], r = ksp->work[1];

  PetscFunctionBegin;
  if (!fresh) PetscCall(MatResidual(mat, ksp->vec_rhs, ksp->vec_sol, r));
  for (PetscInt k = 0; k < ksp->max_it; k++) {
    const PetscBool last = k == ksp->max_it - 1;
    const PetscReal next = half / (2 * centre - half * ratio);
    Relaxation      step = {.r = r, .d = d, .gain = 1 / centre, .keep = !last};

    if (k) {
      PetscCall(MatCeedGenMultAdd(mat, -1, d, r));
      step.decay = ratio * next;
      step.gain  = 2 / (2 * centre - half * ratio);
      step.hasD  = PETSC_TRUE;
      ratio      = next;
    } else if (fresh) step.r = ksp->vec_rhs, step.copy = last ? NULL : r;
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

static PetscBool IsCurrent(Fused fused, PC pc)
{
  return ((PetscObject)pc)->id == fused->pc && pc->ops->apply == fused->apply && pc->setupcalled;
}

static PetscErrorCode KSPSolve_Fused(KSP ksp)
{
  const OperatorSum *sum;
  MatNullSpace       null;
  Fused              fused;
  Mat                mat;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)ksp, FUSED_KEY, &fused));
  PetscCall(PCGetOperators(ksp->pc, &mat, NULL));
  PetscCall(MatCeedGenGetSum(mat, &sum));
  PetscCall(MatGetNullSpace(mat, &null));
  if (!IsCurrent(fused, ksp->pc) || !sum || null || ksp->normtype != KSP_NORM_NONE || ksp->transpose_solve ||
      ksp->max_it < 1 || ksp->err_hist)
    PetscFunctionReturn(fused->solve(ksp));
  PetscCall(Iterate(ksp, mat, fused->inverse));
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

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)ksp, FUSED_KEY, &fused));
  if (fused && ksp->ops->solve == KSPSolve_Fused) ksp->ops->solve = fused->solve;
  PetscCall(SharedAttach((PetscObject)ksp, FUSED_KEY, NULL));
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPCHEBYSHEV, &chebyshev));
  if (!chebyshev || !layoutIsKnown || ksp->nwork < 2 || ksp->reason < 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSPChebyshevGetKind(ksp, &kind));
  if (kind == KSP_CHEBYSHEV_FIRST) PetscCall(GetInverse(ksp, &inverse));
  if (!inverse) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SharedNewOn(ksp, FUSED_KEY, FusedClear, &fused));
  fused->inverse  = inverse;
  fused->pc       = ((PetscObject)ksp->pc)->id;
  fused->apply    = ksp->pc->ops->apply;
  fused->solve    = ksp->ops->solve;
  ksp->ops->solve = KSPSolve_Fused;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Chebyshev's polynomial is small from a tenth of the largest eigenvalue to a little above it. */
PetscErrorCode SmootherSetDefaults(KSP smoother, Mat mat)
{
  PetscInt size;
  PC       pc;

  PetscFunctionBegin;
  PetscCall(MatGetBlockSize(mat, &size));
  PetscCall(KSPSetTolerances(smoother, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, 3));
  PetscCall(KSPGetPC(smoother, &pc));
  PetscCall(PCSetType(pc, size > 1 ? PCPBJACOBI : PCJACOBI));
  if (size == 1) PetscCall(PCJacobiSetFixDiagonal(pc, PETSC_FALSE)); /* which would scan it on the host */
  PetscFunctionReturn(PETSC_SUCCESS);
}
