/* How many of a kernel's blocks must fit a GPU's multiprocessor. Left alone, the compiler takes registers freely, and
   few blocks fit. */
#pragma once

#include "operator/plan.h"

/* Sets plan->minBlocks, from what a thread needs. The block's shape and memory must have been chosen. */
PetscErrorCode ChooseResidentBlocks(const Backend *backend, double pointwiseFlops, Plan *plan);
