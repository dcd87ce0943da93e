/* The nodes at which PETSc calls the function of an essential condition, and the entries of a local Vec that each call
   sets. Nothing here is collective. */
#pragma once

#include "sys/sys.h"
#include <petsc/private/petscdsimpl.h>
#include <petscbt.h>

typedef struct {
  PetscInt  count, width; /* the nodes, and the function's components */
  double   *coordinates;  /* [node][3], with zeros beyond the DM's dimension */
  PetscInt *cells;        /* for DMPlexGetActivePoint() */
  int      *offsets;      /* [node][component]: in the Vec, or -1; none comes twice */
} ConstrainedNodes;

/* The DM must have its coordinate field. `marks` has two bits for each entry of a local Vec, which are clear before and
   after. If there can be no such list, *obstacle is the end of the sentence "PETSc computes them, because". */
PetscErrorCode PlexListConstrainedNodes(DM dm, DSBoundary condition, PetscBT marks, ConstrainedNodes *nodes,
                                        const char **obstacle);
PetscErrorCode ConstrainedNodesDestroy(ConstrainedNodes *nodes);
