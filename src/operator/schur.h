/* Approximate Schur complements for scalar fields that are coupled to the divergence of a vector field, as pressures
   are. Each cell's matrix for linear polynomials shows the couplings b and b', the vector's modulus mu and its density
   rho. Eliminating the vector then gives a scalar the mass term -b b' / mu on short waves, and the Laplacian
   -b b' / rho on long ones. Each scalar is eliminated from the later ones too. */
#pragma once

#include "operator/operator.h"

enum { MAX_SCHUR_FIELDS = 8 };

/* The block gains the mass M. With the others, the inverse of the complement is about M^-1 + L^-1 + M^-1 C L^-1. */
typedef enum { SCHUR_MASS, SCHUR_LAPLACIAN, SCHUR_CONVECTION, NUM_SCHUR_TERMS } SchurTerm;

typedef struct {
  Operator  block;                  /* its diagonal block, from OperatorCreateSubOperator() */
  PetscBool continuous;             /* so that it can have a Laplacian */
  PetscBool diffuses;               /* its block has derivatives, so it cannot be eliminated cell by cell */
  Operator  terms[NUM_SCHUR_TERMS]; /* the results; NULL where they do not matter on this mesh */
} SchurField;

/* Collective. */
PetscErrorCode OperatorEstimateSchur(Operator op, int count, SchurField fields[]);
