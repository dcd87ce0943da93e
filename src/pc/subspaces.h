/* A symmetric cycle of corrections from subspaces, which have cycles of their own. Every call is collective. */
#pragma once

#include "sys/sys.h"
#include <petscksp.h>

enum { MAX_PARTS = 4 };

typedef struct _n_Subspace *Subspace; /* shared */

/* Its cycle runs the solver, the parts up to the last and back, and the solver again, and multiplies by the
   weight. A part corrects the whole by map cycle(map^T residual). */
struct _n_Subspace {
  Shared      shared;
  char        name[32];
  Mat         mat, map; /* the second into the whole, if it is a part */
  Mat         pmat;     /* for its solver's preconditioner; NULL stands for the first */
  PetscScalar weight;
  KSP         solver;  /* may be NULL */
  PetscBool   filters; /* with a solver S and no parts, the cycle is S mat S, which gives nothing for a null vector */
  int         numParts;
  Subspace    parts[MAX_PARTS];
  Vec         b, x, r; /* once needed */
};

PetscErrorCode SubspaceCreate(const char name[], Mat mat, Subspace *space);

/* *part is borrowed. */
PetscErrorCode SubspaceAddPart(Subspace whole, const char name[], Mat mat, Mat map, PetscScalar weight, Subspace *part);

/* Gives it a solver that does not test for convergence, with the options of `owner` under this further prefix. */
PetscErrorCode SubspaceCreateSolver(Subspace space, PC owner, const char prefix[]);

/* The same with these steps of Chebyshev over Jacobi, unless the options say otherwise, and set up. *definite becomes
   false if it may amplify. */
PetscErrorCode SubspaceCreateSmoother(Subspace space, PC owner, const char prefix[], PetscInt steps,
                                      PetscBool *definite);

/* Makes the PC that cycle. */
PetscErrorCode PCSetSubspace(PC pc, Subspace space);
