/* How a kernel is fitted to the hardware: the threads of a block, unrolling, and the layout of its scratch. */
#pragma once

#include "operator/plan.h"

/* Completes a plan from PlanCreate(). */
PetscErrorCode PlanFitHardware(const Backend *backend, double pointwiseFlops, Plan *plan);
