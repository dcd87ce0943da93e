/* The matrix-free levels of a V-cycle in single precision, with the same steps as the PCMG that they are made from. The
   coarse solver stays in double. */
#pragma once

#include "pc/hierarchy.h"
#include <petscksp.h>

typedef struct _n_SingleLevels *SingleLevels; /* shared */

/* Not collective. Whether the PCMG is such a cycle of the hierarchy's matrices with fused smoothers, and those have
   kernels in single precision. */
PetscErrorCode SingleLevelsSuit(const Hierarchy *hierarchy, PC pc, PetscBool *suit);

/* Not collective. Starts to compile the kernels of a cycle over Jacobi. */
PetscErrorCode SingleLevelsAnnounce(const Hierarchy *hierarchy);

/* Collective. *result is NULL if a rank lacks the memory or a kernel. */
PetscErrorCode SingleLevelsCreate(const Hierarchy *hierarchy, PC mg, SingleLevels *result);

/* Collective. The cycle works on b times the scale, which keeps its numbers in range. A trial checks that
   they are before it calls the coarse solver, and leaves NaNs if not. */
PetscErrorCode SingleLevelsApply(SingleLevels levels, PetscReal scale, PetscBool trial, Vec b, Vec x);
