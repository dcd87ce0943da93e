/* A direct solver for the coarsest level. It runs on rank 0: on the GPU if the kernels do, and else by the first of
   PETSc's packages that can factor the matrix, or in our kernels. */
#pragma once

#include "direct/factors.h"
#include <petscpc.h>

static inline PetscBool HasDirectPackage(void)
{
  return PetscDefined(HAVE_MUMPS);
}

/* The most that the factors may hold, which is 1 GB. */
enum { MAX_FACTOR_VALUES = 1 << 27 };

/* Collective. For a square shell on this mesh, if its factors fit that. Only rank 0 gets the dissection. */
PetscErrorCode MatDissect(Mat mat, DM dm, PetscBool *fits, Dissection *dissection);

/* Collective. Makes the PC that solver. Only rank 0 has the dissection. `symmetric` is only a hint. */
PetscErrorCode PCSetDirect(PC pc, const Backend *backend, Dissection dissection, PetscBool symmetric);
