/* Loading: the library's types, and its hooks. */
#include "plugin/plugin.h"

static PetscBool initialized;

/* PETSc's constructors, under "class type". */
static PetscFunctionList originals;

static PetscErrorCode CeedGenFinalizePackage(void)
{
  PetscFunctionBegin;
  PetscCall(PetscFunctionListDestroy(&originals));
  initialized = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReplaceConstructor(PetscFunctionList *registry, const char className[], const char type[],
                                  PetscErrorCodeFn *ours)
{
  PetscErrorCodeFn *original;
  char              key[256];

  PetscFunctionBegin;
  PetscCall(PetscFunctionListFind(*registry, type, &original));
  if (!original) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSNPrintf(key, sizeof key, "%s %s", className, type));
  PetscCall(PetscFunctionListAdd(&originals, key, original));
  PetscCall(PetscFunctionListAdd(registry, type, ours));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReplaceAllConstructors(PetscFunctionList *registry, const char className[], PetscErrorCodeFn *ours)
{
  const char **types;
  int          count;

  PetscFunctionBegin;
  PetscCall(PetscFunctionListGet(*registry, &types, &count));
  for (int t = 0; t < count; t++) PetscCall(ReplaceConstructor(registry, className, types[t], ours));
  PetscCall(PetscFree(types));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GetReplacedConstructor(const char className[], const char type[], void *address)
{
  char key[256];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(key, sizeof key, "%s %s", className, type));
  PetscCall(PetscFunctionListFind(originals, key, address));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenInitializePackage - Registers `MATCEEDGEN` and its preconditioners, and lets `SNES` and `TS` fill such matrices

  Not Collective

  Note:
  A program that links the library calls this after `PetscInitialize()`, before it makes a mesh or a solver.
  `-dll_append libceedgen.so` does it for one that does not. Further calls do nothing. It fails if the library
  was built for another PETSc than the one that runs.

.seealso: `MATCEEDGEN`, `PCCEEDPMG`, `PCCEEDASSEMBLED`
@*/
PetscErrorCode CeedGenInitializePackage(void)
{
  if (initialized) return PETSC_SUCCESS;
  if (CheckRunningPetsc()) return PETSC_ERR_LIB; /* before PetscFunctionBegin, which may write to a struct of PETSc's */
  PetscFunctionBegin;
  initialized = PETSC_TRUE;
  PetscCall(PetscRegisterFinalize(CeedGenFinalizePackage));
  PetscCall(MatCeedGenRegister());
  PetscCall(PCRegister(PCCEEDASSEMBLED, PCCreate_CeedAssembled));
  PetscCall(PCRegister(PCCEEDPMG, PCCreate_CeedPMG));
  PetscCall(HookOption());
  PetscCall(HookColorings());
  PetscCall(HookPlex());
  PetscCall(HookPCs());
  PetscCall(HookPointBlocks());
  PetscCall(HookSNES());
  PetscCall(HookIRK());
  PetscCall(ListOptions());
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What -dll_append calls. */
PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_ceedgen(void)
{
  return CeedGenInitializePackage();
}
