/* A flux is a vector field whose block is a mass matrix, as in Darcy's law. Its diagonal D is then close to it, so the
   Schur complement of a pressure is close to -B D^-1 B', which is sparse and like a Laplacian. Every call is
   collective. */
#pragma once

#include "operator/backend.h"
#include <petscksp.h>

/* The condition of a block that is scaled by its diagonal, as CG shows it; infinite if these steps are too few. */
PetscErrorCode MatEstimateMassCondition(Mat block, PetscInt steps, PetscReal *condition);

/* Subtracts B D^-1 B' from an AIJ, which may be NULL. It is left as it is if the fields are not coupled. */
PetscErrorCode SubtractFlux(Mat mat, IS flux, Mat fluxBlock, IS pressure, Mat *complement);

/* Makes the PC one cycle of GAMG for such a complement. */
PetscErrorCode PCSetFluxComplement(PC pc, Mat complement, int dim, const Backend *backend);
