/* The null spaces of the coarsest level. Collective. */
#pragma once

#include "pc/hierarchy.h"

/* Sets the null space and the near-null space of the coarsest matrix from those that the program has given, in either
   matrix or on the DM's field; failing that, the near-null space is the rigid-body modes, where the field is a
   vector. */
PetscErrorCode HierarchySetNullSpaces(Hierarchy *hierarchy, Mat mat, Mat other);

/* Starts to compile what that will need. */
PetscErrorCode HierarchyAnnounceNullSpaces(Hierarchy *hierarchy, Mat mat, Mat other);
