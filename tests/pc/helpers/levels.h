/* Checks of a PCCEEDPMG that has been set up on a system's P. Every call is collective. */
#pragma once

#include "support/compare.h"

/* Each restriction is its prolongation's transpose. The levels have these degrees, finest first and ended by 0; and
   without constraints or periodicity, a polynomial of each level's degree prolongs to itself. */
PetscErrorCode TestCheckTransfers(TestSystem *system, PC pc, const PetscInt degrees[]);
/* Each level's matrix is P^T A P of the one above, where its quadrature is exact or that of the finest. */
PetscErrorCode TestCheckGalerkin(TestSystem *system, PC pc);
/* The levels of both have the same matrices. */
PetscErrorCode TestCompareLevels(const char *what, TestSystem *system, PC found, PC expected);
PetscErrorCode TestCheckSymmetric(TestSystem *system, PC pc);
/* Of any KSP: what -ksp_view would print has this in it. */
PetscErrorCode TestCheckView(KSP ksp, const char part[]);

/* Borrowed. Level 0 is the coarsest. */
PetscErrorCode TestGetLevelMat(PC pc, PetscInt level, Mat *mat);
/* From the coarsest level to the finest, into a new Vec. */
PetscErrorCode TestProlong(PC pc, Vec coarsest, Vec *finest);
/* A new global Vec with a polynomial of this total degree in each component. */
PetscErrorCode TestCreatePolynomial(DM dm, PetscInt degree, Vec *v);
