#include "ds/callbacks.h"
#include "ds/translate.h"

/* Gives the term's function its two parts, in place of any that it has. */
static PetscErrorCode SetParts(DSTerm *t, GraphNode results[])
{
  PointFunction *f = &t->term.function;

  PetscFunctionBegin;
  GraphDestroy(f->graph);
  f->graph    = NULL;
  f->evaluate = NULL;
  f->prepared = NULL;
  for (const CallbackList *list = t->lists; list < t->lists + t->numLists; list++)
    if (list->onHost) f->evaluate = DSTermEvaluate;
  if (t->evaluations < 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck((f->graph = GraphCreate()), PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory for the graph of a term");
  PetscCall(DSTermCreateGraph(t, f->graph, results));
  f->results = results;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A residual's kernels are made ready before its check. They then compile side by side; and since the check waits for
   the GPU, it is only before that the host's work costs nothing. */
static PetscErrorCode Translate(Evaluation *e, DSTerm *t, PetscBool isResidual, GraphNode *results[])
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc1(t->term.function.numResults + 1, results));
  PetscCall(DSTermTranslate(t, e->translations));
  if (!isResidual) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SetParts(t, *results));
  t->term.function.prepared = t->prepared;
  PetscCall(FormPrepareTerm(e->form, &t->term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int CountListsOnHost(const DSTerm *t)
{
  int count = 0;

  for (int k = 0; k < t->numLists; k++) count += t->lists[k].onHost;
  return count;
}

static PetscErrorCode SetFunction(Evaluation *e, DSTerm *t, CallbackKind kind, GraphNode *results[])
{
  PetscFunctionBegin;
  PetscCall(Translate(e, t, kind == CALLBACKS_RESIDUAL, results));
  const int onHost = CountListsOnHost(t);

  PetscCall(DSTermCheck(t, e->form));
  if (kind != CALLBACKS_RESIDUAL || CountListsOnHost(t) != onHost) PetscCall(SetParts(t, *results));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddResidual(Evaluation *e, DSRegion *r, const Term *term)
{
  const PointFunction *f       = &term->function;
  const Backend       *backend = e->vecs.backend;

  PetscFunctionBegin;
  if (!e->copy && f->graph && f->results[f->numResults] != GraphNumber(f->graph, 0)) {
    PetscCall(BufferCreate(backend, e->residualBytes, NULL, &e->copy));
    PetscCall(backend->copy(e->copy->memory, e->residual->memory, e->residualBytes));
    e->copiedAt = r;
  }
  PetscCall(FormEvaluateTerm(e->form, term, e->residual));
  if (e->copy && *f->failure != 0) PetscCall(backend->copy(e->residual->memory, e->copy->memory, e->residualBytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Cells without callbacks still give the pattern of an assembled matrix their couplings. */
static PetscErrorCode TryCallbacks(Evaluation *e, DSRegion *r, CallbackKind kind, Operator op, PetscBool *failed)
{
  GraphNode     *results = NULL;
  double         failure = 0;
  DSTerm         t;
  PetscErrorCode status;

  PetscFunctionBegin;
  status =
      e->given ? DSTermCreateGiven(r, e->given, e->state, &e->vecs, &t) : DSTermCreate(r, kind, e->state, &e->vecs, &t);
  t.term.function.failure = &failure;
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF)); /* a graph computes the arms that are not taken too */
  if (!status) status = SetFunction(e, &t, kind, &results);
  if (!t.term.function.graph) PetscCall(PetscFPTrapPop());
  if (!status && kind == CALLBACKS_RESIDUAL) status = AddResidual(e, r, &t.term);
  else if (!status && (t.term.function.numCouplings || !r->region.onFaces)) status = FormAddTerm(e->form, &t.term, op);
  if (t.term.function.graph) PetscCall(PetscFPTrapPop());
  *failed = !status && failure != 0;
  if (*failed) status = TranslatedNoteFailure(DSTermGetFailed(&t, failure));
  GraphDestroy(t.term.function.graph);
  PetscCall(PetscFree(results));
  PetscCall(DSTermDestroy(&t));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnnounceResidual(Evaluation *e, DSTerm *t, GraphNode *results[])
{
  return Translate(e, t, PETSC_TRUE, results) ?: FormAnnounceVisits(e->form, &t->term);
}

/* The translations are thrown away, since no warning or view should speak of a Jacobian that is never asked for. */
static PetscErrorCode AnnounceJacobian(const Evaluation *e, DSTerm *t, GraphNode *results[])
{
  Evaluation     apart = {e->form};
  PetscContainer owner;

  PetscFunctionBegin;
  PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &owner));
  PetscCall(TranslationsGet((PetscObject)owner, &apart.translations));
  const PetscErrorCode status =
      Translate(&apart, t, PETSC_FALSE, results) ?: SetParts(t, *results) ?: FormAnnounceTerm(e->form, &t->term);

  PetscCall(PetscContainerDestroy(&owner));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AnnounceCallbacks(Evaluation *e, DSRegion *r, CallbackKind kind)
{
  GraphNode     *results = NULL;
  PetscBool      has;
  DSTerm         t;
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(HasResidualCallbacks(r, e->state->side, &has));
  if (!has) PetscFunctionReturn(PETSC_SUCCESS);
  status = DSTermCreate(r, kind, e->state, &e->vecs, &t);
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  if (!status)
    status = kind == CALLBACKS_RESIDUAL ? AnnounceResidual(e, &t, &results) : AnnounceJacobian(e, &t, &results);
  PetscCall(PetscFPTrapPop());
  GraphDestroy(t.term.function.graph);
  PetscCall(PetscFree(results));
  PetscCall(DSTermDestroy(&t));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddResidualCallbacks(Evaluation *e, DSRegion *r, DSRegion **next)
{
  PetscBool has = PETSC_TRUE, failed = PETSC_FALSE;

  PetscFunctionBegin;
  if (!e->given) PetscCall(HasResidualCallbacks(r, e->state->side, &has));
  if (has) PetscCall(TryCallbacks(e, r, CALLBACKS_RESIDUAL, NULL, &failed));
  *next = failed ? e->copiedAt : r + 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddJacobianCallbacks(Evaluation *e, DSRegion *r, CallbackKind kind, Operator op)
{
  PetscFunctionBegin;
  for (PetscBool failed = PETSC_TRUE; failed;) PetscCall(TryCallbacks(e, r, kind, op, &failed));
  PetscFunctionReturn(PETSC_SUCCESS);
}
