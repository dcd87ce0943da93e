/* Additive Schwarz on the closed cells of a tensor-product space, by fast diagonalisation: an operator
   sum E^T W S D^-1 S^T W E that runs in the pipeline like any other.

   Each component of each cell has a separable model, m M(x)M(x)M + a_0 K(x)M(x)M + ..., of the 1D stiffness and mass
   matrices. Their corners are raised for the neighbours: M's is doubled, and K's grows by only half, which acts as a
   wider overlap. S holds their eigenvectors, so D is m + a_0 l_i + a_1 l_j +
   .... The square of a weight is the model's diagonal entry over the matrix's: that shares each node among its cells by
   their stiffness, and makes up for what the model leaves out. */
#pragma once

#include "operator/operator.h"

/* Collective. Whether all cells have one tensor basis each, with as many points as nodes or more. */
PetscErrorCode OperatorSuitsSchwarz(Operator op, PetscBool *suits);

/* Collective. For scale op, which is one term of a matrix with this diagonal. */
PetscErrorCode OperatorCreateSchwarz(Operator op, double scale, Vec diagonal, Operator *result);
