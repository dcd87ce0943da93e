/* The back ends that there are. */
#pragma once

#include "operator/backend.h"

/* Not collective. Where the back end cannot run, *backend is NULL and *why names the cause and the way out. */
PetscErrorCode BackendGetCPU(const Backend **backend, const char **why);
PetscErrorCode BackendGetCUDA(const Backend **backend, const char **why);

/* After BackendGetCUDA(): whether this rank has a GPU that the user has not switched off, usable or not. */
PetscBool GpuIsPresent(void);
