/* Reference counting for the library's own structs. */
#include "sys/sys.h"

PetscErrorCode SharedAllocate(size_t bytes, PetscErrorCode (*clear)(void *), void *address)
{
  Shared *shared;

  PetscFunctionBegin;
  PetscCall(PetscCalloc(bytes, &shared));
  shared->references = 1;
  shared->clear      = clear;
  *(void **)address  = shared;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void *Retain(void *object)
{
  if (object) ((Shared *)object)->references++;
  return object;
}

PetscErrorCode Release(void *address)
{
  Shared *shared = *(void **)address;

  PetscFunctionBegin;
  *(void **)address = NULL;
  if (!shared || --shared->references) PetscFunctionReturn(PETSC_SUCCESS);
  if (shared->clear) PetscCall(shared->clear(shared));
  PetscCall(PetscFree(shared));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SharedAttach(PetscObject owner, const char name[], void *object)
{
  PetscFunctionBegin;
  if (object) PetscCall(PetscObjectContainerCompose(owner, name, Retain(object), (PetscCtxDestroyFn *)Release));
  else PetscCall(PetscObjectCompose(owner, name, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SharedQuery(PetscObject owner, const char name[], void *address)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectContainerQuery(owner, name, address));
  PetscFunctionReturn(PETSC_SUCCESS);
}
