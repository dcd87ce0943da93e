/* The blocks of a matrix on a DM's global Vecs, as DMCreateMatrix() finds them by way of an array over the rows. */
#pragma once

#include "sys/sys.h"
#include <petscdmplex.h>

/* Not collective. Whether each mesh point is to be one block, and they lie in the points' order. */
PetscErrorCode PlexHasPointBlocks(DM dm, PetscBool *has);

/* Collective. For such a DM: gives a Mat with its sizes the local numbering, the block size and the variable ones. */
PetscErrorCode PlexSetMatBlocks(DM dm, Mat mat);
