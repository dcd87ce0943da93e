/* How far the cells of a form are from squares or cubes. */
#pragma once

#include "mat/sum.h"
#include <petscdm.h>

/* Collective. About the ratio of a cell's length to its thickness; the root of the mean square over a sample. */
PetscErrorCode MeasureAspect(const OperatorSum *sum, DM dm, PetscBool simplex, double *aspect);
