/* PETSc has no call that gives the interval of a KSPCHEBYSHEV, or that takes an estimate and keeps the user's transform
   of it. This is the head of its private struct, where CHEBYSHEV_LAYOUT_IS_KNOWN. Pairs are the lower and upper end. */
#pragma once

#include "sys/versions.h"
#include <petsc/private/kspimpl.h>

typedef struct {
  PetscReal given[2], computed[2], provided[2], *betas;
  PetscInt  numBetas;
  KSP       estimator;
  PetscReal transform[4];
} Chebyshev;

/* Step k makes a correction d_k = decay d_(k-1) + gain B r_k, and the next residual is r_k - A d_k. */
typedef struct {
  PetscReal centre, half, ratio, decay, gain;
} Recurrence;

Recurrence ChebyshevFirstStep(KSP ksp);
Recurrence ChebyshevNextStep(Recurrence step);

/* Whether a solve is just that recurrence, for ksp->max_it steps: a KSPCHEBYSHEV of the first kind that is set up, and
   takes no norms. */
PetscErrorCode ChebyshevIsPlain(KSP ksp, PetscBool *plain);

/* A new Vec with the factors of the KSP's PC if that is PCJACOBI, of whatever kind; else NULL. */
PetscErrorCode ChebyshevCreateJacobiFactors(KSP ksp, Vec *factors);
