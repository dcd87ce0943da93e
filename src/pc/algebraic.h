/* The cycle of a PCMG whose levels are assembled, such as GAMG's, with one kernel for each step. PETSc's own takes five
   launches for a step, and a GPU spends most of the cycle waiting for them. */
#pragma once

#include "operator/backend.h"
#include <petscksp.h>

/* Gives a KSPPREONLY that has just been set up a solve that has the same result, if its PC is such a multigrid on one
   rank, with V-cycles and Chebyshev over Jacobi. Does nothing to any other KSP. */
PetscErrorCode AlgebraicCycleFuse(KSP solver, const Backend *backend);

/* Needed before any part of it changes. */
PetscErrorCode AlgebraicCycleUnfuse(KSP solver);
