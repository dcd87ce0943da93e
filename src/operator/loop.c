#include "operator/loop.h"
#include "sys/threads.h"

#define SOURCE "#include \"vector/%s.h\"\n"

PetscErrorCode LoopRun(const Backend *backend, const char name[], PetscInt64 count, const void *arguments,
                       PetscLogDouble flops)
{
  char   entry[64], source[64];
  Kernel kernel;

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(entry, sizeof entry, "ceedgen_%s", name));
  PetscCall(PetscSNPrintf(source, sizeof source, SOURCE, name));
  PetscCall(backend->compile(entry, source, &kernel));
  PetscCall(backend->launch(kernel, GridOfLoop(count), arguments, flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LoopAnnounce(const Backend *backend, const char name[])
{
  char source[64];

  return PetscSNPrintf(source, sizeof source, SOURCE, name) ?: backend->announce(source);
}

PetscErrorCode LoopAnnounceCommon(const Backend *backend)
{
  static const char *const names[] = {"localglobal", "scatter", "slots",     "rebatch",
                                      "rows",        "noise",   "precision", "parts"};
  static PetscBool         done;

  PetscFunctionBegin;
  if (done || !backend->onDevice || !HasCoresToSpare()) PetscFunctionReturn(PETSC_SUCCESS);
  done = PETSC_TRUE;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(names); k++) PetscCall(LoopAnnounce(backend, names[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
