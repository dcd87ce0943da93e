#include "operator/vecaccess.h"
#include "sys/map.h"

/* A duplicate of the Vec inherits this, but has another id. */
typedef struct {
  Shared        shared;
  PetscObjectId owner;
  uint64_t      hash;
  Buffer        buffer;
} * DeviceCopy;

static const char copyName[] = "CeedGenDeviceCopy";

PetscErrorCode VecIsInReach(const Backend *backend, Vec vec, PetscBool *inReach)
{
  PetscBool bound = PETSC_TRUE;

  PetscFunctionBegin;
  *inReach = !backend->onDevice;
  if (backend->usesDeviceVecs) PetscCall(VecBoundToCPU(vec, &bound));
  if (!bound) PetscCall(HasDeviceType(vec, inReach));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecAccessGetArray(const Backend *backend, Vec vec, VecAccessMode mode, VecAccess *access)
{
  double       **array = &access->array;
  const double **fixed = (const double **)array;

  PetscFunctionBegin;
  *access = (VecAccess){.backend = backend, .mode = mode};
  if (backend && backend->onDevice) PetscCall(VecIsInReach(backend, vec, &access->onDevice));
  if (backend && access->onDevice) PetscCall(backend->join());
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

static PetscErrorCode DeviceCopyClear(void *object)
{
  return Release(&((DeviceCopy)object)->buffer);
}

PetscErrorCode VecAccessBeginLasting(const Backend *backend, Vec vec, VecAccess *access)
{
  PetscObjectId id;
  PetscInt      n;
  DeviceCopy    copy;

  PetscFunctionBegin;
  PetscCall(VecAccessGetArray(backend, vec, VEC_READ, access));
  if (access->onDevice || !backend->onDevice)
    PetscFunctionReturn(BufferBorrow(backend, access->array, &access->buffer));
  PetscCall(VecGetLocalSize(vec, &n));
  PetscCall(PetscObjectGetId((PetscObject)vec, &id));
  PetscCall(SharedQuery((PetscObject)vec, copyName, &copy));
  const uint64_t hash = HashBytes(0, access->array, n * sizeof(double));

  if (!copy || copy->owner != id || copy->hash != hash) { /* a new buffer, since a Mat may hold the old one */
    PetscCall(SharedNewOn(vec, copyName, DeviceCopyClear, &copy));
    PetscCall(BufferCreate(backend, n * sizeof(double), access->array, &copy->buffer));
    copy->owner = id;
    copy->hash  = hash;
  }
  access->buffer = Retain(copy->buffer);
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
