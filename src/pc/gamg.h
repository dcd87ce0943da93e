/* GAMG for the scalar matrices that ceedpmg derives itself, which are like Laplacians but may be singular. Every call
   is collective. */
#pragma once

#include "operator/backend.h"
#include "pc/subspaces.h"

/* Scales an AIJ of a mesh in `dim` dimensions to have 1 for its largest diagonal entry, fills its empty rows, and
   raises its diagonal a little. If it is `singular`, with null vectors that the caller's next step does not remove,
   that is enough to keep their round-off below a solver's tolerance. */
PetscErrorCode MatRegularize(Mat aij, int dim, PetscBool singular, PetscScalar *scale);

/* Gives a subspace of such a matrix one cycle for its solver, as SubspaceCreateSmoother() does a smoother. */
PetscErrorCode SubspaceCreateGAMG(Subspace space, PC owner, const char prefix[], const Backend *backend,
                                  PetscBool *definite);
