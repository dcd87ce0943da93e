/* A cell in which the mass drops to nearly zero has potentials of every energy down to none, which no polynomial
   smooths. So the potentials of all such cells, which lie along a surface, get a direct solver together. */
#pragma once

#include "pc/potentials.h"
#include "pc/subspaces.h"

/* Collective. Adds that part to the potentials' subspace, before it has a smoother, if there are such cells, and counts
 * them in p->cut. */
PetscErrorCode SubspaceAddCutCells(Subspace space, PC owner, Potentials *p);
