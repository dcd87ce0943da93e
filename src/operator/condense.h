/* Fewer points for an integral whose integrand is the same product of two fields at all points of an affine cell.

   The sum over a rule's points is then an inner product of polynomials, and those span a space of few dimensions: 4 for
   the gradients of degree 2 on a tetrahedron, whose rule has 14 points. Their coefficients in an orthonormal basis of
   that space stand in for their values, with weights of 1. That gives the rule's result, whether or not the rule is
   exact. */
#pragma once

#include "operator/integral.h"

/* A new integral with the same value, or NULL if it would have no fewer points. Its bases stay with the domain. */
PetscErrorCode IntegralCondense(Integral integral, Integral *condensed);
