#include "form/curls.h"

End EndOf(const Term *term, const Coupling *c, int side, int k)
{
  const TermField *field = &term->fields[side][c->fields[side]];
  const int       *n = c->extents, block = n[2] * n[3];

  return (End){side == OUT ? k / block / n[1] : k / block % n[1], side == OUT ? k / n[3] % n[2] : k % n[3],
               field->mode == EVAL_GRADIENT ? field->shapes->map : MAP_IDENTITY};
}

/* The coefficient that differs from k only in this end. */
static int WithEnd(const Coupling *c, int side, int k, End old, End end)
{
  const int *n = c->extents;

  return k + (end.component - old.component) * (side == OUT ? n[1] : 1) * n[2] * n[3] +
         (end.direction - old.direction) * (side == OUT ? n[3] : 1);
}

/* Whether the derivative is in its field's curl or divergence. */
static PetscBool IsInReduced(End end)
{
  return (end.component == end.direction) == (end.map == MAP_CONTRAVARIANT);
}

PetscBool StandsForReduced(End end)
{
  return end.map == MAP_COVARIANT ? end.component == (end.direction + 1) % 3 : !end.component && !end.direction;
}

static PetscBool IsSubtracted(End end)
{
  return end.map == MAP_COVARIANT && IsInReduced(end) && !StandsForReduced(end);
}

void ChooseCurlSigns(const Term *term, bool negated[])
{
  const PointFunction *function = &term->function;

  for (const Coupling *c = function->couplings; c < function->couplings + function->numCouplings; c++)
    for (int k = 0; k < c->size; k++)
      negated[c->first + k] = IsSubtracted(EndOf(term, c, IN, k)) != IsSubtracted(EndOf(term, c, OUT, k));
}

/* Whether a field's gradient enters only through its curl or its divergence, on both sides. */
static PetscBool IsReducible(const TermLayout *layout, const Pattern *pattern, int operand)
{
  const PointFunction *function = &layout->term->function;

  for (const Coupling *c = function->couplings; c < function->couplings + function->numCouplings; c++)
    for (int k = 0; k < 2 * c->size; k++) {
      const int side = k % 2, *leader = pattern->leader + c->first;
      const End end   = EndOf(layout->term, c, side, k / 2);
      const End other = end.map == MAP_COVARIANT ? (End){end.direction, end.component} : (End){0, 0};

      if (end.map == MAP_IDENTITY || layout->uses[side][c->fields[side]].operand != operand) continue;
      if (leader[k / 2] != (IsInReduced(end) ? leader[WithEnd(c, side, k / 2, end, other)] : pattern->numEntries))
        return PETSC_FALSE;
    }
  return PETSC_TRUE;
}

PetscErrorCode ReduceFields(TermLayout *layout)
{
  const Slots *slots = layout->term->function.slots;
  Integrand   *is    = &layout->is;

  PetscFunctionBegin;
  for (int f = 0; f < is->numOutputs; f++) {
    PetscBool reducible = is->outputs[f].basis->map != MAP_IDENTITY && is->inputs[f].basis == is->outputs[f].basis;

    for (const Slots *part = slots; part < slots + NUM_PARTS; part++)
      reducible = reducible && (!part->pattern || IsReducible(layout, part->pattern, f));
    if (!reducible || BasisIsReduced(is->outputs[f].basis)) continue;
    PetscCall(BasisGetReduced(is->inputs[f].basis, &is->outputs[f].basis));
    is->inputs[f].basis = is->outputs[f].basis;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
