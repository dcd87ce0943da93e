/* The hook of SNES, which a TS also needs where it never sets its SNES up. */
#pragma once

#include <petscts.h>

/* If the options, the DM or a Mat ask for ceedgen, our routines replace PETSc's among the DM's local callbacks. */
PetscErrorCode SNESReplaceCallbacks(SNES snes, PetscBool *asked);

/* PETSc's private function through which a TS calls a local right-hand side; known once a SNES has asked for us. */
TSRHSFunctionFn *GetCallerOfLocalRHS(void);
