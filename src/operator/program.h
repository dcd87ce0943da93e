/* A compiled kernel of an integral, with the arguments that do not change between launches. */
#pragma once

#include "operator/plan.h"

typedef struct {
  PetscInt64       firstBatch, numBatches;
  double          *in, *inGhosts, *out, *outGhosts; /* for the active fields; `out` also takes element matrices */
  int              row, column;                     /* as in Arguments */
  const long long *rowStarts;
} Launch;

/* The program must not outlive the integral. Release() it. */
PetscErrorCode ProgramCreate(Integral integral, Task task, Program *program);
PetscErrorCode ProgramLaunch(Program program, const Launch *launch);

/* Adds the product, or its transpose, on some batches. Compiles in the first call that has any. */
PetscErrorCode IntegralApply(Integral integral, PetscBool transpose, const Launch *launch);
