/* The Jacobian of a nonlinear operator. Each of its integrals gives two more: one stores the function's slopes at the
   points, and a linear one applies them. The Mat is that of the sum of the linear ones. */
#include "api/check.h"
#include "api/derivative.h"
#include "api/swarmfields.h"

typedef struct {
  CeedGenOperator term; /* borrowed */
  Derivative      derivative;
  CeedGenOperator stages[2][NUM_STAGES]; /* with the slopes as they are, and mended */
  Vec             slopes;                /* during an update */
} DerivedTerm;

/* Kept on the operator. */
typedef struct {
  Shared          shared;
  PetscInt64      checked; /* the operator's */
  int             count;
  DerivedTerm    *terms;
  CeedGenOperator sums[2];
} * DerivedOperator;

static const char derivedName[] = "CeedGenDerivedOperator";

static PetscErrorCode DropStages(DerivedOperator derived, PetscBool mend)
{
  PetscFunctionBegin;
  for (int t = 0; t < derived->count; t++)
    for (int stage = 0; stage < NUM_STAGES; stage++)
      PetscCall(CeedGenOperatorDestroy(&derived->terms[t].stages[mend][stage]));
  PetscCall(CeedGenOperatorDestroy(&derived->sums[mend]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DerivedOperatorClear(void *object)
{
  DerivedOperator derived = object;

  PetscFunctionBegin;
  for (int mend = 0; mend < 2; mend++) PetscCall(DropStages(derived, mend));
  for (int t = 0; t < derived->count; t++) PetscCall(Release(&derived->terms[t].derivative));
  PetscCall(PetscFree(derived->terms));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool HasActive(CeedGenOperator term, int side)
{
  for (int k = 0; k < term->function->counts[side]; k++)
    if (IsActive(term, side, k)) return PETSC_TRUE;
  return PETSC_FALSE;
}

/* Integrals with no active input, such as loads, have no part in it. */
static PetscErrorCode GetDerived(CeedGenOperator op, DerivedOperator *result)
{
  DerivedOperator derived;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)op, derivedName, &derived));
  if (!derived || derived->checked != op->checked) {
    PetscCall(SharedNewOn(op, derivedName, DerivedOperatorClear, &derived));
    PetscCall(PetscCalloc1(op->numTerms, &derived->terms));
    for (CeedGenOperator *term = op->terms; term < op->terms + op->numTerms; term++) {
      if (!HasActive(*term, IN) || !HasActive(*term, OUT)) continue;
      derived->terms[derived->count].term = *term;
      PetscCall(DerivativeCreate(*term, &derived->terms[derived->count++].derivative));
    }
    derived->checked = op->checked;
  }
  PetscCheck(derived->count, CommOf(op), PETSC_ERR_ARG_WRONG,
             "No integral of the operator has an active input and an active output, so it has no Jacobian; set those "
             "fields to CEEDGEN_ACTIVE");
  *result = derived;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether a stage has a field of the integral. */
static PetscBool StageHas(int stage, CeedGenOperator term, int side, int k)
{
  return stage == STORE_SLOPES ? side == IN : IsActive(term, side, k);
}

/* It takes the text over. */
static PetscErrorCode CreateStage(CeedGenOperator term, int stage, DerivedTexts *texts, CeedGenOperator *op)
{
  CeedGenFunction own = term->function, f;
  char            name[256];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(name, sizeof name, stage == STORE_SLOPES ? "%s's slopes" : "%s's derivative", own->name));
  PetscCall(CeedGenFunctionCreateFromString("", name, &f));
  PetscErrorCode status = CeedGenFunctionSetPhysical(f, own->physical);

  for (int side = IN; side <= OUT; side++)
    for (int k = 0; k < own->counts[side] && !status; k++) {
      const Argument *a = &own->arguments[side][k];

      if (StageHas(stage, term, side, k))
        status = (side == IN ? CeedGenFunctionAddInput : CeedGenFunctionAddOutput)(f, a->name, a->size,
                                                                                   (CeedGenEvalMode)a->mode);
    }
  if (!status)
    status = (stage == STORE_SLOPES ? CeedGenFunctionAddOutput
                                    : CeedGenFunctionAddInput)(f, "(slopes)", texts->numSlopes, CEEDGEN_EVAL_NONE);
  if (!status && stage == STORE_SLOPES) status = CeedGenFunctionAddOutput(f, "(verdict)", 1, CEEDGEN_EVAL_NONE);
  f->derived          = PETSC_TRUE;
  f->text             = texts->texts[stage];
  texts->texts[stage] = (Text){0};
  if (!status) status = CeedGenOperatorCreate(term->domain, f, op);
  PetscCall(CeedGenFunctionDestroy(&f));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. A stage is made again if its text has changed on any rank. */
static PetscErrorCode UpdateStage(CeedGenOperator term, int stage, DerivedTexts *texts, CeedGenOperator *op,
                                  PetscBool *isNew)
{
  PetscBool same = *op && !strcmp((*op)->function->text.data, texts->texts[stage].data);

  PetscFunctionBegin;
  PetscCall(OnAllRanks(CommOf(term), &same));
  if ((*isNew = !same || !*op)) {
    PetscCall(CeedGenOperatorDestroy(op));
    PetscCall(CreateStage(term, stage, texts, op));
  }
  PetscCall(CeedGenFunctionSetContext((*op)->function, texts->numParameters[stage] * sizeof(double),
                                      texts->parameters[stage]));
  for (int side = IN; side <= OUT; side++)
    for (int k = 0, own = 0; k < term->function->counts[side]; k++) {
      const Binding *binding = &term->bindings[side][k];

      if (!StageHas(stage, term, side, k)) continue;
      if (binding->slot && (*isNew || binding->vec))
        PetscCall(OperatorBind(*op, side, own, binding->map, binding->shapes, binding->vec));
      own++;
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The values at the points are a stage's only while it runs, since the Mat has its own copy. With NULL this takes them
   back, and the field stays set. */
static PetscErrorCode Lend(CeedGenOperator op, int side, int k, Vec vec)
{
  Binding *binding = &op->bindings[side][k];

  PetscFunctionBegin;
  if (!binding->slot) PetscFunctionReturn(vec ? OperatorBind(op, side, k, NULL, NULL, vec) : PETSC_SUCCESS);
  PetscCall(PetscObjectReference((PetscObject)vec));
  PetscCall(VecDestroy(&binding->vec));
  binding->vec = vec;
  PetscCall(PetscObjectStateIncrease((PetscObject)op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *worst is the worst verdict of all ranks' points. */
static PetscErrorCode StoreSlopes(DerivedTerm *t, CeedGenOperator store, Vec state, PetscReal *worst)
{
  PetscErrorCode status;
  Vec            verdicts;

  PetscFunctionBegin;
  PetscCall(VecDestroy(&t->slopes));
  PetscCall(CeedGenDomainCreateVec(store->domain, store->function->arguments[OUT][0].size, &t->slopes));
  PetscCall(CeedGenDomainCreateVec(store->domain, 1, &verdicts));
  status = Lend(store, OUT, 0, t->slopes) ?: Lend(store, OUT, 1, verdicts) ?: CeedGenOperatorApply(store, state, NULL);
  if (!status) status = VecNorm(verdicts, NORM_INFINITY, worst);
  for (int k = 0; k < 2; k++) PetscCall(Lend(store, OUT, k, NULL));
  PetscCall(VecDestroy(&verdicts));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UpdateTerm(DerivedTerm *t, PetscBool mend, Vec state, CeedGenOperator *sum, PetscReal *verdict)
{
  MPI_Comm       comm   = CommOf(t->term);
  DerivedTexts   texts  = {0};
  PetscErrorCode status = TryOnAllRanks(comm, DerivativeWrite(t->derivative, mend, &texts));
  PetscBool      isNew  = PETSC_FALSE;

  PetscFunctionBegin;
  for (int stage = 0; stage < NUM_STAGES && !status; stage++)
    status = UpdateStage(t->term, stage, &texts, &t->stages[mend][stage], &isNew);
  if (isNew) PetscCall(CeedGenOperatorDestroy(sum));
  PetscCall(DerivedTextsDestroy(&texts));
  PetscCall(status);
  PetscCall(StoreSlopes(t, t->stages[mend][STORE_SLOPES], state, verdict));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *holds is false if some slopes need mending. */
static PetscErrorCode UpdateTerms(DerivedOperator derived, PetscBool mend, Vec state, PetscBool *holds)
{
  PetscFunctionBegin;
  *holds = PETSC_TRUE;
  for (DerivedTerm *t = derived->terms; t < derived->terms + derived->count && *holds; t++) {
    PetscReal verdict = NOT_TRANSLATED;

    while (verdict == NOT_TRANSLATED) {
      PetscCall(UpdateTerm(t, mend, state, &derived->sums[mend], &verdict));
      if (verdict == NOT_TRANSLATED) CallOnAllRanks(CommOf(t->term), DerivativeNoteFailure(t->derivative));
    }
    *holds = mend || verdict == SLOPES_HOLD;
    if (mend && verdict == SLOPES_FAIL)
      PetscCall(WarnOnce(CommOf(t->term),
                         "the derivative of the function %s fails at some points, where its Jacobian takes differences",
                         t->term->function->name));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSum(DerivedOperator derived, PetscBool mend)
{
  CeedGenOperator *products;
  PetscErrorCode   status;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(derived->count, &products));
  for (int t = 0; t < derived->count; t++) products[t] = derived->terms[t].stages[mend][APPLY_SLOPES];
  status = CeedGenOperatorCreateSum(derived->count, products, &derived->sums[mend]);
  PetscCall(PetscFree(products));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each term's linear stage gets its slopes, or gives them back. */
static PetscErrorCode LendSlopes(DerivedOperator derived, PetscBool mend)
{
  PetscFunctionBegin;
  for (DerivedTerm *t = derived->terms; t < derived->terms + derived->count; t++) {
    CeedGenOperator product = t->stages[mend][APPLY_SLOPES];

    if (product) PetscCall(Lend(product, IN, product->function->counts[IN] - 1, t->slopes));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Linearize(CeedGenOperator op, Vec state, PetscBool create, Mat *mat)
{
  DerivedOperator derived = NULL;
  PetscBool       holds;
  PetscErrorCode  status;

  PetscFunctionBegin;
  PetscCall(OperatorCheck(op));
  CheckGiven(state, "The state");
  PetscCall(CheckPetscObject(state, VEC_CLASSID, "Vec"));
  PetscCall(ReadSwarmFields(op));
  PetscCall(GetDerived(op, &derived));
  status               = UpdateTerms(derived, PETSC_FALSE, state, &holds);
  const PetscBool mend = !holds;

  if (!status && mend) status = UpdateTerms(derived, mend, state, &holds);
  if (!status && !derived->sums[mend]) status = CreateSum(derived, mend);
  if (!status) status = LendSlopes(derived, mend);
  if (!status)
    status = create ? CeedGenOperatorCreateMat(derived->sums[mend], mat)
                    : CeedGenOperatorUpdateMat(derived->sums[mend], *mat);
  for (int t = 0; t < derived->count; t++) PetscCall(VecDestroy(&derived->terms[t].slopes));
  PetscCall(LendSlopes(derived, mend));
  PetscCall(status);
  if (!mend) PetscCall(DropStages(derived, PETSC_TRUE)); /* which hold the slopes of an earlier state */
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenOperatorCreateJacobian - Creates a matrix-free `MATCEEDGEN` with the derivative of an operator at a state

  Collective

  Input Parameters:
+ op    - an operator, which may be nonlinear in its active inputs
- state - the Vec of those, as for `CeedGenOperatorApply()`: a local one if it has boundary values

  Output Parameter:
. mat - the Mat, between global Vecs, like one of `CeedGenOperatorCreateMat()`

  Notes:
  Each function is differentiated exactly, by its active inputs. Passive inputs count as constants, and no passive
output is written. At points where a derivative fails, such as that of a square root at 0, differences take its place,
with a notice.

  It is an error if a function cannot be translated, as one that prints cannot.

.seealso: `CeedGenOperatorUpdateJacobian()`, `PCCEEDPMG`
@*/
PetscErrorCode CeedGenOperatorCreateJacobian(CeedGenOperator op, Vec state, Mat *mat)
{
  PetscFunctionBegin;
  CheckGiven(mat, "The address for the Mat");
  PetscCall(Linearize(op, state, PETSC_TRUE, mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenOperatorUpdateJacobian - Gives a Mat the derivative of an operator at a state

  Collective

  Input Parameters:
+ op    - an operator, which may be nonlinear in its active inputs
. state - the Vec of those, as for `CeedGenOperatorApply()`
- mat   - a Mat of any type, as for `CeedGenOperatorUpdateMat()`

  Note:
  Call this in the Jacobian routine of a `SNES`. The passive inputs, the contexts and the coordinates count as they are
  now.

.seealso: `CeedGenOperatorCreateJacobian()`
@*/
PetscErrorCode CeedGenOperatorUpdateJacobian(CeedGenOperator op, Vec state, Mat mat)
{
  PetscFunctionBegin;
  CheckGiven(mat, "The Mat");
  PetscCall(Linearize(op, state, PETSC_FALSE, &mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}
