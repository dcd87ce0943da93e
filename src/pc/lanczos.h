/* The ends of the spectrum of a smoother's preconditioned matrix. */
#pragma once

#include <petscksp.h>

/* Collective. Estimates the least and the largest eigenvalue of B A, for the PC's matrix A and its action B. No
   eigenvalue lies above 1.2 times the second, whatever the scaling of the rows and however local its mode, unless the
   random start is most unlucky. Both are 0 if A or B turns out not to be symmetric and definite. */
PetscErrorCode LanczosEstimate(PC pc, PetscReal ends[2]);
