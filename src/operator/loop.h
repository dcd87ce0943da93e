/* Kernels that are one loop over independent entries. */
#pragma once

#include "operator/backend.h"

static inline Grid GridOfLoop(PetscInt64 count)
{
  return (Grid){CeilDiv(count, 256), 256};
}

/* Runs ceedgen_NAME of kernels/vector/NAME.h on so many entries. */
PetscErrorCode LoopRun(const Backend *backend, const char name[], PetscInt64 count, const void *arguments,
                       PetscLogDouble flops);

/* Starts to compile it on a spare core. */
PetscErrorCode LoopAnnounce(const Backend *backend, const char name[]);

/* Likewise, once, for those that most runs on a GPU need, if there are cores to spare for a guess. They would hold up
   any kernel that is announced just after them. */
PetscErrorCode LoopAnnounceCommon(const Backend *backend);
