/* The smoothers of ceedpmg, and Chebyshev's iteration with as few passes over the vectors as can be. */
#pragma once

#include "mat/blocks.h"
#include <petscksp.h>

typedef enum { SMOOTHER_JACOBI, SMOOTHER_SCHWARZ, SMOOTHER_POLYNOMIAL } SmootherKind;

typedef struct {
  SmootherKind kind;
  PetscInt     steps;
  PetscBool    narrow; /* the modes that it has to damp lie in a narrow band */
} Smoothing;

const char *SmootherGetName(SmootherKind kind);

/* For a level with this matrix, before the options have their say. Without a matrix the PC stays as it is. */
PetscErrorCode SmootherSetDefaults(KSP smoother, Mat mat, Smoothing smoothing);

/* Gives a KSPCHEBYSHEV that has just been set up a solve that has the same result in fewer passes, if its matrix is a
   shell and its preconditioner is Jacobi, point-block Jacobi or Schwarz. Does nothing to any other KSP. */
PetscErrorCode SmootherFuse(KSP ksp);

/* Borrowed. One of the last two is the preconditioner. */
typedef struct {
  Mat           mat; /* NULL unless its next solve would be the fused one */
  InverseBlocks inverse;
  Mat           schwarz;
} FusedSmoother;

PetscErrorCode SmootherGetFused(KSP ksp, FusedSmoother *parts);
