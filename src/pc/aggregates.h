/* The first aggregates of GAMG, without the graph and its square, which are most of its set-up. */
#pragma once

#include <petscpc.h>

/* For the first set-up of a GAMG on one rank whose options leave the coarsening as it is; otherwise it does nothing.
   The aggregates are the ones that GAMG would find. */
PetscErrorCode GAMGUseDirectAggregates(PC pc);
