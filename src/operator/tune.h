/* For the choices that fit kernels to a GPU. */
#pragma once

#include "sys/sys.h"

enum { WARP = 32, MAX_THREADS = 1024 /* in a block */ };

/* With so many values at each point, as in a stored metric, their loads need the registers. */
enum { MANY_STORED = 6 };

/* The -ceedgen_tune_* options override such choices, for experiments. */
static inline PetscErrorCode Tune(const char name[], int lowest, int highest, int *value)
{
  PetscInt given = *value;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetInt(NULL, "ceedgen_tune_", name, &given, NULL));
  PetscCheck(given == *value || (given >= lowest && given <= highest), PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "-ceedgen_tune_%s is %" PetscInt_FMT ", and must be from %d to %d", name + 1, given, lowest, highest);
  *value = (int)given;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The share of a block's threads that have work, in whole warps and at least two. */
static inline double Occupied(int threads)
{
  return (double)threads / (double)(WARP * PetscMax(CeilDiv(threads, WARP), 2));
}
