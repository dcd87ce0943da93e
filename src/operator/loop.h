/* Kernels that are one loop over independent entries. */
#pragma once

#include "operator/backend.h"

static inline Grid GridOfLoop(PetscInt64 count)
{
  return (Grid){CeilDiv(count, 256), 256};
}

/* Runs ceedgen_NAME of kernels/vector/NAME.h, on a grid or on so many entries. */
PetscErrorCode LoopRunOn(const Backend *backend, const char name[], Grid grid, const void *arguments, PetscLogDouble flops);

#define LoopRun(backend, name, count, ...) LoopRunOn(backend, name, GridOfLoop(count), __VA_ARGS__)
