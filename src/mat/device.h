/* What an AIJ on the device needs beyond one on the host. These calls take either. */
#pragma once

#include "sys/device.h"
#include "sys/sys.h"
#include <petsc/private/matimpl.h>

static inline PetscBool IsDeviceAIJ(Mat mat)
{
  return IsDeviceMatType(((PetscObject)mat)->type_name);
}

/* Makes the values on the host current: now, or when PETSc is about to read them without asking. */
PetscErrorCode DeviceAIJCopyToHost(Mat aij);
PetscErrorCode DeviceAIJGuard(Mat aij);

/* MatDiagonalScale() with Vecs of any kind. */
PetscErrorCode AIJDiagonalScale(Mat aij, Vec left, Vec right);
