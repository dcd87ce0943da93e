#pragma once

#include <petscdm.h>

/* Puts ours in the place of those methods of a DMPlex for projections and errors that are still PETSc's. */
void WrapProjections(DM dm);
