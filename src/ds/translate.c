/* A callback's own graph has the term's inputs, then the time and the shift, and then what its array held before. */
#include "ds/translate.h"
#include "graph/transform.h"

enum { MAX_OFFSETS = MAX_OPERANDS / 2 + 1, MAX_ARGUMENTS = 20, FIRST_BATCHES = 16 };

/* Of parameters. Those of the constants follow, and are no addresses however many there are. */
enum { TIME_KEY, SHIFT_KEY, ROTATION_KEY };
#define CONSTANT_KEY(k) ((uint64_t)1 << 63 | (k))

/* All that a callback's arguments depend on. */
typedef struct {
  PetscInt dim, cellDim, Nf, NfAux, numConstants, test, trial, size, slack, onFaces, hasRates, hasCell;
  PetscInt uOff[MAX_OFFSETS], uOff_x[MAX_OFFSETS], aOff[MAX_OFFSETS], aOff_x[MAX_OFFSETS];
} CallKey;

typedef struct {
  const DSTerm *t;
  GraphNode    *nodes; /* the graph's inputs; the slack; the constants */
  int           count;
  CallArgument  arguments[MAX_ARGUMENTS];
} CallDescription;

static void AddInteger(CallDescription *d, int64_t value)
{
  d->arguments[d->count++] = (CallArgument){ARGUMENT_INTEGER, value};
}

/* An array among the term's inputs, or NULL. */
static void AddArray(CallDescription *d, const double *array, PetscInt count)
{
  if (!array) AddInteger(d, 0);
  else d->arguments[d->count++] = (CallArgument){ARGUMENT_ARRAY, 0, (int)count, d->nodes + (array - d->t->point.x)};
}

static PetscErrorCode DescribeCall(Graph *graph, const void *key, void *context, FunctionCall *call)
{
  CallDescription      *d    = context;
  const CallKey        *k    = key;
  const PointArguments *p    = &d->t->point;
  GraphNode            *time = d->nodes + d->t->numInputs, *array = time + 2, *constants = array + k->size + k->slack;

  PetscFunctionBegin;
  for (int j = 0; j < d->t->numInputs + 2 + k->size; j++) d->nodes[j] = GraphInput(graph, j);
  for (int j = 0; j < k->slack; j++) array[k->size + j] = GraphNumber(graph, 0);
  for (int j = 0; j < k->numConstants; j++) constants[j] = DoubleParameter(graph, CONSTANT_KEY(j), p->constants[j]);
  constants[k->numConstants]     = GraphNumber(graph, k->test);
  constants[k->numConstants + 1] = GraphNumber(graph, k->trial);
  constants[k->numConstants + 2] =
      GraphBinary(graph, GRAPH_MULTIPLY, d->nodes[k->dim], GraphNumber(graph, 1 << k->cellDim));
  d->count = 0;
  AddInteger(d, k->dim), AddInteger(d, k->Nf), AddInteger(d, k->NfAux);
  AddInteger(d, (intptr_t)k->uOff), AddInteger(d, (intptr_t)k->uOff_x);
  AddArray(d, p->u, k->uOff[k->Nf]), AddArray(d, p->u_t, k->uOff[k->Nf]), AddArray(d, p->u_x, k->uOff[k->Nf] * k->dim);
  AddInteger(d, p->a ? (intptr_t)k->aOff : 0), AddInteger(d, p->a ? (intptr_t)k->aOff_x : 0);
  AddArray(d, p->a, k->aOff[k->NfAux]), AddArray(d, NULL, 0), AddArray(d, p->a_x, k->aOff[k->NfAux] * k->dim);
  for (int j = 0; j < (k->trial < 0 ? 1 : 2); j++)
    d->arguments[d->count++] = (CallArgument){ARGUMENT_DOUBLE, 0, 1, time + j};
  AddArray(d, p->x, k->dim);
  if (k->onFaces) AddArray(d, p->n, k->dim);
  AddInteger(d, k->numConstants);
  d->arguments[d->count++] = (CallArgument){ARGUMENT_ARRAY, 0, (int)k->numConstants + 3, constants};
  d->arguments[d->count++] = (CallArgument){ARGUMENT_OUTPUT, 0, (int)(k->size + k->slack), array};
  call->numArguments       = d->count;
  call->arguments          = d->arguments;
  call->forbidden          = d->t->term.function.cell;
  call->forbiddenBytes     = call->forbidden ? sizeof(PetscInt) : 0;
  call->forbiddenWhy       = "it asks for the active cell";
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void NameRole(const DSTerm *t, const CallbackList *list, char role[], size_t length)
{
  const int  *fields = list->array->fields;
  const char *place  = t->point.n ? "boundary " : list->dynamic ? "dynamic " : "";

  if (t->given) (void)snprintf(role, length, "%s", t->given->role);
  else if (list->trial < 0) (void)snprintf(role, length, "%sf%d of field %d", place, fields[OUT] % 2, list->test);
  else
    (void)snprintf(role, length, "%sg%d of fields %d and %d", place, fields[OUT] % 2 * 2 + fields[IN] % 2, list->test,
                   list->trial);
}

static PetscErrorCode TranslateList(const DSTerm *t, Translations translations, CallbackList *list)
{
  const PointArguments *p   = &t->point;
  CallKey               key = {p->dim,      t->term.region->dim, p->Nf,    p->NfAux, p->numConstants, list->test,
                               list->trial, list->array->size,   t->slack, !!p->n,   !!p->u_t,        !!t->term.function.cell};
  CallDescription       d   = {t};
  char                  role[48];

  PetscFunctionBegin;
  for (int f = 0; f <= p->Nf; f++) key.uOff[f] = p->uOff[f], key.uOff_x[f] = p->uOff_x[f];
  for (int f = 0; p->a && f <= p->NfAux; f++) key.aOff[f] = p->aOff[f], key.aOff_x[f] = p->aOff_x[f];
  NameRole(t, list, role, sizeof role);
  PetscCall(PetscCalloc1(list->count, &list->translated));
  PetscCall(PetscMalloc1(t->numInputs + key.size + key.slack + key.numConstants + 5, &d.nodes));
  for (PetscInt k = 0; k < list->count; k++) {
    const TranslationRequest request = {list->functions[k], role, &key, sizeof key, DescribeCall, &d};

    if (list->functions[k]) PetscCall(TranslationsUpdate(translations, &request, &list->translated[k]));
  }
  PetscCall(PetscFree(d.nodes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The functions of a list work on one array in turn, so they run in one place. */
static PetscErrorCode PlaceLists(DSTerm *t)
{
  PetscFunctionBegin;
  t->evaluations = -1;
  for (CallbackList *list = t->lists; list < t->lists + t->numLists; list++) {
    list->onHost = PETSC_FALSE;
    for (PetscInt k = 0; k < list->count; k++) list->onHost |= list->translated[k] && !list->translated[k]->graph;
    for (PetscInt k = 0; k < list->count; k++) {
      Translated *f = list->translated[k];

      if (!f || !f->graph) continue;
      if (list->onHost) PetscCall(TranslatedRefuse(f, "it fills one array together with a function that does"));
      else if (t->evaluations < 0 || f->evaluations < t->evaluations) t->evaluations = f->evaluations;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckPoint(void *term)
{
  DSTerm *t = term;
  double *inputs;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(t->numInputs + 2 + t->slack, &inputs));
  PetscCall(PetscArraycpy(inputs, t->point.x, t->numInputs));
  inputs[t->numInputs]     = t->point.t;
  inputs[t->numInputs + 1] = t->point.shift;
  for (const CallbackList *list = t->lists; list < t->lists + t->numLists; list++) {
    PetscCall(PetscArrayzero(t->scratch, 2 * t->slack));
    for (PetscInt k = 0; k < list->count && !list->onHost; k++) {
      if (!list->functions[k]) continue;
      PetscCall(PetscArraycpy(inputs + t->numInputs + 2, t->scratch, list->array->size)); /* what it finds there */
      if (!TranslatedCovers(list->translated[k], inputs)) break;
      DSTermCall(t, list, list->functions[k], t->scratch);
      PetscCall(TranslatedCompare(list->translated[k], inputs, list->array->size, t->scratch));
    }
  }
  PetscCall(PetscFree(inputs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DSTermTranslate(DSTerm *t, Translations translations)
{
  PetscFunctionBegin;
  for (int k = 0; k < t->numLists; k++) PetscCall(TranslateList(t, translations, &t->lists[k]));
  PetscCall(PlaceLists(t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DSTermCheck(DSTerm *t, Form *form)
{
  const PetscInt64 n = t->evaluations;

  PetscFunctionBegin;
  if (n < 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FormVisitPoints(form, &t->term, n ? 1 : FIRST_BATCHES, n ? FIRST_BATCHES + n : 0, CheckPoint, t));
  PetscCall(PlaceLists(t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As Rotate() in term.c. */
static void RotateNodes(Graph *graph, const double rotation[], int n, int stride, int size, GraphNode g[])
{
  for (int outer = 0; outer < size; outer += n * stride)
    for (GraphNode *v = g + outer; v < g + outer + stride; v++) {
      GraphNode turned[3];

      for (int i = 0; i < n && i < 3; i++) {
        turned[i] = GraphNumber(graph, 0);
        for (int k = 0; k < n; k++)
          turned[i] = GraphTernary(graph, GRAPH_MULTIPLY_ADD,
                                   DoubleParameter(graph, ROTATION_KEY + i * n + k, rotation[i * n + k]), v[k * stride],
                                   turned[i]);
      }
      for (int i = 0; i < n && i < 3; i++) v[i * stride] = turned[i];
    }
}

void DSTermRotate(const DSTerm *t, Graph *graph, GraphNode results[])
{
  for (const Coupling *array = t->arrays; t->rotation && array < t->arrays + t->term.function.numCouplings; array++) {
    const int *n = array->extents;

    if (n[0] == t->point.dim)
      RotateNodes(graph, t->rotation, n[0], array->size / n[0], array->size, results + array->first);
    if (n[1] == t->point.dim) RotateNodes(graph, t->rotation, n[1], n[2] * n[3], array->size, results + array->first);
  }
}

GraphNode DSTermGetShift(const DSTerm *t, Graph *graph)
{
  return DoubleParameter(graph, SHIFT_KEY, t->point.shift);
}

/* A failure's value counts the functions of all lists from 1. */
static void AddList(const DSTerm *t, const CallbackList *list, int number, Graph *graph, GraphNode inputs[],
                    GraphNode copies[], GraphNode results[])
{
  const int  size  = list->array->size;
  GraphNode *array = inputs + t->numInputs + 2, *sums = results + list->array->first;
  GraphNode *failure = results + t->term.function.numResults;

  for (int j = 0; j < size; j++) array[j] = GraphNumber(graph, 0);
  for (PetscInt k = 0; k < list->count; k++) {
    const Translated *f = list->translated[k];

    if (!f) continue;
    memcpy(copies, f->outputs, sizeof *copies * size);
    copies[size] = f->failure;
    GraphCopy(graph, f->graph, inputs, size + 1, copies, copies);
    memcpy(array, copies, sizeof *copies * size);
    *failure = GraphTernary(graph, GRAPH_SELECT, copies[size], GraphNumber(graph, number + k), *failure);
  }
  for (int j = 0; j < size; j++)
    sums[j] =
        list->dynamic ? GraphTernary(graph, GRAPH_MULTIPLY_ADD, inputs[t->numInputs + 1], array[j], sums[j]) : array[j];
}

PetscErrorCode DSTermCreateGraph(const DSTerm *t, Graph *graph, GraphNode results[])
{
  const PointFunction *f = &t->term.function;
  GraphNode           *inputs, *copies;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(t->numInputs + 2 + t->slack, &inputs, t->slack + 1, &copies));
  for (int k = 0; k < t->numInputs; k++) inputs[k] = GraphInput(graph, k);
  inputs[t->numInputs]     = DoubleParameter(graph, TIME_KEY, t->point.t);
  inputs[t->numInputs + 1] = DSTermGetShift(t, graph);
  for (int k = 0; k <= f->numResults; k++) results[k] = GraphNumber(graph, 0);
  for (int k = 0, number = 1; k < t->numLists; number += (int)t->lists[k++].count)
    if (!t->lists[k].onHost) AddList(t, &t->lists[k], number, graph, inputs, copies, results);
  PetscCall(PetscFree2(inputs, copies));
  DSTermRotate(t, graph, results);
  PetscFunctionReturn(PETSC_SUCCESS);
}

Translated *DSTermGetFailed(const DSTerm *t, double failure)
{
  const CallbackList *list   = t->lists;
  PetscInt            number = (PetscInt)failure - 1;

  for (; number >= list->count; list++) number -= list->count;
  return list->translated[number];
}
