/* The hook of SNES, which a TS also needs where it never sets its SNES up. */
#pragma once

#include <petscsnes.h>

/* If the options, the DM or a Mat ask for ceedgen, our routines replace PETSc's among the DM's local callbacks. */
PetscErrorCode SNESReplaceCallbacks(SNES snes, PetscBool *asked);
