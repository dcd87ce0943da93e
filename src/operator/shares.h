/* Sums without atomics, for -mat_ceedgen_deterministic. A kernel stores each cell's share of each entry in a buffer
   [batch][component][node][lane], and a second one adds the shares of each entry in the order of the cells. */
#pragma once

#include "operator/restriction.h"

PetscErrorCode SharesCreate(Restriction restriction, Buffer *shares);

/* Adds to the entries, and sets the first `unset` of them. Those before `stored` are left alone. A diagonal has no
   signs. */
PetscErrorCode SharesSum(Restriction restriction, Buffer shares, PetscBool signs, int stored, int unset, double *owned,
                         double *ghosts);
