#include "ds/derive.h"
#include "ds/translate.h"
#include "graph/analyze.h"
#include "graph/jacobian.h"

/* The failure of a term whose derivative is in doubt. Those of callbacks are positive. */
#define IN_DOUBT (-1.0)

static PetscErrorCode CheckTranslated(const DSTerm *t)
{
  PetscFunctionBegin;
  for (const CallbackList *list = t->lists; list < t->lists + t->numLists; list++)
    for (PetscInt k = 0; k < list->count && list->onHost; k++)
      PetscCheck(!list->translated[k], PETSC_COMM_SELF, PETSC_ERR_SUP,
                 "The Jacobian cannot be derived from %s, f%d of field %d, which runs on the host, because "
                 "%s. " INSTEAD_OF_DERIVING,
                 TranslatedGetName(list->translated[k]), list->array->fields[OUT] % 2, list->test,
                 TranslatedGetReason(list->translated[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of the state's inputs, those that the residual reads. columns[input] is the number of each among them, or -1. */
static PetscErrorCode ListVariables(const DSDerivative *d, int variables[], int columns[], int *count)
{
  const PointFunction  *f   = &d->residual.term.function;
  const PointArguments *p   = &d->residual.point;
  const int             end = p->u_t && p->shift == 0 ? (int)(p->u_t - p->x) : f->firstState + f->numStates;
  bool                 *used;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(d->residual.numInputs, &used));
  GraphMarkInputs(d->graph, f->numResults, d->values, used);
  for (int k = 0; k < d->residual.numInputs; k++) {
    columns[k] = used[k] && k >= f->firstState && k < end ? *count : -1;
    if (columns[k] >= 0) variables[(*count)++] = k;
  }
  PetscCall(PetscFree(used));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* g[test component][trial component][test direction][trial direction] = d f[test component][test direction] / d u,
   plus the shift times the same by u_t. */
static void FillBlock(const DSDerivative *d, const Coupling *block, const int columns[], int numVariables,
                      const GraphNode slopes[])
{
  const PointArguments *p     = &d->residual.point;
  const int             trial = block->fields[IN] / 2, gradient = block->fields[IN] % 2, *n = block->extents;
  const int             first = (int)((gradient ? p->u_x + p->uOff_x[trial] : p->u + p->uOff[trial]) - p->x);
  const Coupling       *f     = d->residual.arrays;
  const GraphNode       zero  = GraphNumber(d->graph, 0);

  while (f->fields[OUT] != block->fields[OUT]) f++;
  for (int e = 0; e < block->size; e++) {
    const int        input = first + e / (n[2] * n[3]) % n[1] * n[3] + e % n[3];
    const int        rate  = p->u_t && !gradient ? columns[input + (p->u_t - p->u)] : -1;
    const GraphNode *row =
        slopes + (size_t)(f->first + e / (n[1] * n[2] * n[3]) * n[2] + e / n[3] % n[2]) * numVariables;

    d->results[block->first + e] =
        GraphTernary(d->graph, GRAPH_MULTIPLY_ADD, DSTermGetShift(&d->residual, d->graph), rate < 0 ? zero : row[rate],
                     columns[input] < 0 ? zero : row[columns[input]]);
  }
}

static PetscErrorCode Differentiate(DSDerivative *d, PetscBool mend)
{
  PointFunction *f        = &d->jacobian.term.function;
  GraphFunction  function = {d->residual.numInputs, 0, d->residual.term.function.numResults, .results = d->values};
  int           *variables, *columns;
  GraphNode     *slopes;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(function.numInputs, &variables, function.numInputs, &columns));
  PetscCall(ListVariables(d, variables, columns, &function.numVariables));
  PetscCall(PetscMalloc1((size_t)function.numResults * function.numVariables + 1, &slopes));
  function.variables    = variables;
  const GraphNode doubt = GraphLinearize(d->graph, &function, mend, slopes), failure = d->values[function.numResults];

  for (int k = 0; k < f->numCouplings; k++) FillBlock(d, &f->couplings[k], columns, function.numVariables, slopes);
  DSTermRotate(&d->jacobian, d->graph, d->results);
  const GraphNode doubted =
      GraphTernary(d->graph, GRAPH_SELECT, doubt, GraphNumber(d->graph, mend ? 0 : IN_DOUBT), GraphNumber(d->graph, 0));

  d->results[f->numResults] = GraphTernary(d->graph, GRAPH_SELECT, failure, failure, doubted);
  f->graph                  = d->graph;
  f->results                = d->results;
  f->failure                = &d->failure;
  PetscCall(PetscFree(slopes));
  PetscCall(PetscFree2(variables, columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DSDerivativeCreate(Evaluation *e, DSRegion *r, PetscBool mend, DSDerivative *d)
{
  PetscFunctionBegin;
  PetscCall(PetscMemzero(d, sizeof *d));
  PetscCall(DSTermCreate(r, CALLBACKS_RESIDUAL, e->state, &e->vecs, &d->residual));
  PetscCall(DSTermCreate(r, mend ? CALLBACKS_MENDED : CALLBACKS_DERIVED, e->state, &e->vecs, &d->jacobian));
  d->jacobian.term.function.failure = &d->failure;
  if (!d->residual.numLists) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DSTermTranslate(&d->residual, e->translations));
  PetscCall(DSTermCheck(&d->residual, e->form));
  PetscCall(CheckTranslated(&d->residual));
  PetscCheck((d->graph = GraphCreate()), PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory for the graph of a term");
  PetscCall(PetscMalloc2(d->residual.term.function.numResults + 1, &d->values, d->jacobian.term.function.numResults + 1,
                         &d->results));
  PetscCall(DSTermCreateGraph(&d->residual, d->graph, d->values));
  PetscCall(Differentiate(d, mend));
  PetscCheck(!GraphIsOutOfMemory(d->graph), PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory to derive the Jacobian");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DSDerivativeDestroy(DSDerivative *d)
{
  PetscFunctionBegin;
  GraphDestroy(d->graph);
  PetscCall(PetscFree2(d->values, d->results));
  PetscCall(DSTermDestroy(&d->jacobian));
  PetscCall(DSTermDestroy(&d->residual));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Cells without callbacks still give the pattern of an assembled matrix their couplings. */
PetscErrorCode AddDerivedJacobian(Evaluation *e, DSRegion *r, Operator op)
{
  DSDerivative d    = {.failure = 1};
  PetscBool    mend = PETSC_FALSE;

  PetscFunctionBegin;
  while (d.failure != 0) {
    PetscErrorCode status = DSDerivativeCreate(e, r, mend, &d);

    if (!status && (d.graph || !r->region.onFaces)) status = FormAddTerm(e->form, &d.jacobian.term, op);
    if (!status && d.failure > 0) status = TranslatedNoteFailure(DSTermGetFailed(&d.residual, d.failure));
    if (d.failure == IN_DOUBT) e->mended = mend = PETSC_TRUE;
    PetscCall(DSDerivativeDestroy(&d));
    PetscCall(status);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
