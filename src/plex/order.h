/* A good order for the cells of a weak form. A mesher's is often close to random, and few of its cells are curved. */
#pragma once

#include "operator/backend.h"
#include <petscdmplex.h>

/* Not collective; the DM's local coordinates must be set up. Puts neighbours together, unless they are so already. If
   that pays, it also puts the curved cells last, so that the others can do without stored geometry; else *numFirst is
   `count`. *ordered is for PetscFree(), or NULL if the given order is good. */
PetscErrorCode PlexImproveOrder(DM dm, const Backend *backend, PetscInt count, const PetscInt cells[],
                                PetscInt *numFirst, PetscInt *ordered[]);
