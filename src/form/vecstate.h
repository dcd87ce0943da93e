/* Changes to a Vec that PETSc has not seen, because they were made through an array that it shares. */
#pragma once

#include "operator/backend.h"

/* Collective. Raises the Vec's state if its entries have changed since the last call, and the state has not. Without
   `always`, it reads them only if their array is not the Vec's own. */
PetscErrorCode VecUpdateState(const Backend *backend, Vec vec, PetscBool always);
