/* How a mesh is shared between the ranks. It is found once, and kept on the DM. */
#pragma once

#include "plex/signature.h"
#include <petscdmplex.h>

/* A mesh point as one rank numbers it, laid out as MPIU_2INT. */
typedef struct {
  PetscInt rank, point;
} RankPoint;

typedef struct {
  Shared    shared;
  Signature signature;
  PetscBT   foreign, outer; /* the points that other ranks own, and all that have one in their closure */

  PetscBT    joined;     /* the facets that have a cell on another rank, or across a periodic seam */
  PetscInt   firstFacet; /* where the next two start; they are NULL if the mesh is not distributed */
  RankPoint *near, *far; /* the ranks that own a facet's cells, the lower one first until they are ordered */
  PetscBool  ordered;
} * Ownership;

/* Lends it, with `foreign` and `outer` alone. */
PetscErrorCode OwnershipGet(DM dm, Ownership *ownership);

/* Collective. Adds what concerns facets. */
PetscErrorCode OwnershipFindFacets(DM dm, Ownership ownership);

/* Collective. Makes `near` the rank whose cell came first before the mesh was distributed. */
PetscErrorCode OwnershipOrderFacets(DM dm, Ownership ownership);

/* Where the first cell that this rank owns stands in a facet's support, or -1. */
PetscErrorCode OwnershipGetSide(DM dm, Ownership ownership, PetscInt facet, PetscInt *side);
