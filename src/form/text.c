#include "form/text.h"
#include "operator/emit.h"

/* The flops are a guess from the sizes of the fields. */
PetscErrorCode WriteTextFunction(TermLayout *layout)
{
  const PointFunction *function = &layout->term->function;
  const int            dim = layout->term->region->dim, entries = layout->activeSize[IN] * layout->activeSize[OUT];
  Integrand           *is    = &layout->is;
  double               flops = layout->size[IN] + (2.0 * dim - 1) * layout->size[OUT] * (1 + function->physical);
  Text                 text  = {0};
  UserLayout           user  = {function->physical, function->matrix != NULL, -1};

  PetscFunctionBegin;
  is->context = function->context;
  if (!function->needsGeometry) is->geometry = NULL;
  if (is->geometry && layout->group->normal) {
    PetscCheck(is->numInputs < MAX_OPERANDS, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
               "On facets, the number of inputs is %d, and must be from 0 to %d", is->numInputs, MAX_OPERANDS - 1);
    is->inputs[user.normal = is->numInputs++] = (Operand){FIELD_UNIFORM, 3, .data = layout->group->normal};
  }
  if (function->matrix)
    is->outputs[is->numOutputs++] =
        (Operand){FIELD_POINT, entries, .data = function->matrix, .offset = (size_t)layout->group->firstSlot * entries};
  flops = (flops + 0.5 * entries) * (function->matrix ? layout->activeSize[IN] : 1);
  for (int side = IN; side <= OUT; side++) {
    user.counts[side]      = layout->term->counts[side];
    user.sizes[side]       = layout->size[side];
    user.activeSizes[side] = layout->activeSize[side];
    PetscCall(PetscArraycpy(user.fields[side], layout->uses[side], user.counts[side]));
  }
  PetscCall(UserLayoutEmit(&user, &text));
  PetscCall(PointwiseCreate(text.data, function->name, flops, &is->pointwise));
  PetscCall(TextDestroy(&text));
  PetscCall(PetscStrallocpy(function->source, &is->pointwise->userText));
  PetscFunctionReturn(PETSC_SUCCESS);
}
