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
