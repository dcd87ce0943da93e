#include "operator/equal.h"
#include "operator/loop.h"

enum { SAMPLE_BYTES = 16384 };

/* Of the first `count` words. */
static PetscErrorCode CompareOnDevice(Buffer x, Buffer y, long long count, PetscBool *equal)
{
  const Backend *backend = x->backend;
  int            differ  = 0;
  PetscErrorCode status;
  Buffer         flag;

  PetscFunctionBegin;
  PetscCall(BufferCreate(backend, sizeof differ, &differ, &flag));
  status = LoopRun(backend, "differ", count, &(DifferArguments){count, x->memory, y->memory, flag->memory}, 0);
  if (!status) status = backend->download(&differ, flag->memory, sizeof differ);
  PetscCall(Release(&flag));
  PetscCall(status);
  *equal = !differ;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Clears *equal if they differ. On a GPU, their ends settle most cases without a kernel. */
static PetscErrorCode CompareBuffers(Buffer x, Buffer y, PetscBool *equal)
{
  char ends[2][SAMPLE_BYTES];

  PetscFunctionBegin;
  if (!*equal || (x == y && !(x && x->borrowed))) PetscFunctionReturn(PETSC_SUCCESS);
  *equal = x && y && !x->borrowed && !y->borrowed && x->bytes == y->bytes;
  if (!*equal || !x->bytes) PetscFunctionReturn(PETSC_SUCCESS);
  if (!x->backend->onDevice) PetscFunctionReturn(PetscMemcmp(x->memory, y->memory, x->bytes, equal));
  const size_t size = PetscMin(x->bytes, SAMPLE_BYTES), rest = x->bytes - size;

  for (int k = 0; k < 2; k++) PetscCall(x->backend->download(ends[k], (const char *)(k ? y : x)->memory + rest, size));
  *equal = !memcmp(ends[0], ends[1], size);
  if (*equal && rest) PetscCall(CompareOnDevice(x, y, CeilDiv((PetscInt64)rest, sizeof(long long)), equal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompareOperands(const Operand *x, const Operand *y, PetscBool *equal)
{
  *equal = x->kind == y->kind && x->components == y->components && x->value == y->value && x->gradient == y->gradient &&
           x->basis == y->basis && x->restriction == y->restriction && x->offset == y->offset;
  return CompareBuffers(x->data, y->data, equal);
}

static PetscErrorCode CompareIntegrands(const Integrand *x, const Integrand *y, PetscBool *equal)
{
  PetscFunctionBegin;
  PetscCall(PetscStrcmp(x->pointwise->userText, y->pointwise->userText, equal));
  *equal = *equal && x->domain == y->domain && x->geometry == y->geometry && x->cloud == y->cloud &&
           x->numInputs == y->numInputs && x->numOutputs == y->numOutputs &&
           !strcmp(x->pointwise->source, y->pointwise->source);
  PetscCall(CompareBuffers(x->context, y->context, equal));
  for (int k = 0; k < x->numInputs && *equal; k++) PetscCall(CompareOperands(&x->inputs[k], &y->inputs[k], equal));
  for (int k = 0; k < x->numOutputs && *equal; k++) PetscCall(CompareOperands(&x->outputs[k], &y->outputs[k], equal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorEqual(Operator x, Operator y, PetscBool *equal)
{
  PetscFunctionBegin;
  *equal = x->rows == y->rows && x->columns == y->columns && x->numIntegrals == y->numIntegrals;
  for (int k = 0; k < x->numIntegrals && *equal; k++)
    PetscCall(CompareIntegrands(&x->integrals[k]->is, &y->integrals[k]->is, equal));
  PetscFunctionReturn(PETSC_SUCCESS);
}
