/* The host's threads, with which a rank fills its spare cores during set-up. */
#pragma once

#include "sys/versions.h"
#include <pthread.h>

/* Finds how many cores this rank may fill, which is 1 until then. */
PetscErrorCode ThreadsInitialize(void);
int            CountOwnCores(void);

/* For work that may turn out not to be needed. */
static inline PetscBool HasCoresToSpare(void)
{
  return CountOwnCores() >= 4;
}

/* Returns whether it has started. Signals go to the program's threads, except for faults. */
PetscBool StartThread(size_t stackBytes, void *(*run)(void *), void *argument, pthread_t *thread);

/* A loop is cut into slices that run side by side. Their function must not call PETSc. */
enum { MAX_SLICES = 8 };

typedef struct {
  int        number;
  PetscCount first, end;
} Slice;

typedef PetscBool SliceFn(void *context, Slice slice);

#define FOR_IN_SLICE(k, slice) for (PetscCount k = (slice).first; (k) < (slice).end; (k)++)

/* For `count` items, each of which costs as much as moving `width` numbers. A short loop has one slice. */
int CountSlices(PetscCount count, PetscCount width);

/* Returns whether all calls did so. */
PetscBool ForSlices(PetscCount count, PetscCount width, SliceFn *run, void *context);
