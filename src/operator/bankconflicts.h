/* The layout of a tensor field in shared memory, and an order of the threads, against bank conflicts. */
#pragma once

#include "operator/plan.h"

enum { BANKS = 16 }; /* of doubles; half a warp is served at once, unless two of its doubles share a bank */

/* The first tensor field also chooses *groupStride, modulo BANKS, which is negative until then. */
void ChooseStrides(const Plan *plan, PetscBool pad, Field *f, int *groupStride);

/* No strides suit the sweeps in all three directions. If plan->permutes, they suit those in z and x, and this deals the
   lines in y to the threads. */
PetscErrorCode ChoosePermutations(Plan *plan);
