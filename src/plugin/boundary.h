/* The hook on one DM's boundary values. */
#pragma once

#include <petscdm.h>

PetscErrorCode ReplaceBoundaryValues(DM dm);

/* Collective. Whether DMPlexInsertBoundaryValues() is known to read no entry, and to write only constrained ones. */
PetscErrorCode BoundaryValuesIgnoreState(DM dm, PetscBool *ignore);
