/* Element matrices, on the host. */
#pragma once

#include "operator/integral.h"

/* Gets a cell's number in its domain, and its matrix by rows. */
typedef void ElementMatrixFn(void *context, PetscInt64 cell, const double matrix[]);

/* Not collective. Calls it for each cell; only a few matrices exist at a time. */
PetscErrorCode IntegralVisitMatrices(Integral integral, ElementMatrixFn *visit, void *context);
