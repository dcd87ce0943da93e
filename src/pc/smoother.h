/* The smoothers of ceedpmg: Chebyshev's iteration over Jacobi or point-block Jacobi, with one pass over the vectors for
 * each step. */
#pragma once

#include <petscksp.h>

/* What a level with this matrix has unless the options say otherwise. */
PetscErrorCode SmootherSetDefaults(KSP smoother, Mat mat);

/* Gives a KSPCHEBYSHEV that has just been set up a solve that has the same result in fewer passes, if its matrix is a
   shell and its preconditioner is one of those two. Does nothing to any other KSP. */
PetscErrorCode SmootherFuse(KSP ksp);
