/* The functions of fe/frame.h on a mesh of tetrahedra. Nothing here is collective. */
#pragma once

#include "fe/frame.h"
#include <petscdmplex.h>

/* How many belong to a point of each depth. */
PetscErrorCode FrameCountOnPoints(int degree, PetscInt counts[4]);

/* indices[cell][function], with signs, into a section that has those counts. */
PetscErrorCode FrameListCells(DM dm, PetscSection section, int degree, PetscInt numCells, const PetscInt cells[],
                              int indices[]);
