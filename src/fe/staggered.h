/* Nedelec and Raviart-Thomas elements on quadrilaterals and hexahedra, as the staggered bases of interface/staggered.h.

   PETSc's unknowns there are one component at one point, or minus that. So its functions are a staggered basis's, in
   another order and with signs, and a restriction can take over both. Such a Basis has `functions`. Its `nodes1D`
   counts the long basis, and `gridLine` and `table` have that and then the short one. */
#pragma once

#include "fe/basis.h"

/* What a function's unknown is. The component is negative unless that is one component at one point. */
typedef struct {
  int           component;
  PetscBool     negated;
  const double *point;
} Functional;

/* Makes a vector basis without a table staggered, if its functionals lie on such grids. */
PetscErrorCode StaggeredGuess(Basis basis, const Functional functionals[]);
PetscErrorCode StaggeredForget(Basis basis);

/* table[channel * stride + function] at one point, with whole gradients, in the element's order and with its signs. */
void StaggeredEvaluate(Basis basis, const double point[], size_t stride, double table[]);

/* Gives it the 1D tables on a tensor rule. With `dense`, on any rule, it becomes the element's dense basis instead. */
PetscErrorCode StaggeredTabulate(Basis basis, PetscBool dense);
