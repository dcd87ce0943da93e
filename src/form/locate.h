/* Material points as a program gives them, made into a cloud where the kernels run. */
#pragma once

#include "form/region.h"

/* Keeps the maps of the cells, from which points in space are located. */
PetscErrorCode RegionSetMaps(Region *region, const CellCoordinates *x);

/* For a region that has cells, and its maps unless the points are on the reference cell. cells[] are the mesh's. If a
   point is not in its cell, *stray is the first such, and there is no cloud; else it is -1. */
PetscErrorCode RegionLocatePoints(const Region *region, PetscInt count, const PetscInt cells[], PetscBool reference,
                                  const double x[], PetscInt *stray, Cloud *cloud);
