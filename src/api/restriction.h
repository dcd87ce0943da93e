/* CeedGenRestriction. */
#pragma once

#include "api/object.h"
#include "form/dofmap.h"

struct _p_CeedGenRestriction {
  PETSCHEADER(int);
  DofMap map;
};

/* Takes over a map that has its layout. */
PetscErrorCode RestrictionWrap(DofMap map, CeedGenRestriction *restriction);

/* Collective where a DM has to make a section. An error if they are not those that the map, if any, first saw. */
PetscErrorCode CheckSections(DofMap map);
