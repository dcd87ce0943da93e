/* The solver of the coarsest level of ceedpmg: a direct one, one cycle of GAMG, or what -mg_coarse_ asks for. */
#pragma once

#include "pc/choice.h"
#include <petscksp.h>

PetscErrorCode CoarseSolverSetFromOptions(PC pc, Hierarchy *hierarchy, const Choice *choice, KSP solver);

/* Follows the first set-up, in which GAMG makes its levels. */
PetscErrorCode CoarseSolverSetSmoothers(PC mg, const Choice *choice);

/* Gives it the coarsest level's DM, unless it has one. On several ranks it has, so this is not collective. */
PetscErrorCode CoarseSolverSetDM(Hierarchy *hierarchy, KSP solver);

/* An inner multigrid ends in a factorisation, which a singular matrix breaks, and a tiny one too. Unless the user has
   chosen, the first gets the SVD, and the second a limit for pivots that suits its size. */
PetscErrorCode CoarseSolverGuardPivots(KSP solver, Mat coarsest);
