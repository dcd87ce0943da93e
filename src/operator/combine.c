#include "operator/combine.h"
#include "operator/loop.h"

static PetscBool IsCoefficient(const Operand *operand)
{
  return operand->data && !operand->restriction;
}

static PetscBool AreAlike(const Operand *x, const Operand *y)
{
  if (x->kind != y->kind || x->components != y->components || x->value != y->value || x->gradient != y->gradient)
    return PETSC_FALSE;
  if (IsCoefficient(x)) return IsCoefficient(y) && x->data->bytes == y->data->bytes && x->offset == y->offset;
  return x->basis == y->basis && x->restriction == y->restriction && !x->data && !y->data;
}

/* A function of ours that has coefficients is linear in them, and one that has no fields is zero. */
static PetscBool CanCombine(const Integrand *x, const Integrand *y)
{
  PetscBool coefficients = PETSC_FALSE, fields = PETSC_FALSE;

  if (x->domain != y->domain || x->geometry != y->geometry || x->numInputs != y->numInputs ||
      x->numOutputs != y->numOutputs || x->pointwise->userText || strcmp(x->pointwise->source, y->pointwise->source))
    return PETSC_FALSE;
  for (int k = 0; k < x->numInputs; k++) {
    if (!AreAlike(&x->inputs[k], &y->inputs[k])) return PETSC_FALSE;
    coefficients |= IsCoefficient(&x->inputs[k]);
  }
  for (int k = 0; k < x->numOutputs; k++) {
    if (!AreAlike(&x->outputs[k], &y->outputs[k])) return PETSC_FALSE;
    fields |= x->outputs[k].kind != FIELD_ABSENT;
  }
  return coefficients || !fields;
}

static PetscErrorCode CombineBuffers(double a, Buffer x, double b, Buffer y, Buffer *sum)
{
  const long long count = (long long)(x->bytes / sizeof(double));

  PetscFunctionBegin;
  PetscCall(BufferCreate(x->backend, x->bytes, NULL, sum));
  PetscCall(LoopRun(x->backend, "axpby", count, &(AxpbyArguments){count, a, b, x->memory, y->memory, (*sum)->memory},
                    3.0 * (double)count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddCombination(double a, const Integrand *x, double b, const Integrand *y, Operator sum)
{
  Buffer         made[MAX_OPERANDS] = {NULL};
  Integrand      is                 = *x;
  PetscErrorCode status             = PETSC_SUCCESS;

  PetscFunctionBegin;
  for (int k = 0; k < is.numInputs && !status; k++) {
    if (!IsCoefficient(&is.inputs[k])) continue;
    status            = CombineBuffers(a, x->inputs[k].data, b, y->inputs[k].data, &made[k]);
    is.inputs[k].data = made[k];
  }
  if (!status) status = OperatorAddIntegral(sum, &is);
  for (int k = 0; k < is.numInputs; k++) PetscCall(Release(&made[k]));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorCombine(double a, Operator x, double b, Operator y, Operator *sum)
{
  PetscBool      can    = x->rows == y->rows && x->columns == y->columns && x->numIntegrals == y->numIntegrals;
  PetscErrorCode status = PETSC_SUCCESS;

  PetscFunctionBegin;
  *sum = NULL;
  for (int k = 0; k < x->numIntegrals && can; k++) can = CanCombine(&x->integrals[k]->is, &y->integrals[k]->is);
  PetscCall(OnAllRanks(OperatorComm(x), &can));
  if (!can) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OperatorCreate(x->rows, x->columns, sum));
  for (int k = 0; k < x->numIntegrals && !status; k++)
    status = AddCombination(a, &x->integrals[k]->is, b, &y->integrals[k]->is, *sum);
  status = FailOnAllRanks(OperatorComm(x), status);
  if (status) PetscCall(Release(sum));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
