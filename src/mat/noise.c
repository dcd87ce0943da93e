#include "mat/noise.h"
#include "backend/backends.h"
#include "interface/loops.h"
#include "operator/vecaccess.h"
#include "operator/loop.h"

PetscErrorCode VecSetNoise(Vec v)
{
  const Backend *backend = NULL;
  PetscErrorCode status  = PETSC_SUCCESS;
  PetscInt       start, end;
  PetscBool      deviceType;
  VecAccess      access;

  PetscFunctionBegin;
  PetscCall(VecGetOwnershipRange(v, &start, &end));
  PetscCall(HasDeviceType(v, &deviceType));
  if (deviceType) PetscCall(BackendGetCUDA(&backend, NULL));
  PetscCall(VecAccessGetArray(backend, v, VEC_WRITE, &access));
  if (backend && access.onDevice) {
    status = LoopRun(backend, "noise", end - start, &(NoiseArguments){end - start, start, access.array}, 0);
  } else
    for (PetscInt k = start; k < end; k++) access.array[k - start] = NoiseAt(k);
  CallAnyway(status, VecAccessEnd(&access));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
