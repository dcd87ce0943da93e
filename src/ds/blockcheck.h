/* The program's g0 to g3 beside the derivatives of its f0 and f1, at some points of the mesh. */
#pragma once

#include "ds/weakform.h"

/* Collective. Prints a line for each block that differs by more than this, relative to itself. */
PetscErrorCode ReportWrongBlocks(DM dm, const Backend *backend, const Solution *state, double tolerance);
