/* GAMG's coarser matrices, P^T A P, by blocks in the place of single entries. */
#pragma once

#include <petscpc.h>

/* For the levels of a GAMG whose matrices are seqaij and consist of full blocks, with 2 and 3, 3 and 3, 3 and 6, or 6
   and 6 unknowns at a fine and a coarse node; others are left to MatPtAP(). The products are its own to round-off. */
PetscErrorCode GAMGUseBlockProducts(PC pc);
