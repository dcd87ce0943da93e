/* Launches of an integral's kernels, which it compiles when they are first needed and then keeps. */
#pragma once

#include "operator/plan.h"

typedef struct {
  PetscInt64       firstBatch, numBatches;
  double          *in, *inGhosts, *out, *outGhosts; /* for the active fields; `out` also takes element matrices */
  int              row, column;                     /* as in Arguments */
  const long long *rowStarts;
  int              exclusive; /* as in Arguments */
  PetscBool        first;     /* nothing else has been written to the active vector */
  double           scale;     /* of what a product adds to the active vector */
} Launch;

/* Runs a kernel on some batches, adding to the output vectors. Compiles it in the first call that has any. */
PetscErrorCode IntegralRun(Integral integral, Task task, const Launch *launch);

/* Starts to compile it on a spare core, and returns. This is for a kernel that is sure to run. */
PetscErrorCode IntegralAnnounce(Integral integral, Task task);

/* Only compiles it. */
PetscErrorCode IntegralCompile(Integral integral, Task task);

/* Follows the launches of all batches, and of all rows of a diagonal. In a deterministic domain the contributions reach
 * the vectors only now. */
PetscErrorCode IntegralFinish(Integral integral, Task task, const Launch *launch);

void MemoryCountKernels(MemoryCount *memory, Integral integral);
