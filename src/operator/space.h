/* The rows or the columns of an operator: the entries of a global Vec that this rank owns, and the ghosts that its
   cells touch. Kernels use the Vec's own array; only the ghosts are copied. */
#pragma once

#include "operator/restriction.h"
#include "operator/vecaccess.h"
#include <petscsf.h>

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
  struct {
    Buffer entries, starts, values; /* as in GhostSumArguments */
  } single;                         /* for single.c, once needed */
  struct Subset *subsets; /* for submatrix.c: those cut from this space; each unlinks itself when it is freed */
} * Space;

/* Collective. The ghosts are those of these global numbers that belong to other ranks. Each number's index goes to
   indices[], which may be the same array; negative ones are masked. */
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

/* A Vec with its ghosts, while kernels use it. Every call that follows a Begin must be made, also after a failure. They
   do nothing to a struct that is all zeros, or that did not get the Vec's array. */
typedef struct {
  double   *data, *ghosts; /* in the back end's memory */
  Space     space;
  VecAccess access;
  PetscBool staged; /* the Vec's own array is not `data` */
  double   *leaves; /* the ghosts, where that array is */
  int       unset;
} GhostedArray;

/* Collective. `data` can be read after Begin, and `ghosts` after Finish. Then end its `access`. */
PetscErrorCode GhostedReadBegin(Space space, Vec x, GhostedArray *array);
PetscErrorCode GhostedReadFinish(GhostedArray *array);

/* Collective. Both arrays start as zero, unless the Vec is added to, and but for its first `unset` entries. `ghosts`
   can be added to until Send, and `data` until End. A rank that has `failed` sends NaN for its ghosts. */
PetscErrorCode GhostedWriteBegin(Space space, Vec y, PetscBool add, int unset, GhostedArray *array);
PetscErrorCode GhostedWriteSend(GhostedArray *array, PetscBool failed);
PetscErrorCode GhostedWriteEnd(GhostedArray *array, PetscBool failed);
