/* The kernels that a back end has loaded, found again by their text. */
#pragma once

#include "jit/compiler.h"
#include "operator/backend.h"

struct _n_Kernel {
  Kernel next;
  char  *entry, *source;
  size_t length;            /* of the source */
  void  *module, *function; /* the back end's */
  size_t sharedBytes;       /* GPU: what its limit on shared memory has been raised to */
};

typedef struct {
  Compiler compiler;
  Kernel   first;

  /* load() sets the module and the function, and leaves a function that the binary lacks NULL. */
  PetscErrorCode (*load)(Text binary, const char entry[], void **module, void **function);
  PetscErrorCode (*unload)(void *module);
} LoadedKernels;

PetscErrorCode LoadedKernelsGet(LoadedKernels *kernels, const char entry[], const char source[], Kernel *kernel);
PetscErrorCode LoadedKernelsClear(LoadedKernels *kernels);
