/* -mat_ceedgen_check: our Jacobian and residual beside PETSc's own. */
#pragma once

#include "ds/routines.h"

/* Collective. `mats` are the two that PETSc's routine would get, and `wanted` says which of them have just been filled
   by kernels and are to be compared. Prints one line for each. */
PetscErrorCode CompareWithPETSc(const RoutineArguments *arguments, const Backend *backend, const Mat mats[2],
                                const PetscBool wanted[2]);
