/* A basis that has to be evaluated anywhere in its cell, as at material points. */
#pragma once

#include "fe/basis.h"
#include <petscfe.h>

/* Gives a basis that is no tensor product its modes. Node n is the function position[n] of the element. */
PetscErrorCode BasisFindModes(Basis basis, PetscFE fe, const int position[]);

/* 2 for a triangle or a prism, 3 for a tetrahedron, and else 0. */
int SimplexDimension(DMPolytopeType shape);

static inline int RecurrenceSize(int grid)
{
  return (2 * grid + 1) * grid * 3;
}

/* results[count][value, 3 derivatives] of the polynomials that have the coefficients values[count][mode]. */
void ModesEvaluate(Basis basis, const double xi[], int count, const double values[], double results[]);
