#pragma once

#include <petscdm.h>

/* Puts ours in the place of those methods of a DMPlex for projections and errors that are still PETSc's. The first
   call must be for a DM that PETSc has just made. */
void WrapProjections(DM dm);
