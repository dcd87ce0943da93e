/* A function's context in the memory of a back end. */
#include "api/api.h"

/* NaNs follow a context, for an index that only the real inputs send past its end. */
enum { CONTEXT_PADDING = 1024 };

static PetscBool IsInUse(CeedGenOperator term)
{
  return term->contexts[0] || term->contexts[1];
}

static PetscErrorCode VerifyTerms(CeedGenOperator op)
{
  PetscFunctionBegin;
  for (CeedGenOperator *term = op->terms; term < op->terms + op->numTerms; term++)
    if (IsInUse(*term)) PetscCall(FunctionVerify((*term)->function, (*term)->domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Some ranks alone may have set a context. */
PetscErrorCode VerifyNewContexts(CeedGenOperator op)
{
  PetscFunctionBegin;
  CallOnAllRanks(CommOf(op), VerifyTerms(op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An application overwrites its buffer; a Mat keeps the one that it has. */
PetscErrorCode UpdateContext(CeedGenOperator term, PetscBool forMatrix)
{
  CeedGenFunction function = term->function;
  Buffer         *buffer   = &term->contexts[forMatrix];
  const size_t    bytes    = function->contextBytes + CONTEXT_PADDING;
  char           *padded;

  PetscFunctionBegin;
  if (!IsInUse(term)) PetscCall(FunctionVerify(function, term->domain));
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
