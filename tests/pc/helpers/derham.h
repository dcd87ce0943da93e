/* Curl-curl, grad-div and Darcy problems on the meshes and spaces of a TestProblem. Every call is collective. */
#pragma once

#include "levels.h"

/* STIFFNESS (curl u, curl v) + MASS (u, v), or the same with divergences. Where the first coordinate is over a half and
   the second under it, they are multiplied by the next two. With a second field, that is a pressure, and the first term
   gives way to the couplings, and to minus STORAGE times its mass. */
enum { STIFFNESS, MASS, STIFFNESS_JUMP, MASS_JUMP, STORAGE, NUM_COEFFICIENTS };

typedef struct {
  DM  dm;
  Mat ours, aij;
} TestDeRham;

/* With `constrained`, the bottom and the walls are; with a value of 2, the top too. With `boundary`, the top has a
 * tangential mass. */
PetscErrorCode TestDeRhamCreate(const TestProblem *problem, TestDeRham *system);
PetscErrorCode TestDeRhamDestroy(TestDeRham *system);

/* Computes both matrices. */
PetscErrorCode TestDeRhamSetCoefficients(TestDeRham *system, const PetscScalar coefficients[]);
