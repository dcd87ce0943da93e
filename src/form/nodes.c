#include "form/nodes.h"
#include "form/translations.h"
#include "graph/analyze.h"
#include "graph/evaluate.h"
#include "graph/print.h"
#include "graph/transform.h"
#include "interface/loops.h"
#include "operator/vecaccess.h"
#include "sys/text.h"
#include <petsc/private/dmpleximpl.h>

/* A function that was written for a vector or a tensor may serve a scalar, and PETSc has room for what it then writes.
 */
enum { SLACK = 16 };
enum { FIRST_CHECKS = 64, LATER_CHECKS = 4 };
enum { TIME_KEY };

/* All that a translation depends on. */
typedef struct {
  void           *context;
  const PetscInt *activePoint;
  int64_t         dim, width;
} NodalKey;

/* One evaluation. */
typedef struct {
  NodeList             list;
  DM                   dm;
  const NodalFunction *function;
  Vec                  vec;
  NodalKey             key;
  double              *values; /* at one node */
  GraphNode           *nodes, x[3], time;
  CallArgument         arguments[6];
} NodalSweep;

static PetscErrorCode ReleaseBuffers(NodeList list)
{
  Buffer *const buffers[] = {&list->kernelCoordinates, &list->kernelOffsets, &list->failed, &list->numbers};

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(buffers); k++) PetscCall(Release(buffers[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NodeListClear(void *object)
{
  NodeList list = object;

  PetscFunctionBegin;
  PetscCall(ReleaseBuffers(list));
  PetscCall(PetscFree3(list->coordinates, list->cells, list->offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static size_t CountValues(NodeList list)
{
  return (size_t)list->count * list->width;
}

PetscErrorCode NodeListCreate(PetscInt count, PetscInt width, NodeList *result)
{
  NodeList list;

  PetscFunctionBegin;
  PetscCall(SharedNew(NodeListClear, &list));
  list->count = count;
  list->width = width;
  PetscCall(
      PetscCalloc3(3 * (size_t)count, &list->coordinates, count, &list->cells, CountValues(list), &list->offsets));
  for (size_t k = 0; k < CountValues(list); k++) list->offsets[k] = -1;
  *result = list;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes *buffer on first need. */
static PetscErrorCode Lend(NodeList list, size_t bytes, const void *host, Buffer *buffer)
{
  if (*buffer) return PETSC_SUCCESS;
  return list->backend->onDevice ? BufferCreate(list->backend, bytes, host, buffer)
                                 : BufferBorrow(list->backend, host, buffer);
}

/* Parameters or values, which go to list->numbers unless they are there. */
static PetscErrorCode SetNumbers(NodeList list, size_t count, const double numbers[])
{
  const size_t   bytes = count * sizeof *numbers;
  const uint64_t hash  = HashBytes(0, numbers, bytes);

  PetscFunctionBegin;
  if (list->numbers && list->numbersHash == hash) PetscFunctionReturn(PETSC_SUCCESS);
  if (list->numbers && list->numbers->bytes < bytes) PetscCall(Release(&list->numbers));
  list->numbersHash = 0;
  if (!list->numbers) PetscCall(BufferCreate(list->backend, bytes, NULL, &list->numbers));
  PetscCall(list->backend->upload(list->numbers->memory, numbers, bytes));
  list->numbersHash = hash;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ScatterOnDevice(NodeList list, size_t period, const double values[], double *out)
{
  const long long count = (long long)CountValues(list);
  Kernel          kernel;

  PetscFunctionBegin;
  PetscCall(list->backend->compile("ceedgen_scatter", "#include \"vector/scatter.h\"\n", &kernel));
  PetscCall(Lend(list, count * sizeof(int), list->offsets, &list->kernelOffsets));
  PetscCall(SetNumbers(list, period, values));
  PetscCall(list->backend->launch(
      kernel, GridOfLoop(count),
      &(ScatterArguments){count, (long long)period, list->kernelOffsets->memory, list->numbers->memory, out}, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Values on the host: those of each node, or one set for all. */
static PetscErrorCode Scatter(NodeList list, PetscBool uniform, const double values[], Vec vec)
{
  const size_t   count = CountValues(list), period = uniform ? (size_t)list->width : count;
  PetscErrorCode status = PETSC_SUCCESS;
  VecAccess      access;

  PetscFunctionBegin;
  PetscCall(VecAccessGetArray(list->backend, vec, VEC_MODIFY, &access));
  if (access.onDevice) status = ScatterOnDevice(list, period, values, access.array);
  else
    for (const int *offsets = list->offsets; offsets < list->offsets + count; offsets += period)
      for (size_t k = 0; k < period; k++)
        if (offsets[k] >= 0) access.array[offsets[k]] = values[k];
  CallAnyway(status, VecAccessEnd(&access));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CallAt(const NodalSweep *s, size_t node, double values[])
{
  const NodalFunction *f = s->function;

  PetscFunctionBegin;
  PetscCall(DMPlexSetActivePoint(s->dm, s->list->cells[node]));
  PetscCall(PetscArrayzero(values, s->list->width));
  PetscCall(
      f->function((PetscInt)s->key.dim, f->time, s->list->coordinates + 3 * node, s->list->width, values, f->context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunOnHost(const NodalSweep *s)
{
  NodeList       list   = s->list;
  PetscErrorCode status = PETSC_SUCCESS;
  double        *values;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(CountValues(list) + SLACK, &values));
  PetscCall(EventBegin(EVENT_HOST));
  for (size_t n = 0; n < (size_t)list->count && !status; n++) status = CallAt(s, n, values + n * list->width);
  PetscCall(EventEnd(EVENT_HOST));
  if (!status) status = Scatter(list, PETSC_FALSE, values, s->vec);
  PetscCall(PetscFree(values));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DescribeCall(Graph *graph, const void *lasting, void *context, FunctionCall *call)
{
  const NodalKey *key  = lasting;
  NodalSweep     *s    = context;
  const int       room = (int)key->width + SLACK;

  PetscFunctionBegin;
  s->time = DoubleParameter(graph, TIME_KEY, s->function->time);
  for (int d = 0; d < 3; d++) s->x[d] = d < key->dim ? GraphInput(graph, d) : GraphNumber(graph, 0);
  for (int c = 0; c < room; c++) s->nodes[c] = GraphNumber(graph, 0);
  s->arguments[0]      = (CallArgument){ARGUMENT_INTEGER, key->dim};
  s->arguments[1]      = (CallArgument){ARGUMENT_DOUBLE, .nodes = &s->time};
  s->arguments[2]      = (CallArgument){ARGUMENT_ARRAY, .count = 3, s->x};
  s->arguments[3]      = (CallArgument){ARGUMENT_INTEGER, key->width};
  s->arguments[4]      = (CallArgument){ARGUMENT_OUTPUT, .count = room, s->nodes};
  s->arguments[5]      = (CallArgument){ARGUMENT_INTEGER, (int64_t)(intptr_t)key->context};
  call->numArguments   = PETSC_STATIC_ARRAY_LENGTH(s->arguments);
  call->arguments      = s->arguments;
  call->returnsStatus  = true;
  call->forbidden      = key->activePoint;
  call->forbiddenBytes = sizeof *key->activePoint;
  call->forbiddenWhy   = "it asks for the active cell";
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* At other nodes each time: the multiples of the golden ratio are spread evenly. */
static PetscErrorCode Check(const NodalSweep *s, Translated *translated)
{
  NodeList       list  = s->list;
  const PetscInt count = PetscMin(list->count, list->checks && translated->evaluations ? LATER_CHECKS : FIRST_CHECKS);

  PetscFunctionBegin;
  for (PetscInt k = 0; k < count && translated->graph; k++) {
    const double share = (double)(++list->checks * 0x9e3779b97f4a7c15U >> 32) * 0x1p-32;
    const size_t node  = count == list->count ? (size_t)k : (size_t)(share * (double)list->count);

    PetscCall(CallAt(s, node, s->values));
    PetscCall(TranslatedCompare(translated, list->coordinates + 3 * node, (int)list->width, s->values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The nodes are the components and then, if it `mayFail`, the failure. */
static PetscErrorCode Compile(NodeList list, const Graph *graph, PetscBool mayFail, GraphNode nodes[], Kernel *kernel)
{
  const int      count   = (int)list->width + mayFail;
  Graph         *extract = GraphExtract(graph, count, nodes, nodes);
  char          *body    = extract ? GraphPrint(extract, count, nodes) : NULL;
  PetscErrorCode status  = PETSC_SUCCESS;
  Text           source  = {0};
  int            numParameters;

  PetscFunctionBegin;
  if (body) {
    const double *parameters = GraphGetParameters(extract, &numParameters);

    if (!list->backend->onDevice) status = TextAdd(&source, "#define SIMD_WIDTH %d\n", list->backend->vectorLanes);
    if (!status)
      status = TextAdd(
          &source, "#define NODE_WIDTH %d\n#define NODE_RESULTS %d\n#include \"vector/nodes.h\"\nAT_NODES\n{\n%s}\n",
          (int)list->width, count, body);
    if (!status) status = list->backend->compile("ceedgen_nodes", source.data, kernel);
    if (!status) status = SetNumbers(list, (size_t)numParameters, parameters);
    free(body);
  }
  if (extract) GraphDestroy(extract);
  PetscCheck(status || source.data, PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory for a function's graph");
  PetscCall(TextDestroy(&source));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The Vec of a host type gets the values from a GPU as a list, and not as a copy of itself. */
static PetscErrorCode LaunchForHost(const NodalSweep *s, Kernel kernel, NodeArguments *arguments, double flops)
{
  NodeList       list = s->list;
  PetscErrorCode status;
  Buffer         results;
  double        *values;

  PetscFunctionBegin;
  PetscCall(BufferCreate(list->backend, CountValues(list) * sizeof *values, NULL, &results));
  PetscCall(PetscMalloc(results->bytes, &values));
  arguments->out = results->memory;
  status         = list->backend->launch(kernel, GridOfLoop(list->count), arguments, flops);
  if (!status) status = list->backend->download(values, results->memory, results->bytes);
  if (!status) status = Scatter(list, PETSC_FALSE, values, s->vec);
  PetscCall(PetscFree(values));
  PetscCall(Release(&results));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LaunchInPlace(const NodalSweep *s, Kernel kernel, NodeArguments *arguments, double flops)
{
  NodeList       list = s->list;
  PetscErrorCode status;
  VecAccess      access;

  PetscFunctionBegin;
  PetscCall(Lend(list, CountValues(list) * sizeof(int), list->offsets, &list->kernelOffsets));
  PetscCall(VecAccessGetArray(list->backend, s->vec, VEC_MODIFY, &access));
  arguments->offsets = list->kernelOffsets->memory;
  arguments->out     = access.array;
  status             = list->backend->launch(kernel, GridOfLoop(list->count), arguments, flops);
  CallAnyway(status, VecAccessEnd(&access));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunKernel(const NodalSweep *s, Graph *graph, PetscBool mayFail, int *failed)
{
  NodeList       list    = s->list;
  const Backend *backend = list->backend;
  const double   flops   = (double)list->count * GraphCountFlops(graph, (int)list->width + mayFail, s->nodes);
  PetscBool      reaches;
  Kernel         kernel = NULL;

  PetscFunctionBegin;
  PetscCall(Compile(list, graph, mayFail, s->nodes, &kernel));
  PetscCall(Lend(list, 3 * sizeof(double) * list->count, list->coordinates, &list->kernelCoordinates));
  if (mayFail && !list->failed) PetscCall(BufferCreate(backend, sizeof *failed, NULL, &list->failed));
  if (mayFail) PetscCall(backend->zero(list->failed->memory, sizeof *failed));
  NodeArguments arguments = {list->count, list->kernelCoordinates->memory, list->numbers->memory,
                             .failed = mayFail ? list->failed->memory : NULL};

  PetscCall(VecIsInReach(backend, s->vec, &reaches));
  PetscCall((reaches ? LaunchInPlace : LaunchForHost)(s, kernel, &arguments, flops));
  if (mayFail) PetscCall(backend->download(failed, list->failed->memory, sizeof *failed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What is the same at all nodes is computed once, here, and needs no kernel of its own. */
static PetscErrorCode RunGraph(const NodalSweep *s, const Translated *f, int *failed)
{
  const int       width   = (int)s->list->width;
  const PetscBool mayFail = !GraphIsUniform(f->graph, f->failure);
  PetscBool       uniform = !mayFail;
  uint64_t        bits    = 0;

  PetscFunctionBegin;
  if (!mayFail) GraphEvaluate(f->graph, NULL, 1, &f->failure, s->values, NULL);
  if (!mayFail) memcpy(&bits, s->values, sizeof bits);
  if ((*failed = bits != 0)) PetscFunctionReturn(PETSC_SUCCESS);
  for (int c = 0; c < width; c++) {
    s->nodes[c] = f->outputs[c];
    uniform     = uniform && GraphIsUniform(f->graph, f->outputs[c]);
  }
  s->nodes[width] = f->failure;
  if (uniform) GraphEvaluate(f->graph, NULL, width, f->outputs, s->values, NULL);
  PetscCall(uniform ? Scatter(s->list, PETSC_TRUE, s->values, s->vec) : RunKernel(s, f->graph, mayFail, failed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A graph computes the arms that the function does not take, so it must not trap. */
static PetscErrorCode TryGraph(NodalSweep *s, PetscBool *done)
{
  const TranslationRequest request = {
      (PetscVoidFn *)s->function->function, s->function->role, &s->key, sizeof s->key, DescribeCall, s};
  Translations translations;
  Translated  *function;

  PetscFunctionBegin;
  PetscCall(TranslationsGet((PetscObject)s->dm, &translations));
  for (int failed = 0; !*done;) {
    PetscCall(TranslationsUpdate(translations, &request, &function));
    PetscCall(Check(s, function));
    if (!function->graph) break;
    PetscCall(RunGraph(s, function, &failed));
    if (failed) PetscCall(TranslatedNoteFailure(function));
    *done = !failed;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NodeListEvaluate(NodeList list, DM dm, const Backend *backend, const NodalFunction *function, Vec vec)
{
  NodalSweep     s      = {list, dm, function, vec};
  PetscErrorCode status = PETSC_SUCCESS;
  PetscBool      done   = PETSC_FALSE;
  PetscInt       dim;

  PetscFunctionBegin;
  if (!list->count) PetscFunctionReturn(PETSC_SUCCESS);
  if (backend != list->backend) PetscCall(ReleaseBuffers(list));
  list->backend = backend;
  PetscCall(DMGetCoordinateDim(dm, &dim));
  s.key = (NodalKey){function->context, &((DM_Plex *)dm->data)->activePoint, dim, list->width};
  PetscCall(PetscCalloc2(list->width + SLACK, &s.values, list->width + SLACK, &s.nodes));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  if (backend) status = TryGraph(&s, &done);
  PetscCall(PetscFPTrapPop());
  PetscCall(PetscFree2(s.values, s.nodes));
  PetscCall(status);
  if (!done) PetscCall(RunOnHost(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}
