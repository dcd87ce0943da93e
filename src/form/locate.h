/* From the coordinates of points in space to those on the reference cell: Newton's method on each cell's own map. */
#pragma once

#include "form/region.h"

/* cells[] are positions in a region that has its geometry. A point outside its cell gets an xi that is not inside. */
PetscErrorCode RegionLocatePoints(const Region *region, PetscInt count, const int cells[], const double x[],
                                  double xi[]);
PetscBool      IsInsideCell(const Region *region, const double xi[]);
