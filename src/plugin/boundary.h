/* The hook on one DM's boundary values. */
#pragma once

#include <petscdm.h>

PetscErrorCode ReplaceBoundaryValues(DM dm);
