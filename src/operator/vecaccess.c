#include "operator/vecaccess.h"

PetscErrorCode VecAccessGetArray(const Backend *backend, Vec vec, VecAccessMode mode, VecAccess *access)
{
  double       **array = &access->array;
  const double **fixed = (const double **)array;
  PetscBool      bound = PETSC_TRUE;

  PetscFunctionBegin;
  *access = (VecAccess){.backend = backend, .mode = mode};
  if (backend->usesDeviceVecs) PetscCall(VecBoundToCPU(vec, &bound));
  if (!bound) PetscCall(HasDeviceType(vec, &access->onDevice));
  if (access->onDevice) PetscCall(backend->join());
  if (mode == VEC_READ)
    PetscCall(access->onDevice ? VecGetArrayReadAndMemType(vec, fixed, NULL) : VecGetArrayRead(vec, fixed));
  else if (!access->onDevice) PetscCall((mode == VEC_WRITE ? VecGetArrayWrite : VecGetArray)(vec, array));
  else PetscCall((mode == VEC_WRITE ? VecGetArrayWriteAndMemType : VecGetArrayAndMemType)(vec, array, NULL));
  access->vec = vec;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecAccessBegin(const Backend *backend, Vec vec, PetscBool modify, VecAccess *access)
{
  PetscInt n;

  PetscFunctionBegin;
  PetscCall(VecAccessGetArray(backend, vec, modify ? VEC_MODIFY : VEC_READ, access));
  PetscCall(VecGetLocalSize(vec, &n));
  if (access->onDevice || !backend->onDevice) PetscCall(BufferBorrow(backend, access->array, &access->buffer));
  else PetscCall(BufferCreate(backend, n * sizeof(double), access->array, &access->buffer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecAccessEnd(VecAccess *access)
{
  const PetscBool onDevice = access->onDevice;
  Vec             vec      = access->vec;
  PetscErrorCode  status   = PETSC_SUCCESS;

  PetscFunctionBegin;
  if (!vec) PetscFunctionReturn(PETSC_SUCCESS);
  access->vec = NULL;
  if (access->mode != VEC_READ && access->buffer && !access->buffer->borrowed)
    status = access->backend->download(access->array, access->buffer->memory, access->buffer->bytes);
  PetscCall(Release(&access->buffer));
  if (access->mode == VEC_READ)
    PetscCall((onDevice ? VecRestoreArrayReadAndMemType : VecRestoreArrayRead)(vec, (const double **)&access->array));
  else if (access->mode == VEC_WRITE)
    PetscCall((onDevice ? VecRestoreArrayWriteAndMemType : VecRestoreArrayWrite)(vec, &access->array));
  else PetscCall((onDevice ? VecRestoreArrayAndMemType : VecRestoreArray)(vec, &access->array));
  if (onDevice) CallAnyway(status, access->backend->join());
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
