/* The constructors of our preconditioners and smoothers. */
#pragma once

#include <petscksp.h>

PetscErrorCode KSPCreate_CeedPolynomial(KSP ksp);
PetscErrorCode PCCreate_CeedAssembled(PC pc);
PetscErrorCode PCCreate_CeedPMG(PC pc);
PetscErrorCode PCCreate_CeedSchwarz(PC pc);
