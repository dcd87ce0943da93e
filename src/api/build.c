/* From the public operator to integrals: an operand for each group of fields that share their work, and the page that
   tells user/function.h which field uses which. */
#include "api/api.h"
#include "operator/emit.h"
#include "operator/launch.h"

typedef struct {
  CeedGenOperator op, term;
  const Part     *part;
  Purpose         purpose;
  Integrand       is;
  UserField       uses[2][MAX_OPERANDS];
  int             activeSize[2], size[2], normal; /* the last is an input's number, or -1 */
} Draft;

static Operand *OperandsOf(Draft *draft, int side)
{
  return side == IN ? draft->is.inputs : draft->is.outputs;
}

static PetscErrorCode CreateOperand(Draft *draft, int side, int k, Operand *operand)
{
  const Binding  *binding = &draft->term->bindings[side][k];
  const PetscBool global  = !binding->vec && IsGlobal(draft->purpose, side);
  const int       size    = draft->term->function->arguments[side][k].size;
  Buffer          data    = global ? NULL : draft->purpose == FOR_MATRIX ? binding->copy : binding->slot;
  Restriction     restriction;
  Basis           basis = NULL;

  PetscFunctionBegin;
  *operand = (Operand){FIELD_POINT, size, .data = data, .offset = (size_t)draft->part->firstSlot * size};
  if (!global && !binding->table) PetscFunctionReturn(PETSC_SUCCESS);
  if (binding->shapes) PetscCall(GetBasis(draft->op, draft->part, binding, &basis));
  PetscCall(
      GetRestriction(draft->op, draft->part, binding, basis, global ? draft->op->numbers[side] : NULL, &restriction));
  PetscCheck(basis || !restriction->transforms || draft->purpose != FOR_MATRIX || side == IN, PETSC_COMM_SELF,
             PETSC_ERR_SUP, "In a Mat, an output whose restriction has transforms needs a basis");
  if (basis) *operand = BasisOperand(basis, restriction, PETSC_TRUE, PETSC_FALSE, data);
  else *operand = (Operand){FIELD_NODAL, size, .restriction = restriction, .data = data};
  operand->value = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An earlier field with the same source or target, or k. */
static int FindLeader(const Draft *draft, int side, int k)
{
  const Binding *bindings = draft->term->bindings[side], *own = &bindings[k];

  for (int j = 0; j < k && own->table; j++)
    if (bindings[j].table == own->table && bindings[j].shapes == own->shapes && bindings[j].vec == own->vec) return j;
  return k;
}

/* A Mat writes no passive output, and the linearised function has neither outputs nor active inputs. */
static PetscBool HasOperand(const Draft *draft, int side, int k)
{
  const PetscBool passive = draft->term->bindings[side][k].vec != NULL;

  if (draft->term->function->arguments[side][k].mode >= EVAL_WEIGHT) return PETSC_FALSE;
  if (draft->purpose == FOR_POINTWISE) return side == IN && passive;
  return draft->purpose != FOR_MATRIX || side == IN || !passive;
}

static PetscErrorCode AddOperands(Draft *draft, int side)
{
  CeedGenFunction function = draft->term->function;
  Operand        *operands = OperandsOf(draft, side);
  int            *count    = side == IN ? &draft->is.numInputs : &draft->is.numOutputs;

  PetscFunctionBegin;
  for (int k = 0; k < function->counts[side]; k++) {
    const Argument *argument = &function->arguments[side][k];
    const int       leader   = FindLeader(draft, side, k);
    UserField      *use      = &draft->uses[side][k];

    *use = (UserField){argument->mode,
                       k,
                       argument->mode < EVAL_WEIGHT && !draft->term->bindings[side][k].vec,
                       .size       = argument->size,
                       .operand    = -1,
                       .components = 1};
    if (!HasOperand(draft, side, k)) continue;
    use->operand = leader < k ? draft->uses[side][leader].operand : (*count)++;
    if (leader == k) PetscCall(CreateOperand(draft, side, k, &operands[use->operand]));
    if (use->mode == EVAL_VALUE) operands[use->operand].value = PETSC_TRUE;
    if (use->mode > EVAL_VALUE) operands[use->operand].gradient = PETSC_TRUE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void CompleteUses(Draft *draft, int side)
{
  for (int active = 1; active >= 0; active--) {
    for (UserField *use = draft->uses[side]; use < draft->uses[side] + draft->term->function->counts[side]; use++) {
      const Operand *operand = use->operand < 0 ? NULL : &OperandsOf(draft, side)[use->operand];

      if (use->active != active) continue;
      use->place = draft->size[side];
      draft->size[side] += use->size;
      if (!operand) continue;
      use->components  = operand->components;
      use->channels    = OperandChannels(operand);
      use->width       = operand->basis ? operand->basis->width : 1;
      use->map         = operand->basis ? operand->basis->map : MAP_IDENTITY;
      use->derivatives = operand->value * use->width;
    }
    if (active) draft->activeSize[side] = draft->size[side];
  }
}

static PetscErrorCode WritePage(const Draft *draft, Text *text)
{
  CeedGenFunction function = draft->term->function;
  UserLayout      layout   = {function->physical,
                              draft->purpose == FOR_POINTWISE,
                              draft->normal,
                              {function->counts[IN], function->counts[OUT]},
                              {draft->size[IN], draft->size[OUT]},
                              {draft->activeSize[IN], draft->activeSize[OUT]}};

  memcpy(layout.fields, draft->uses, sizeof layout.fields);
  return UserLayoutEmit(&layout, text);
}

/* The flops are a guess from the sizes of the fields. */
static PetscErrorCode CreatePointwise(Draft *draft)
{
  CeedGenFunction function = draft->term->function;
  const int       dim      = draft->term->domain->dim;
  double          flops    = draft->size[IN] + (2.0 * dim - 1) * draft->size[OUT] * (1 + function->physical);
  Text            text     = {0};

  PetscFunctionBegin;
  flops += 0.5 * draft->activeSize[IN] * draft->activeSize[OUT];
  if (draft->purpose == FOR_POINTWISE) flops *= draft->activeSize[IN];
  PetscCall(WritePage(draft, &text));
  PetscCall(PointwiseCreate(text.data, function->name, flops, &draft->is.pointwise));
  PetscCall(TextDestroy(&text));
  PetscCall(PetscStrallocpy(function->text.data, &draft->is.pointwise->userText));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindTangles(Draft *draft)
{
  Integrand *is = &draft->is;

  PetscFunctionBegin;
  for (int pair = 0; pair < is->numInputs * is->numOutputs && !is->tangled; pair++) {
    const Operand *in = &is->inputs[pair / is->numOutputs], *out = &is->outputs[pair % is->numOutputs];

    if (in->data) continue;
    if (in->restriction == out->restriction) is->tangled = in->basis != out->basis;
    else
      PetscCall(GetOverlap(draft->op, draft->op->numbers[IN]->space, in->restriction, out->restriction, &is->tangled));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddIntegral(Draft *draft, Buffer result, Operator built)
{
  Integrand *is = &draft->is;

  PetscFunctionBegin;
  is->domain    = draft->part->domain;
  is->cloud     = draft->part->cloud;
  is->geometry  = FunctionNeedsGeometry(draft->term->function) ? draft->part->geometry : NULL;
  is->context   = draft->term->contexts[draft->purpose == FOR_MATRIX];
  draft->normal = -1;
  for (int side = IN; side <= OUT; side++) {
    PetscCall(AddOperands(draft, side));
    CompleteUses(draft, side);
  }
  if (is->geometry && draft->part->normal) {
    PetscCall(CheckRange("On facets, the number of inputs", is->numInputs, 0, MAX_OPERANDS - 1));
    is->inputs[draft->normal = is->numInputs++] = (Operand){FIELD_UNIFORM, 3, .data = draft->part->normal};
  }
  if (draft->purpose == FOR_POINTWISE) {
    const int size = draft->activeSize[IN] * draft->activeSize[OUT];

    is->outputs[is->numOutputs++] =
        (Operand){FIELD_POINT, size, .data = result, .offset = (size_t)draft->part->firstSlot * size};
  }
  if (draft->purpose == FOR_MATRIX && built->rows == built->columns) PetscCall(FindTangles(draft));
  PetscCall(CreatePointwise(draft));
  PetscCall(OperatorAddIntegral(built, is));
  PetscCall(Release(&is->pointwise));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Build(CeedGenOperator op, Purpose purpose, Buffer result)
{
  Space spaces[2] = {NULL, NULL};

  PetscFunctionBegin;
  for (int side = IN; side <= OUT; side++)
    if (IsGlobal(purpose, side)) spaces[side] = op->numbers[side]->space;
  PetscCall(Release(&op->built[purpose]));
  PetscCall(OperatorCreate(spaces[OUT], spaces[IN], &op->built[purpose]));
  for (CeedGenOperator *term = op->terms; term < op->terms + op->numTerms; term++)
    for (int p = 0; p < (*term)->domain->numParts; p++)
      PetscCall(AddIntegral(&(Draft){op, *term, &(*term)->domain->parts[p], purpose}, result, op->built[purpose]));
  for (int k = 0; k < op->built[purpose]->numIntegrals && !op->compiled[purpose]; k++)
    PetscCall(IntegralCompile(op->built[purpose]->integrals[k], (Task){KERNEL_APPLY}));
  op->compiled[purpose] = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BuildIfStale(CeedGenOperator op, Purpose purpose, Buffer result)
{
  PetscInt64 state = 1;

  PetscFunctionBegin;
  for (CeedGenOperator *term = op->terms; term < op->terms + op->numTerms; term++) {
    PetscCall(UpdateContext(*term, purpose == FOR_MATRIX));
    state += ((PetscObject)*term)->state + ((PetscObject)(*term)->domain)->state;
  }
  if (purpose < FOR_MATRIX && op->built[purpose] && state == op->builtState[purpose])
    PetscFunctionReturn(PETSC_SUCCESS);
  op->builtState[purpose] = 0;
  PetscCall(Build(op, purpose, result));
  op->builtState[purpose] = state;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorBuild(CeedGenOperator op, Purpose purpose, Buffer result)
{
  PetscFunctionBegin;
  for (int side = IN; side <= OUT; side++)
    if (IsGlobal(purpose, side)) PetscCall(OperatorNumber(op, side));
  PetscCall(OperatorUpdateGeometry(op, purpose == FOR_MATRIX));
  CallOnAllRanks(CommOf(op), BuildIfStale(op, purpose, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}
