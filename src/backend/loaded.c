#include "backend/loaded.h"

PetscErrorCode LoadedKernelsGet(LoadedKernels *kernels, const char entry[], const char source[], Kernel *kernel)
{
  struct _n_Kernel made   = {.next = kernels->first};
  const size_t     length = strlen(source);
  Text             binary;

  PetscFunctionBegin;
  for (Kernel known = kernels->first; known; known = known->next) {
    if (known->source.length != length || strcmp(known->entry, entry) || strcmp(known->source.data, source)) continue;
    *kernel = known;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscStrncpy(made.entry, entry, sizeof made.entry));
  PetscCall(CompilerGetBinary(&kernels->compiler, entry, source, &binary));
  const PetscErrorCode loaded = kernels->load(&made, binary);

  PetscCall(TextDestroy(&binary));
  PetscCall(loaded);
  if (!made.function) PetscCall(kernels->unload(&made));
  PetscCheck(made.function, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The kernel's text exports no function %s; -ceedgen_dump_source DIR writes the text", entry);
  PetscCall(TextAddBytes(&made.source, source, length));
  PetscCall(PetscNew(kernel));
  **kernel       = made;
  kernels->first = *kernel;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LoadedKernelsAnnounce(const LoadedKernels *kernels, const char source[])
{
  const size_t length = strlen(source);

  for (Kernel known = kernels->first; known; known = known->next)
    if (known->source.length == length && !strcmp(known->source.data, source)) return PETSC_SUCCESS;
  return CompilerAnnounce(&kernels->compiler, source);
}

PetscErrorCode LoadedKernelsClear(LoadedKernels *kernels)
{
  PetscFunctionBegin;
  while (kernels->first) {
    Kernel kernel = kernels->first;

    kernels->first = kernel->next;
    PetscCall(kernels->unload(kernel));
    PetscCall(TextDestroy(&kernel->source));
    PetscCall(PetscFree(kernel));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
