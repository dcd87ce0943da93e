/* Sums in a fixed order, for -mat_ceedgen_deterministic. A kernel stores each cell's share of each entry in a buffer
   [batch][place of the node][lane][component], and a second one adds the shares of each entry in the order of the
   cells.

   Two numbers give one sum in either order. So the first field that is written to a vector of zeros needs that only for
   its crowded nodes, such as edges and vertices, which have the first places. At the others it adds with atomics. */
#pragma once

#include "operator/restriction.h"

/* Sets the restriction's `shares` too. */
PetscErrorCode SharesCreate(Restriction restriction, Buffer *shares);

/* Adds to the entries from `stored` on: all of them, or those of the crowded nodes. A diagonal has no signs. */
PetscErrorCode SharesSum(Restriction restriction, Buffer shares, PetscBool signs, PetscBool crowdedOnly, int stored,
                         double *owned, double *ghosts);
