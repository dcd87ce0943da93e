/* Which kinds of pointwise functions a DM's weak form has. */
#pragma once

#include <petscdm.h>

/* The other Jacobians are the dynamic ones and those on boundaries. Preconditioner terms count as Jacobians. */
enum { HAS_RESIDUAL = 1, HAS_CELL_JACOBIAN = 2, HAS_OTHER_JACOBIAN = 4 };

/* Collective. Sets the bit of each kind that any rank has. */
PetscErrorCode FindFormFunctions(DM dm, int *kinds);
