/* The sorted indices of each batch, by which a GPU's kernel merges what its cells add to one entry. */
#pragma once

#include "operator/restriction.h"

/* Fills in restriction->sorted, unless that has been done. */
PetscErrorCode RestrictionFindRuns(Restriction restriction);

/* The runs as the cells of another restriction, with one node each. Borrowed. */
PetscErrorCode RestrictionGetRuns(Restriction restriction, Restriction *runs);
