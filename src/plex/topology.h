/* The points in the closure of each cell of a DMPlex, with their orientations, as DMPlexGetTransitiveClosure() gives
   them. They are read once, and kept for all the DMs that share the mesh. Nothing here is collective. */
#pragma once

#include "plex/signature.h"
#include <petscdmplex.h>

/* Of the mesh points [start, end), which are those of one depth. */
typedef struct {
  Shared       shared;
  PetscInt     start, end;
  size_t      *firsts; /* [end - start + 1], into the two arrays below */
  PetscInt    *points;
  signed char *orientations;
} * Topology;

enum { MAX_TURNS = 8 }; /* the orientations of a face, which their low bits tell apart */

/* Nothing shows that points have been turned in place, as by DMPlexOrient(), so this reads all the cones. */
PetscErrorCode TopologyFollowTurns(DM dm);

/* Borrowed; for the depth that this cell has. */
PetscErrorCode TopologyGet(DM dm, PetscInt cell, Topology *topology);

typedef struct {
  int                count;
  const PetscInt    *points; /* the cell first, and its vertices last */
  const signed char *orientations;
} CellPoints;

static inline CellPoints TopologyGetCell(Topology topology, PetscInt cell)
{
  const size_t *first = topology->firsts + (cell - topology->start);

  return (CellPoints){(int)(first[1] - first[0]), topology->points + *first, topology->orientations + *first};
}
