/* From the public operator to the terms of a form, and so to an operator that kernels can apply. */
#pragma once

#include "api/operator.h"

/* Collective. Brings op->built[purpose] up to date. The function's matrix at the points goes to `result`. */
PetscErrorCode OperatorBuild(CeedGenOperator op, Purpose purpose, Buffer result);
