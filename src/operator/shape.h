/* How a kernel is fitted to the hardware: cells in a batch, threads in a block, and the layout of its scratch. */
#pragma once

#include "operator/plan.h"

PetscErrorCode ChooseLanes(const Backend *backend, Rule rule, int components, int *lanes);

/* Completes a plan that has its fields. */
PetscErrorCode ChooseShape(const Backend *backend, double pointwiseFlops, Plan *plan);
