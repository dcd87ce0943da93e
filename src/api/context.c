/* A function's context in the memory of a back end. */
#include "api/api.h"

/* NaNs follow a context, so that a function that was given none, or a short one, shows it and does not crash. */
enum { CONTEXT_PADDING = 1024 };

/* An application overwrites its buffer; a Mat keeps the one that it has. */
PetscErrorCode UpdateContext(CeedGenOperator term, PetscBool forMatrix)
{
  CeedGenFunction function = term->function;
  Buffer         *buffer   = &term->contexts[forMatrix];
  const size_t    bytes    = function->contextBytes + CONTEXT_PADDING;
  char           *padded;

  PetscFunctionBegin;
  if (*buffer && term->contextStates[forMatrix] == ((PetscObject)function)->state) PetscFunctionReturn(PETSC_SUCCESS);
  if (!*buffer || forMatrix || (*buffer)->bytes != bytes) {
    PetscCall(Release(buffer));
    PetscCall(BufferCreate(term->domain->backend, bytes, NULL, buffer));
    if (!forMatrix) PetscCall(PetscObjectStateIncrease((PetscObject)term));
  }
  PetscCall(PetscMalloc1(bytes, &padded));
  memset(padded, 0xff, bytes);
  PetscCall(PetscMemcpy(padded, function->context, function->contextBytes));
  PetscCall(term->domain->backend->upload((*buffer)->memory, padded, bytes));
  PetscCall(PetscFree(padded));
  term->contextStates[forMatrix] = ((PetscObject)function)->state;
  PetscFunctionReturn(PETSC_SUCCESS);
}
