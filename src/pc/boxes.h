/* Where the unknowns of a level lie, for nested dissection. */
#pragma once

#include "direct/dissection.h"
#include "mat/sum.h"
#include <petscdm.h>

/* Collective. The boxes of all the unknowns of a square sum of operators on this mesh, for PetscFree(). Only rank 0
   gets them, and only if *found: the cells must have coordinates, and the sum no entries of its own. */
PetscErrorCode GatherBoxes(const OperatorSum *sum, DM dm, PetscBool *found, Box *boxes[]);
