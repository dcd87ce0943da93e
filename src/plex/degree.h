/* The same mesh and constraints with a field of lower degree. */
#pragma once

#include <petscdmplex.h>

/* The degree of the DM's only field, if that is a continuous Lagrange field or of degree 1 at most. Otherwise *why says
   what it is. */
PetscErrorCode PlexGetLagrangeDegree(DM dm, PetscInt *degree, const char **why);

/* Collective. Whether no node of that field is partly constrained, so that the components can be the block size. */
PetscErrorCode PlexHasWholeNodes(DM dm, PetscInt components, PetscBool *whole);

/* Collective. A clone of the DM with that field at a lower degree. Its section constrains the same components on the
   same mesh points, wherever the constraints came from. */
PetscErrorCode PlexCreateLowerDegree(DM dm, PetscInt degree, DM *lower);
