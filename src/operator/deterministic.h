/* Sums in a fixed order, for -mat_ceedgen_deterministic. A kernel stores each cell's contribution to each entry in a
   buffer [batch][place of the node][lane][component], and a second one adds the contributions to each entry in the
   order of the cells.

   Two numbers give one sum in either order. So the first field that is written to a vector of zeros needs that only for
   its crowded nodes, such as edges and vertices, which have the first places. At the others it adds with atomics. */
#pragma once

#include "operator/restriction.h"

/* Sets the restriction's `sums` too. */
PetscErrorCode ContributionsCreate(Restriction restriction, Buffer *contributions);

/* Adds to the entries from `stored` on: all of them, or those of the crowded nodes. A diagonal has no signs. */
PetscErrorCode ContributionsSum(Restriction restriction, Buffer contributions, PetscBool signs, PetscBool crowdedOnly,
                                int stored, double *owned, double *ghosts);
