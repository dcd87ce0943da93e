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
  PetscCall(TextAdd(text, "%s%s(g, %d, %d, %s, ", pull ? "Pull" : "Push",
                    !channels.gradient      ? "Value"
                    : BasisIsReduced(basis) ? "Reduced"
                                            : "Gradient",
                    basis->map, basis->width, factor));
  PetscCall(pull ? TextAdd(text, "%s, out + %s);\n", physical, offset)
                 : TextAdd(text, "in + %s, %s);\n", offset, physical));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Between the fields of one side and the array `input` or `result`. */
static PetscErrorCode WriteSide(const TermLayout *layout, int side, Text *text)
{
  const char *array = side == IN ? "input" : "result";
  char        factor[32], physical[64];

  PetscFunctionBegin;
  for (int k = 0, first = 0; k < layout->term->counts[side]; first += layout->uses[side][k++].size) {
    const UserField *use      = &layout->uses[side][k];
    const Channels   channels = {side, use->operand, -1, use->mode == EVAL_GRADIENT};

    if (layout->term->fields[side][k].skipped) continue;
    if (use->mode == EVAL_COORDINATES) {
      PetscCall(TextAdd(text, "  FOR (e, EMBED) input[e] = g->x[e];\n  input[EMBED] = g->det;\n"));
    } else if (use->mode == EVAL_NONE) {
      PetscCall(TextAdd(text, "  FOR (c, %d) ", use->size));
      PetscCall(side == IN
                    ? TextAdd(text, "input[%d + c] = in[IN_%d + c];\n", first, use->operand)
                    : TextAdd(text, "out[OUT_%d + c] = KeepLive(g->live, result[%d + c]);\n", use->operand, first));
    } else {
      if (side == IN) PetscCall(PetscStrncpy(factor, channels.gradient ? "g->invDet" : "Splat(1)", sizeof factor));
      else
        PetscCall(PetscSNPrintf(factor, sizeof factor, "%d * g->%s", layout->term->repeats,
                                channels.gradient ? "weight" : "volume"));
      PetscCall(
          PetscSNPrintf(physical, sizeof physical, "%s + %d + c * %d", array, first, use->size / use->components));
      PetscCall(TextAdd(text, "  FOR (c, %d) ", use->components));
      PetscCall(WriteMap(layout, channels, side == OUT, factor, physical, text));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WriteMappedFunction(TermLayout *layout, const char includes[], const char body[], double flops)
{
  Text text = {0};

  PetscFunctionBegin;
  PetscCall(TextAdd(&text, "%s" POINTWISE_HEAD "  Real input[%d], result[%d];\n\n", includes, layout->size[IN],
                    layout->size[OUT] + 1));
  PetscCall(WriteSide(layout, IN, &text));
  PetscCall(TextAdd(&text, "%s", body));
  PetscCall(WriteSide(layout, OUT, &text));
  PetscCall(TextAdd(&text, "}\n"));
  for (int side = IN; side <= OUT; side++)
    for (int k = 0; k < layout->term->counts[side]; k++)
      if (layout->uses[side][k].mode != EVAL_NONE && !layout->term->fields[side][k].skipped)
        flops += 5.0 * layout->uses[side][k].size;
  PetscCall(PointwiseCreate(text.data, layout->term->function.name, flops, &layout->is.pointwise));
  layout->is.pointwise->inDouble = *includes != 0;
  PetscCall(TextDestroy(&text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WriteIdentityFunction(TermLayout *layout)
{
  char body[64];

  PetscFunctionBegin;
  if (!layout->is.geometry)
    PetscFunctionReturn(PointwiseCreate(POINTWISE_HEAD "  FOR (c, NUM_WRITTEN) out[c] = in[c];\n}\n",
                                        layout->term->function.name, 0, &layout->is.pointwise));
  PetscCall(PetscSNPrintf(body, sizeof body, "  FOR (k, %d) result[k] = input[k];\n", layout->size[OUT]));
  PetscCall(WriteMappedFunction(layout, "", body, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
