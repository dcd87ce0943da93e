/* What an AIJ on the device needs beyond one on the host. These calls take either. */
#pragma once

#include "sys/device.h"
#include "sys/sys.h"
#include <petsc/private/matimpl.h>

static inline PetscBool IsDeviceAIJ(Mat mat)
{
  return IsDeviceMatType(((PetscObject)mat)->type_name);
}

/* Makes the values on the host current. */
PetscErrorCode DeviceAIJCopyToHost(Mat aij);

/* Keeps PETSc from reading stale values on the host in its graphs and products. */
PetscErrorCode DeviceAIJGuard(Mat aij);

/* MatDiagonalScale() with Vecs of any kind. */
PetscErrorCode AIJDiagonalScale(Mat aij, Vec left, Vec right);
