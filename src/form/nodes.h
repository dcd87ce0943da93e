/* The values of a program's function of x and t at some nodes, written to entries of a Vec: by a kernel with the
   function's graph, or else on the host. */
#pragma once

#include "form/analytic.h"
#include "plex/projection.h"

typedef struct {
  Shared    shared;
  PetscInt  count, width; /* the nodes, and the function's components */
  double   *coordinates;  /* [node][3], with zeros beyond the DM's dimension */
  PetscInt *cells;        /* for DMPlexGetActivePoint() */
  int      *offsets;      /* [node][component]: in the Vec, or -1; none comes twice */
  size_t    room;         /* in those, for so many nodes */

  /* What the kernels have, in the memory of one back end. */
  const Backend *backend;
  Buffer         kernelCoordinates, kernelOffsets, failed, numbers;
  uint64_t       numbersHash;
  uint64_t       checks; /* so far */
} * NodeList;

/* The nodes of one field of a projection that inserts; NULL after an obstacle. */
PetscErrorCode NodeListCreate(Projector p, PetscInt field, NodeList *list);

/* Not collective. A refusal is reported when the ranks next agree on the DM's translations. `backend` may be NULL. A
   Vec on the device stays there. The second leaves the host's way to the caller, and may have set the entries anyhow.
 */
PetscErrorCode NodeListEvaluate(NodeList list, const Backend *backend, const AnalyticFunction *function, Vec vec);
PetscErrorCode NodeListTryKernel(NodeList list, const Backend *backend, const AnalyticFunction *function, Vec vec,
                                 PetscBool *done);
