/* The constructors of our preconditioners. */
#pragma once

#include <petscpc.h>

PetscErrorCode PCCreate_CeedAssembled(PC pc);
PetscErrorCode PCCreate_CeedPMG(PC pc);
