/* The text of a kernel: the macros of kernels/interface/constants.h, an #include, and the pointwise function. */
#pragma once

#include "operator/plan.h"
#include "sys/text.h"

PetscErrorCode PlanEmit(const Plan *plan, Text *text);

/* How a user's function sees the operands of its integral. Index 0 is for the inputs, and 1 for the outputs. */
typedef struct {
  PetscBool physical, linearize;
  int       normal; /* the input that holds the reference cell's normal, or -1 */
  int       counts[2], sizes[2], activeSizes[2];
  UserField fields[2][MAX_OPERANDS];
} UserLayout;

/* Text that defines Pointwise() by kernels/user/function.h. */
PetscErrorCode UserLayoutEmit(const UserLayout *layout, Text *text);
