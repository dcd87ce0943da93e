/* The test of linearity of user/linearity.h, on all points of an operator. Only its verdicts leave the device. */
#pragma once

#include "operator/operator.h"

/* Not collective. The first integral whose user's function is not linear at some point, or NULL. Each turn tries other
   inputs, and turn 0 tries more. */
PetscErrorCode OperatorFindNonlinear(Operator op, int turn, Integral *integral);
