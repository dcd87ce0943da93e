#include "form/nodes.h"
#include "graph/analyze.h"
#include "graph/evaluate.h"
#include "graph/print.h"
#include "graph/transform.h"
#include "interface/loops.h"
#include "operator/vecaccess.h"
#include "sys/text.h"
#include "operator/loop.h"

enum { FIRST_CHECKS = 64, LATER_CHECKS = 4 };

/* One evaluation. */
typedef struct {
  NodeList                list;
  const AnalyticFunction *function;
  Vec                     vec;
  double                 *values; /* at one node */
  GraphNode              *nodes;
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
  PetscCall(PetscFree(list->coordinates));
  PetscCall(PetscFree(list->cells));
  PetscCall(PetscFree(list->offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static size_t CountValues(NodeList list)
{
  return (size_t)list->count * list->width;
}

static PetscErrorCode SetRoom(NodeList list, size_t room)
{
  PetscFunctionBegin;
  list->room = room = PetscMax(room, 1);
  PetscCall(PetscRealloc(3 * room * sizeof *list->coordinates, &list->coordinates));
  PetscCall(PetscRealloc(room * sizeof *list->cells, &list->cells));
  PetscCall(PetscRealloc(room * list->width * sizeof *list->offsets, &list->offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the nodes that set an entry. */
static PetscErrorCode AddNodes(const ProjectedCell *cell, void *object)
{
  NodeList list = object;

  PetscFunctionBeginHot;
  if ((size_t)list->count + cell->numNodes > list->room) PetscCall(SetRoom(list, 2 * list->room + cell->numNodes));
  for (int node = 0; node < cell->numNodes; node++) {
    int      *offsets = list->offsets + CountValues(list);
    PetscBool any     = PETSC_FALSE;

    for (int c = 0; c < cell->width; c++) any |= (offsets[c] = cell->offsets[c * cell->numNodes + node]) >= 0;
    if (!any) continue;
    ProjectedCellLocate(cell, node, list->coordinates + 3 * (size_t)list->count);
    list->cells[list->count++] = cell->cell;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NodeListCreate(Projector p, PetscInt field, NodeList *list)
{
  const Element *element;
  PetscErrorCode status;

  PetscFunctionBegin;
  *list = NULL;
  PetscCall(ProjectorSetUpField(p, field, &element));
  if (p->obstacle) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SharedNew(NodeListClear, list));
  (*list)->width = element->components;
  status         = ProjectorVisit(p, 1, &field, PETSC_TRUE, AddNodes, *list);
  if (!status) status = SetRoom(*list, (size_t)(*list)->count);
  if (status) PetscCall(Release(list));
  PetscCall(status);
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

  PetscFunctionBegin;
  PetscCall(Lend(list, count * sizeof(int), list->offsets, &list->kernelOffsets));
  PetscCall(SetNumbers(list, period, values));
  PetscCall(LoopRun(
      list->backend, "scatter", count,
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
  PetscFunctionBegin;
  PetscCall(DMPlexSetActivePoint(s->function->dm, s->list->cells[node]));
  PetscCall(AnalyticCall(s->function, s->list->coordinates + 3 * node, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunOnHost(const NodalSweep *s)
{
  NodeList       list   = s->list;
  PetscErrorCode status = PETSC_SUCCESS;
  double        *values;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(CountValues(list) + ANALYTIC_SLACK, &values));
  PetscCall(EventBegin(EVENT_HOST));
  for (size_t n = 0; n < (size_t)list->count && !status; n++) status = CallAt(s, n, values + n * list->width);
  PetscCall(EventEnd(EVENT_HOST));
  if (!status) status = Scatter(list, PETSC_FALSE, values, s->vec);
  PetscCall(PetscFree(values));
  PetscCall(status);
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

    if (!TranslatedCovers(translated, list->coordinates + 3 * node)) continue;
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

/* Whether a node is uniform, or a coordinate times something uniform. factors[] gets that, under the coordinate, or
   last if there is none. */
static PetscBool IsMonomial(const Graph *graph, GraphNode node, double factors[4])
{
  const GraphOperation operation = GraphGetOperation(graph, node);
  const GraphNode      a = GraphGetOperand(graph, node, 0), b = GraphGetOperand(graph, node, 1);
  GraphNode            variable = operation == GRAPH_NEGATE ? a : node;

  if (operation == GRAPH_MULTIPLY) variable = GraphIsUniform(graph, a) ? b : GraphIsUniform(graph, b) ? a : node;
  if (!GraphIsUniform(graph, node) && GraphGetOperation(graph, variable) != GRAPH_INPUT) return PETSC_FALSE;
  for (int d = 3; d >= 0; d--) {
    GraphEvaluate(graph, (double[]){d == 0, d == 1, d == 2}, 1, &node, &factors[d], NULL);
    if (d < 3) factors[d] -= factors[3];
    if (!isfinite(factors[d])) return PETSC_FALSE;
  }
  return PETSC_TRUE;
}

/* Functions whose components are all such, as rigid-body modes are, share a kernel. Its other terms add exact zeros. */
static PetscErrorCode TryMonomials(const NodalSweep *s, const Translated *f, PetscBool *done)
{
  Graph         *graph = GraphCreate();
  PetscErrorCode status;
  double         factors[4];

  PetscFunctionBegin;
  PetscCheck(graph, PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory for a function's graph");
  for (int c = 0; c < s->list->width && (*done = IsMonomial(f->graph, f->outputs[c], factors)); c++) {
    s->nodes[c] = DoubleParameter(graph, 4 * c + 3, factors[3]);
    for (int d = 0; d < 3; d++)
      s->nodes[c] = GraphTernary(graph, GRAPH_MULTIPLY_ADD, DoubleParameter(graph, 4 * c + d, factors[d]),
                                 GraphInput(graph, d), s->nodes[c]);
  }
  status = *done ? RunKernel(s, graph, PETSC_FALSE, NULL) : PETSC_SUCCESS;
  GraphDestroy(graph);
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What is the same at all nodes is computed once, here, and needs no kernel of its own. */
static PetscErrorCode RunGraph(const NodalSweep *s, const Translated *f, int *failed)
{
  const int       width   = (int)s->list->width;
  const PetscBool mayFail = !GraphIsUniform(f->graph, f->failure);
  PetscBool       uniform = !mayFail, done = PETSC_FALSE;
  uint64_t        bits = 0;

  PetscFunctionBegin;
  if (!mayFail) GraphEvaluate(f->graph, NULL, 1, &f->failure, s->values, NULL);
  if (!mayFail) memcpy(&bits, s->values, sizeof bits);
  if ((*failed = bits != 0)) PetscFunctionReturn(PETSC_SUCCESS);
  for (int c = 0; c < width; c++) uniform = uniform && GraphIsUniform(f->graph, f->outputs[c]);
  if (!uniform && !mayFail) PetscCall(TryMonomials(s, f, &done));
  if (done) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscArraycpy(s->nodes, f->outputs, width));
  s->nodes[width] = f->failure;
  if (uniform) GraphEvaluate(f->graph, NULL, width, f->outputs, s->values, NULL);
  PetscCall(uniform ? Scatter(s->list, PETSC_TRUE, s->values, s->vec) : RunKernel(s, f->graph, mayFail, failed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TryGraph(const NodalSweep *s, PetscBool *done)
{
  Translated *function;

  PetscFunctionBegin;
  for (int failed = 0; !*done;) {
    PetscCall(AnalyticTranslate(s->function, &function));
    PetscCall(Check(s, function));
    if (!function->graph) break;
    PetscCall(RunGraph(s, function, &failed));
    if (failed) PetscCall(TranslatedNoteFailure(function));
    *done = !failed;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A graph computes the arms that the function does not take, so it must not trap. */
PetscErrorCode NodeListTryKernel(NodeList list, const Backend *backend, const AnalyticFunction *function, Vec vec,
                                 PetscBool *done)
{
  NodalSweep     s = {list, function, vec};
  PetscErrorCode status;

  PetscFunctionBegin;
  *done = !list->count;
  if (backend != list->backend) PetscCall(ReleaseBuffers(list));
  list->backend = backend;
  if (*done || !backend) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc2(list->width + ANALYTIC_SLACK, &s.values, list->width + 1, &s.nodes));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  status = TryGraph(&s, done);
  PetscCall(PetscFPTrapPop());
  PetscCall(PetscFree2(s.values, s.nodes));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NodeListEvaluate(NodeList list, const Backend *backend, const AnalyticFunction *function, Vec vec)
{
  PetscBool done;

  PetscFunctionBegin;
  PetscCall(NodeListTryKernel(list, backend, function, vec, &done));
  if (!done) PetscCall(RunOnHost(&(NodalSweep){list, function, vec}));
  PetscFunctionReturn(PETSC_SUCCESS);
}
