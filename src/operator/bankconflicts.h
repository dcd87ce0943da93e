/* The layout of a tensor field in shared memory, and an order of the threads, against bank conflicts. */
#pragma once

#include "operator/plan.h"

/* So many threads are served at once, unless two of their numbers share a bank. */
static inline int CountBanks(const Plan *plan)
{
  return plan->single ? 32 : 16;
}

/* The first tensor field also chooses *groupStride, modulo the banks, which is negative until then. */
void ChooseStrides(const Plan *plan, PetscBool pad, Field *f, int *groupStride);

/* No strides suit the sweeps in all three directions. If plan->permutes, they suit those in z and x, and this deals the
   lines in y to the threads. */
PetscErrorCode ChoosePermutations(Plan *plan);
