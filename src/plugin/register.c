/* Loading: the library's types, and its hooks. */
#include "api/object.h"
#include "ceedgen.h"
#include "mat/type.h"
#include "pc/types.h"
#include "plugin/constructors.h"
#include "plugin/hooks.h"

static PetscBool initialized;

static PetscErrorCode CeedGenFinalizePackage(void)
{
  PetscFunctionBegin;
  PetscCall(ForgetReplacedConstructors());
  initialized = PETSC_FALSE;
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
  PetscCall(PCRegister(PCCEEDSCHWARZ, PCCreate_CeedSchwarz));
  PetscCall(KSPRegister(KSPCEEDPOLYNOMIAL, KSPCreate_CeedPolynomial));
  PetscCall(HookOption());
  PetscCall(HookColorings());
  PetscCall(HookPlex());
  PetscCall(HookPCs());
  PetscCall(HookPointBlocks());
  PetscCall(HookSNES());
  PetscCall(HookTS());
  PetscCall(ListOptions());
  PetscFunctionReturn(PETSC_SUCCESS);
}

__attribute__((constructor)) static void OfferInitialization(void)
{
  initializePackage = CeedGenInitializePackage;
}

/* What -dll_append calls. */
PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_ceedgen(void)
{
  return CeedGenInitializePackage();
}
