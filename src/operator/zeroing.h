/* The zeros that a product's result starts from. */
#pragma once

#include "operator/launch.h"

/* IntegralRun() from batch 0, on an output of `size` owned entries that holds anything. Those that the launch does not
   store start from zero, also if it has no batch that adds to them. */
PetscErrorCode IntegralRunFromZero(Integral integral, Task task, const Launch *launch, PetscInt size);
