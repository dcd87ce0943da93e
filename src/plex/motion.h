/* PETSc makes a DM's coordinate field once, around the Vec of that moment, and keeps the geometry of its first
   integration. Both outlive a move of the mesh. */
#pragma once

#include <petscdm.h>

/* Collective. After the mesh has moved, drops that geometry, and the field unless it is the program's own. */
PetscErrorCode PlexFollowCoordinates(DM dm);

/* Exchanges that geometry, of the cells and of the facets, with these lists. */
PetscErrorCode PlexSwapCachedGeometry(DM dm, PetscObjectList lists[2]);

/* Whether the DM's coordinate field is known to read the very Vecs that are its local coordinates. */
PetscErrorCode PlexFieldHoldsCoordinates(DM dm, PetscBool *holds);
