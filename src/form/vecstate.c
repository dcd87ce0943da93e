#include "form/vecstate.h"
#include "operator/vecaccess.h"
#include "sys/map.h"
#include <petsc/private/vecimpl.h>

/* A duplicate of the Vec inherits this, but has another id. */
typedef struct {
  Shared           shared;
  PetscObjectId    id;
  PetscObjectState state;
  uint64_t         hash;
} * VecChecksum;

static const char checksumName[] = "CeedGenContents";

static PetscBool HasForeignArray(Vec vec)
{
  const struct {
    VECHEADER
  } *header = vec->data;

  return vec->petscnative && header->array != header->array_allocated;
}

static PetscErrorCode HashOnHost(Vec vec, uint64_t *hash)
{
  const double *values;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(vec, &values));
  *hash = HashBytes(0, values, sizeof *values * vec->map->n);
  PetscCall(VecRestoreArrayRead(vec, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc takes the Vec's arrays on the host and on the device for equal. If they are not, it learns which has changed.
 */
static PetscErrorCode Reconcile(const Backend *backend, Vec vec, uint64_t old, uint64_t *hash)
{
  PetscErrorCode status;
  double        *values;
  VecAccess      access;

  PetscFunctionBegin;
  if (*hash != old) {
    PetscCall(VecGetArray(vec, &values));
    PetscCall(VecRestoreArray(vec, &values));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (!backend->usesDeviceVecs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(vec->map->n, &values));
  status = VecAccessBegin(backend, vec, PETSC_FALSE, &access);
  if (!status) status = backend->download(values, access.buffer->memory, sizeof *values * vec->map->n);
  if (!status) *hash = HashBytes(0, values, sizeof *values * vec->map->n);
  CallAnyway(status, VecAccessEnd(&access));
  PetscCall(PetscFree(values));
  if (!status && *hash != old) status = VecAccessBegin(backend, vec, PETSC_TRUE, &access);
  CallAnyway(status, VecAccessEnd(&access));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecUpdateState(const Backend *backend, Vec vec, PetscBool always)
{
  PetscObject object = (PetscObject)vec;
  VecChecksum contents;
  PetscBool   known, same;
  uint64_t    hash;

  PetscFunctionBegin;
  PetscCall(SharedQuery(object, checksumName, &contents));
  if (!contents || contents->id != object->id) {
    PetscCall(SharedNewOn(vec, checksumName, NULL, &contents));
    contents->id = object->id, contents->state = -1;
  }
  known = contents->state == object->state;
  hash  = contents->hash;
  if (!known || always || HasForeignArray(vec)) PetscCall(HashOnHost(vec, &hash));
  if (known && vec->offloadmask == PETSC_OFFLOAD_BOTH && (always || hash != contents->hash))
    PetscCall(Reconcile(backend, vec, contents->hash, &hash));
  same = !known || hash == contents->hash;
  PetscCall(OnAllRanks(PetscObjectComm(object), &same));
  if (!same) PetscCall(PetscObjectStateIncrease(object));
  contents->state = object->state;
  contents->hash  = hash;
  PetscFunctionReturn(PETSC_SUCCESS);
}
