/* GAMG's coarser matrices, P^T A P, by blocks in the place of single entries. */
#pragma once

#include <petscpc.h>

/* For a GAMG whose matrix will be a seqaij with 2 or 3 unknowns at a node; otherwise it changes nothing. The products
   are PETSc's to round-off. */
PetscErrorCode GAMGUseBlockProducts(PC pc);
