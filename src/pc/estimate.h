/* The eigenvalue estimates of the Chebyshev smoothers in a PCMG, and in the multigrid that is its coarse solver. */
#pragma once

#include <petscksp.h>

/* Collective. Makes them use LanczosEstimate() at every set-up, unless the user has chosen an interval or an estimator,
   or the level is not symmetric and definite. One that is set up already, as a new level of GAMG is, gets its estimate
   now. *definite, unless NULL, says whether all smoothers have such an estimate, so that none amplifies. */
PetscErrorCode MultigridUseLanczos(PC mg, PetscBool *definite);

/* The same for one smoother. *found says whether its last set-up had such an estimate. */
PetscErrorCode SmootherUseLanczos(KSP ksp, PetscBool *found);
