/* The geometry of a region, from its present coordinates. Nothing here is collective. */
#pragma once

#include "form/dofmap.h"
#include "form/region.h"

/* The coordinates of cells that have no DM. */
typedef struct {
  DofMap map;
  Shapes shapes;
  Vec    vec;
} CoordinateField;

/* Gives each group the cheapest kind that is exact for all its cells, or none if the DM's coordinates are no Lagrange
   field. A region without a DM has them in `field`, in a local Vec; else that is NULL. */
PetscErrorCode RegionUpdateGeometry(Region *region, const CoordinateField *field);

/* As PETSc's own integrals have it, for the selection and the quadrature that the region was made from. Cells get none
   if the DM's coordinate field is not its coordinates. */
PetscErrorCode RegionUpdateGeometryLikePETSc(Region *region, const Selection *selection, PetscQuadrature quadrature);
