/* The kernels that a back end has loaded, found again by their text. */
#pragma once

#include "jit/compiler.h"
#include "jit/library.h"
#include "operator/backend.h"

struct _n_Kernel {
  Kernel  next;
  char    entry[128];
  Text    source;
  void   *function;
  Library library;     /* CPU */
  void   *module;      /* GPU */
  size_t  sharedBytes; /* GPU: what its limit on shared memory has been raised to */
};

typedef struct {
  Compiler compiler;
  Kernel   first;
  PetscErrorCode (*load)(Kernel kernel, Text binary); /* leaves a function that the binary lacks NULL */
  PetscErrorCode (*unload)(Kernel kernel);
} LoadedKernels;

PetscErrorCode LoadedKernelsGet(LoadedKernels *kernels, const char entry[], const char source[], Kernel *kernel);
PetscErrorCode LoadedKernelsAnnounce(const LoadedKernels *kernels, const char source[]);
PetscErrorCode LoadedKernelsClear(LoadedKernels *kernels);
