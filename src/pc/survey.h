/* How hard a form is for multigrid, by the element matrices of degree 1 on a sample of the cells. */
#pragma once

#include "mat/sum.h"

/* Each but the last is the value that one cell in twenty exceeds. The first two are ratios of the largest eigenvalue to
   the least one that belongs to no rigid motion, with the components scaled alike. */
typedef struct {
  double condition; /* of the symmetric part */
  double stretch;   /* of the sum of its blocks for one component, which shows a cell's shape and not the moduli */
  double skew;      /* the largest entry of the antisymmetric part, over the mean of the diagonal */
  double sink;      /* minus the energy of a constant, over the trace; it is positive for waves */
  double typical;   /* the median of the condition */
} Survey;

/* Collective. A field with as many components as `embed` may have rotations. */
PetscErrorCode SurveyCells(const OperatorSum *sum, int components, int embed, Survey *survey);
