/* ceedpmg for several fields: a PCFIELDSPLIT that goes through them in turn, with the blocks of blocks.h. Every call is
   collective. */
#pragma once

#include "pc/blocks.h"

/* Start from {0}. */
typedef struct {
  PC          split;
  PetscInt    count;
  FieldBlock *fields;
  void       *space;    /* shared: that of the operator for which it was built */
  uint64_t    kinds;    /* of the blocks for which the split was made */
  PetscBool   definite; /* the Krylov method needs a definite preconditioner for an indefinite matrix */
} FieldSolver;

/* Gives the new preconditioner of a vector field the settings of `pc`. */
typedef PetscErrorCode FieldSolverPassOnFn(PC pc, PC inner);

/* With the matrices of `pc`, the second of which is a shell on this DM. */
PetscErrorCode FieldSolverSetUp(PC pc, DM dm, FieldSolverPassOnFn *PassOn, FieldSolver *solver);
PetscErrorCode FieldSolverReset(FieldSolver *solver);
PetscErrorCode FieldSolverView(const FieldSolver *solver, PetscViewer viewer);

/* A triangular sweep over fields of different units makes a matrix far from normal, on which one pass of Gram and
   Schmidt loses its orthogonality and GMRES stalls; so does a high contrast. This allows it a second one, unless an
   option has a say. */
PetscErrorCode RefineOrthogonalization(KSP ksp);
