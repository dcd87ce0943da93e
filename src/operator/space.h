/* The rows or the columns of an operator: the entries of a global Vec that this rank owns, and the ghosts that its
   cells touch. Kernels use the Vec's own array; only the ghosts are copied. */
#pragma once

#include "operator/restriction.h"
#include <petscsf.h>
#include <petscvec.h>

typedef struct {
  Shared         shared;
  const Backend *backend;
  PetscLayout    layout;
  PetscInt       numGhosts, *ghosts; /* global numbers, ascending */
  PetscSF        sf;                 /* from the owners to the ghosts; NULL if no rank has any */
  PetscInt       numTurns;
  PetscSF       *turns; /* for a fixed order of sums: parts of `sf`, in each of which an owned entry has one ghost */
  struct {
    Buffer  owned, ghosts; /* `owned` stands in for a Vec that the back end cannot reach */
    double *hostGhosts;
  } work[2]; /* for reading and for writing */
} * Space;

/* Collective. The ghosts are those of these global numbers that belong to other ranks. Each number's index goes to
   indices[]; negative ones are masked. */
PetscErrorCode SpaceCreate(const Backend *backend, PetscLayout layout, PetscInt count, const PetscInt numbers[],
                           int indices[], Space *result);

/* The global number of an index; -1 if it is masked. */
static inline PetscInt SpaceNumber(Space space, int index)
{
  if (index == INDEX_MASKED) return -1;
  return IndexFlags(index) & INDEX_GHOST ? space->ghosts[IndexOffset(index)]
                                         : space->layout->rstart + IndexOffset(index);
}

void MemoryCountSpace(MemoryCount *memory, Space space);

PetscErrorCode WarnHostVecs(const Backend *backend, MPI_Comm comm);

/* A Vec while kernels use it. Every call that follows a Begin must be made, also after a failure; they do nothing to a
   port that is all zeros, or that did not get the Vec's array. */
typedef struct {
  double   *data, *ghosts; /* in the back end's memory */
  Space     space;
  Vec       vec;
  double   *array;  /* the Vec's own */
  PetscBool staged; /* which is not `data` */
  PetscBool added;
  int       unset;
} Port;

/* Collective. `data` can be read after Begin, and `ghosts` after Finish. */
PetscErrorCode PortReadBegin(Space space, Vec x, Port *port);
PetscErrorCode PortReadFinish(Port *port);
PetscErrorCode PortReadEnd(Port *port);

/* Collective. Both arrays start as zero, unless the Vec is added to, and but for its first `unset` entries. `ghosts`
   can be added to until Send, and `data` until End. A rank that has `failed` sends NaN for its ghosts. */
PetscErrorCode PortWriteBegin(Space space, Vec y, PetscBool add, int unset, Port *port);
PetscErrorCode PortWriteSend(Port *port, PetscBool failed);
PetscErrorCode PortWriteEnd(Port *port, PetscBool failed);

/* The local entries of any Vec as a buffer, which is the Vec's own array if the back end can reach that. With `modify`,
   changes are in the Vec after the end. A access that is all zeros, or that failed to begin, may be ended too. */
typedef struct {
  const Backend *backend;
  Buffer         buffer;
  Vec            vec;
  double        *array;
  PetscBool      modify, onDevice; /* the second: the array is */
} VecAccess;

PetscErrorCode VecAccessBegin(const Backend *backend, Vec vec, PetscBool modify, VecAccess *access);
PetscErrorCode VecAccessEnd(VecAccess *access);
