#include "form/mapping.h"

PetscErrorCode PrintChannels(const TermLayout *layout, Channels channels, char offset[64])
{
  const Operand *operand = OperandOf(layout, channels.side, channels.operand);
  const char    *side    = channels.side == IN ? "IN" : "OUT";
  const int size = OperandChannels(operand), first = channels.gradient && operand->value ? operand->basis->width : 0;

  if (channels.copy < 0) return PetscSNPrintf(offset, 64, "%s_%d + c * %d + %d", side, channels.operand, size, first);
  return PetscSNPrintf(offset, 64, "%s_%d + %d", side, channels.operand, channels.copy * size + first);
}

PetscErrorCode WriteMap(const TermLayout *layout, Channels channels, PetscBool pull, const char factor[],
                        const char physical[], Text *text)
{
  Basis basis = OperandOf(layout, channels.side, channels.operand)->basis;
  char  offset[64];

  PetscFunctionBegin;
  PetscCall(PrintChannels(layout, channels, offset));
  PetscCall(TextAdd(text, "%s%s(g, %d, %d, %s, ", pull ? "Pull" : "Push", channels.gradient ? "Gradient" : "Value",
                    basis->map, basis->width, factor));
  PetscCall(pull ? TextAdd(text, "%s, out + %s);\n", physical, offset)
                 : TextAdd(text, "in + %s, %s);\n", offset, physical));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WriteIdentityFunction(TermLayout *layout)
{
  const Term *term   = layout->term;
  const int   side   = term->fields[OUT]->shapes ? OUT : IN;
  const int   mapped = layout->is.geometry ? term->counts[side] : 0;
  Text        text   = {0};
  char        factor[32], physical[64];

  PetscFunctionBegin;
  PetscCall(TextAdd(&text, POINTWISE_HEAD "%s", mapped ? "" : "  FOR (c, NUM_WRITTEN) out[c] = in[c];\n"));
  for (const UserField *use = layout->uses[side]; use < layout->uses[side] + mapped; use++) {
    const Channels channels = {side, use->operand, -1, use->mode == EVAL_GRADIENT};

    if (use->mode == EVAL_COORDINATES) {
      PetscCall(TextAdd(&text, "  FOR (e, EMBED) out[e] = g->x[e];\n  out[EMBED] = g->det;\n"));
      continue;
    }
    if (side == IN) PetscCall(PetscStrncpy(factor, channels.gradient ? "g->invDet" : "Splat(1)", sizeof factor));
    else
      PetscCall(
          PetscSNPrintf(factor, sizeof factor, "%d * g->%s", term->repeats, channels.gradient ? "weight" : "volume"));
    PetscCall(PetscSNPrintf(physical, sizeof physical, "%s + %d + c * %d", side == IN ? "out" : "in + IN_0", use->place,
                            use->size / use->components));
    PetscCall(TextAdd(&text, "  FOR (c, %d) ", use->components));
    PetscCall(WriteMap(layout, channels, side == OUT, factor, physical, &text));
  }
  PetscCall(TextAdd(&text, "}\n"));
  PetscCall(
      PointwiseCreate(text.data, term->function.name, mapped ? 5.0 * layout->size[side] : 0, &layout->is.pointwise));
  PetscCall(TextDestroy(&text));
  PetscFunctionReturn(PETSC_SUCCESS);
}
