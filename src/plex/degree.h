/* The same mesh and constraints with a field of lower degree. */
#pragma once

#include "fe/family.h"
#include <petscdmplex.h>

/* That of the DM's only field; of no kind unless it is a DMPlex with one. */
PetscErrorCode PlexGetFamily(DM dm, Family *family);

/* The degree of the DM's only field, if that is a continuous Lagrange field or of degree 1 at most. Otherwise *why says
   what it is. */
PetscErrorCode PlexGetLagrangeDegree(DM dm, PetscInt *degree, const char **why);

/* Collective. Whether no node of that field is partly constrained, so that the components can be the block size. */
PetscErrorCode PlexHasWholeNodes(DM dm, PetscInt components, PetscBool *whole);

/* That field's element at another degree. */
PetscErrorCode PlexCreateLowerElement(DM dm, PetscInt degree, PetscFE *fe);

/* The unknowns that the DM of PlexCreateLowerDegree() has, without that DM. */
typedef struct {
  PetscSection section; /* local, with no fields and no constraints */
  PetscLayout  layout;
  IS           numbers;    /* global, of each local entry; -1 if it is constrained */
  PetscBool    wholeNodes; /* as PlexHasWholeNodes() */
} LowerUnknowns;

/* Collective. */
PetscErrorCode LowerUnknownsCreate(DM dm, PetscFE fe, LowerUnknowns *unknowns);

/* Collective. For any element, with so many at each depth, on the closure of the points that have unknowns in the DM.
   If asked, it is constrained on the closure of those that have constraints. */
PetscErrorCode LowerUnknownsCreateOnClosure(DM dm, PetscInt dim, const PetscInt numDof[], PetscBool constrained,
                                            LowerUnknowns *unknowns);
PetscErrorCode LowerUnknownsDestroy(LowerUnknowns *unknowns);

/* Collective. A clone of the DM with that field at a lower degree. Its section constrains the same components on the
   same mesh points, wherever the constraints came from. */
PetscErrorCode PlexCreateLowerDegree(DM dm, PetscInt degree, DM *lower);
