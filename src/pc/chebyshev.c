#include "pc/chebyshev.h"

/* The lower end (0) or the upper one (1). */
static PetscReal EndOfInterval(const Chebyshev *c, int end)
{
  const PetscReal *estimate = c->computed[end] != 0 ? c->computed : c->provided;

  if (c->given[end] != 0) return c->given[end];
  return estimate[end] != 0 ? c->transform[2 * end] * estimate[0] + c->transform[2 * end + 1] * estimate[1] : 0;
}

Recurrence ChebyshevFirstStep(KSP ksp)
{
  const PetscReal low = EndOfInterval(ksp->data, 0), high = EndOfInterval(ksp->data, 1);

  return (Recurrence){(high + low) / 2, (high - low) / 2, (high - low) / (high + low), 0, 2 / (high + low)};
}

Recurrence ChebyshevNextStep(Recurrence step)
{
  const PetscReal gain = 2 / (2 * step.centre - step.half * step.ratio), ratio = step.half * gain / 2;

  return (Recurrence){step.centre, step.half, ratio, step.ratio * ratio, gain};
}

PetscErrorCode ChebyshevIsPlain(KSP ksp, PetscBool *plain)
{
  KSPChebyshevKind kind;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPCHEBYSHEV, plain));
  if (*plain) PetscCall(KSPChebyshevGetKind(ksp, &kind));
  *plain = *plain && CHEBYSHEV_LAYOUT_IS_KNOWN && kind == KSP_CHEBYSHEV_FIRST && ksp->nwork >= 2 && ksp->reason >= 0 &&
           ksp->normtype == KSP_NORM_NONE && ksp->max_it > 0 && !ksp->err_hist;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* They are what it makes of ones. */
PetscErrorCode ChebyshevCreateJacobiFactors(KSP ksp, Vec *factors)
{
  PetscBool jacobi;

  PetscFunctionBegin;
  *factors = NULL;
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp->pc, PCJACOBI, &jacobi));
  if (!jacobi) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDuplicate(ksp->work[0], factors));
  PetscCall(VecSet(ksp->work[0], 1));
  PetscCall(PCApply(ksp->pc, ksp->work[0], *factors));
  PetscFunctionReturn(PETSC_SUCCESS);
}
