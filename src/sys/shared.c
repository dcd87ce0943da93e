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

/* A container on the owner's communicator would use up a tag, and hang the others if one rank made it alone. */
PetscErrorCode SharedAttach(PetscObject owner, const char name[], void *object)
{
  PetscContainer container = NULL;

  PetscFunctionBegin;
  if (object) {
    PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &container));
    PetscCall(PetscContainerSetPointer(container, Retain(object)));
    PetscCall(PetscContainerSetCtxDestroy(container, (PetscCtxDestroyFn *)Release));
  }
  PetscCall(PetscObjectCompose(owner, name, (PetscObject)container));
  PetscCall(PetscContainerDestroy(&container));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SharedQuery(PetscObject owner, const char name[], void *address)
{
  return PetscObjectContainerQuery(owner, name, address);
}

PetscErrorCode SharedAllocateOn(PetscObject owner, const char name[], size_t bytes, PetscErrorCode (*clear)(void *),
                                void *address)
{
  PetscFunctionBegin;
  PetscCall(SharedAllocate(bytes, clear, address));
  PetscCall(SharedAttach(owner, name, *(void **)address));
  PetscCall(Release(&(void *){*(void **)address}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SharedQueryOrAllocate(PetscObject owner, const char name[], size_t bytes,
                                     PetscErrorCode (*clear)(void *), void *address)
{
  PetscFunctionBegin;
  PetscCall(SharedQuery(owner, name, address));
  if (!*(void **)address) PetscCall(SharedAllocateOn(owner, name, bytes, clear, address));
  PetscFunctionReturn(PETSC_SUCCESS);
}
