/* The values of a program's function of x and t at some nodes, written to entries of a Vec: by a kernel with the
   function's graph, or else on the host. */
#pragma once

#include "operator/buffer.h"
#include <petscds.h>

/* Its maker fills the three arrays, which must not change after the first evaluation. */
typedef struct {
  Shared    shared;
  PetscInt  count, width; /* the nodes, and the function's components */
  double   *coordinates;  /* [node][3], with zeros beyond the DM's dimension */
  PetscInt *cells;        /* for DMPlexGetActivePoint() */
  int      *offsets;      /* [node][component]: in the Vec, or -1; none comes twice */

  /* What the kernels have, in the memory of one back end. */
  const Backend *backend;
  Buffer         kernelCoordinates, kernelOffsets, failed, numbers;
  uint64_t       numbersHash;
  uint64_t       checks; /* so far */
} * NodeList;

PetscErrorCode NodeListCreate(PetscInt count, PetscInt width, NodeList *list);

typedef struct {
  PetscSimplePointFn *function;
  void               *context;
  PetscReal           time;
  const char         *role; /* as in a TranslationRequest */
} NodalFunction;

/* Not collective. The function joins the translations of the DMPlex, so a refusal is reported when the ranks next agree
   on those. `backend` may be NULL. A Vec on the device stays there. */
PetscErrorCode NodeListEvaluate(NodeList list, DM dm, const Backend *backend, const NodalFunction *function, Vec vec);
