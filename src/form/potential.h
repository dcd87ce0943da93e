/* An operator on edge or face elements, for the gradients or curls of potentials. */
#pragma once

#include "form/level.h"

/* Not collective. With D for the map from this level's potentials, it is D^T op D for the symmetric part of the terms
   between values. Terms with a curl or a divergence vanish, and are left out, so that their round-off does not hide a
   small mass. */
PetscErrorCode FormCreateForPotentials(FormLevel *potentials, Operator op, Operator *result);

/* Not collective. Starts to compile the kernels that make it, its diagonal and its product; and its entries, if asked.
 */
PetscErrorCode FormAnnounceForPotentials(FormLevel *potentials, Operator op, PetscBool assembled);

/* Not collective. For such an operator: adds 1 to the entries of each cell in which the mass varies widely. The Vec
   must then be assembled. */
PetscErrorCode OperatorMarkCutCells(Operator op, Vec marks);
