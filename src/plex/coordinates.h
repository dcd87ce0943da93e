/* The coordinates of a DMPlex on the cells of a domain. */
#pragma once

#include "fe/basis.h"
#include "operator/domain.h"
#include <petscdmplex.h>

typedef struct {
  Basis   basis;
  int     embed;
  double *values; /* [cell][component][node] */
} CellCoordinates;

/* With their basis on any rule. `values` is NULL if they are no Lagrange field; or, with `likeField`, if at the rule's
   last point they are not those of DMGetCoordinateField(), which must have been called. */
PetscErrorCode PlexReadCoordinates(DM dm, Domain domain, Rule rule, PetscBool likeField, CellCoordinates *result);
PetscErrorCode CellCoordinatesDestroy(CellCoordinates *coordinates);
