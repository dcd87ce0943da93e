/* ceedpmg for one field of edge or face elements. Each degree is smoothed, and so are its potentials (Hiptmair's
   smoother); the lowest has the method of auxiliary.h. Every call is collective. */
#pragma once

#include "pc/potentials.h"

/* Start from {0}. */
typedef struct {
  PC         cycle;
  Potentials potentials[MAX_LEVELS];
  double     aspect;   /* of the cells */
  PetscInt   steps;    /* of the smoothers, unless an option gives them */
  PetscBool  definite; /* no smoother amplifies */
  enum { COARSE_GIVEN, COARSE_DIRECT, COARSE_HYPRE, COARSE_AUXILIARY } coarse;
} DeRhamSolver;

/* For the present coefficients of a hierarchy, which must be the one of the last call since a reset. */
PetscErrorCode DeRhamSolverSetUp(PC pc, const Hierarchy *hierarchy, DeRhamSolver *solver);
PetscErrorCode DeRhamSolverReset(DeRhamSolver *solver);

/* Before a solve. Where the mass leaves the matrix singular, the cycle amplifies round-off along the null space. That
   does the solution no harm, but would keep the preconditioned norm from its tolerance; so CG gets the residual's own,
   unless the program has chosen one. */
PetscErrorCode DeRhamSolverChooseNorm(const DeRhamSolver *solver, KSP ksp);

PetscErrorCode DeRhamSolverView(const Hierarchy *hierarchy, const DeRhamSolver *solver, PetscViewer viewer);
