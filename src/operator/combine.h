/* The sum of two operators as one, by adding their coefficients. */
#pragma once

#include "operator/operator.h"

/* Collective. *sum is a x + b y, or NULL unless the two differ in nothing but coefficients in which they are linear,
   as two Jacobians of one weak form on one mesh do. */
PetscErrorCode OperatorCombine(double a, Operator x, double b, Operator y, Operator *sum);
