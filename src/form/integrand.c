#include "form/integrand.h"
#include "form/graphtext.h"
#include "form/mapping.h"
#include "form/table.h"
#include "form/text.h"

/* Each completes the integrand with its pointwise function. */
static PetscErrorCode (*const writers[])(TermLayout *) = {
    [FUNCTION_TEXT]     = WriteTextFunction,
    [FUNCTION_TABLE]    = WriteTableFunction,
    [FUNCTION_IDENTITY] = WriteIdentityFunction,
    [FUNCTION_GRAPH]    = WriteGraphFunction,
};

/* An earlier field with the same source or target, or k. */
static int FindLeader(const TermField fields[], int k)
{
  for (int j = 0; j < k && fields[k].map; j++)
    if (!fields[j].skipped && fields[j].map == fields[k].map && fields[j].shapes == fields[k].shapes &&
        fields[j].vec == fields[k].vec)
      return j;
  return k;
}

static PetscErrorCode AddOperands(TermLayout *layout, int side, Numbering numbering, Cache *cache)
{
  Operand *operands = side == IN ? layout->is.inputs : layout->is.outputs;
  int     *count    = side == IN ? &layout->is.numInputs : &layout->is.numOutputs;

  PetscFunctionBegin;
  for (int k = 0; k < layout->term->counts[side]; k++) {
    const TermField *field = &layout->term->fields[side][k];
    const int  leader = FindLeader(layout->term->fields[side], k), active = field->mode < EVAL_WEIGHT && !field->vec;
    UserField *use = &layout->uses[side][k];

    *use = (UserField){
        .mode = field->mode, .number = k, .active = active, .size = field->size, .operand = -1, .components = 1};
    if (field->mode >= EVAL_WEIGHT || field->skipped) continue;
    use->operand     = leader < k ? layout->uses[side][leader].operand : (*count)++;
    Operand *operand = &operands[use->operand];

    if (!field->map)
      *operand = (Operand){field->kind ? field->kind : FIELD_POINT, field->size,
                           .offset= (size_t)layout->group->firstSlot * field->size};
    else if (leader == k)
      PetscCall(
          DofMapGetOperand(field->map, field->shapes, layout->group, field->data ? NULL : numbering, cache, operand));
    if (leader == k) operand->data = field->data;
    if (field->shapes)
      *operand = BasisOperand(operand->basis, operand->restriction, operand->value || field->mode == EVAL_VALUE,
                              operand->gradient || field->mode > EVAL_VALUE, operand->data);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The active fields come first among the function's values. */
static void PlaceFields(TermLayout *layout, int side)
{
  for (int active = 1; active >= 0; active--) {
    for (UserField *use = layout->uses[side]; use < layout->uses[side] + layout->term->counts[side]; use++) {
      if (use->active != active) continue;
      use->place = layout->size[side];
      layout->size[side] += use->size;
      if (use->operand < 0) continue;
      const Operand *operand = OperandOf(layout, side, use->operand);

      use->components  = operand->components;
      use->channels    = OperandChannels(operand);
      use->width       = operand->basis ? operand->basis->width : 1;
      use->map         = operand->basis ? operand->basis->map : MAP_IDENTITY;
      use->derivatives = operand->value * use->width;
    }
    if (active) layout->activeSize[side] = layout->size[side];
  }
}

PetscErrorCode TermCreateIntegrand(const Term *term, const CellGroup *group, const Numbering numberings[2],
                                   Cache *cache, Integrand *is)
{
  TermLayout layout = {term, group, {.domain = group->domain, .geometry = group->geometry, .cloud = group->cloud}};

  PetscFunctionBegin;
  for (int side = IN; side <= OUT; side++) {
    PetscCall(AddOperands(&layout, side, numberings[side], cache));
    PlaceFields(&layout, side);
  }
  PetscCall(writers[term->function.tag](&layout));
  *is = layout.is;
  PetscFunctionReturn(PETSC_SUCCESS);
}
