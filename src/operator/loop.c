#include "operator/loop.h"

PetscErrorCode LoopRunOn(const Backend *backend, const char name[], Grid grid, const void *arguments, PetscLogDouble flops)
{
  char   entry[64], source[64];
  Kernel kernel;

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(entry, sizeof entry, "ceedgen_%s", name));
  PetscCall(PetscSNPrintf(source, sizeof source, "#include \"vector/%s.h\"\n", name));
  PetscCall(backend->compile(entry, source, &kernel));
  PetscCall(backend->launch(kernel, grid, arguments, flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}
