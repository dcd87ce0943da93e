/* Cells that are flat or tangled at the points of their domain's rule. A mirrored cell is valid. */
#pragma once

#include "operator/integral.h"

/* FLAT: the determinant vanishes, or is not finite. TANGLED: it changes sign. */
typedef enum { CELL_VALID, CELL_TANGLED, CELL_FLAT } CellFault;

/* The first cell whose fault is `least` or worse, by its number in the mesh. *fault is CELL_VALID if there is none. */
PetscErrorCode FindFaultyCell(Geometry geometry, CellFault least, CellFault *fault, PetscInt *cell);
