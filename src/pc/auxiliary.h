/* The auxiliary-space method of Hiptmair and Xu, for edge and face elements of the lowest degree: smoothing, and
   corrections from the potentials and from each component of a vector at the vertices, by one cycle of GAMG each. The
   potentials of a face element in 3D are edge elements, which get this method in turn. */
#pragma once

#include "pc/potentials.h"
#include "pc/subspaces.h"

/* Collective. The cycle for a level whose potentials are up to date. *definite becomes false if it may amplify. */
PetscErrorCode SubspaceCreateAuxiliary(PC owner, const MultigridLevel *level, const Potentials *potentials,
                                       PetscInt steps, PetscBool *definite, Subspace *space);
