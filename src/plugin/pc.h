/* For the hooks on PCs. */
#pragma once

#include <petscpc.h>

/* Calls PETSc's constructor, and puts `setUp` in the place of its set-up, which SetUpOriginal() runs. */
PetscErrorCode PCCreateWithSetUp(PC pc, PetscErrorCode (*setUp)(PC));
PetscErrorCode SetUpOriginal(PC pc);
