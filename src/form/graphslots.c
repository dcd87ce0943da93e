#include "form/graphslots.h"
#include "graph/analyze.h"
#include "graph/evaluate.h"
#include "operator/launch.h"
#include "operator/loop.h"

/* Of the values at the points that are compressed at a time. */
static const size_t hostChunkBytes = (size_t)256 << 10, deviceChunkBytes = (size_t)256 << 20;

typedef struct {
  const GroupTerm *t;
  Domain           domain;
  Pattern         *pattern;
  Buffer          *slots;

  /* For each entry of the pattern. */
  GraphNode *nodes;
  double    *entries; /* the values of those that are uniform; else work space */
  int       *places;  /* among the values that the kernel computes, or -1 */

  /* For each of those values. */
  int        numValues, *sources; /* its first entry */
  GraphNode *computed;
  SlotRule  *rules;
  int       *misfits;

  Integral integral;
  Buffer   chunk, deviceRules, deviceMisfits;
} Filling;

/* Between 0.5 and 1.5. */
static double Scatter(int k)
{
  return 0.5 + (double)((uint64_t)(k + 1) * (k + 7) * 0x9e3779b97f4a7c15 >> 11) * 0x1p-53;
}

/* Reading the state is not enough, as in 1 + beta u with beta = 0. So the graph is tried on small and large states. A
   wrong answer here can cost kernels or memory, and never changes a result. */
static PetscErrorCode FindNonlinear(const Filling *s, bool changes[])
{
  static const double  sizes[] = {0.01, -0.03, 0.3, -10, 1000};
  const PointFunction *f       = &s->t->term->function;
  const int            n = f->numResults, numInputs = TermNumPassive(s->t->term);
  double              *inputs, *first, *other;
  bool                *marked, *reads, any = false;

  PetscFunctionBegin;
  PetscCall(PetscCalloc5(numInputs, &inputs, n, &first, n, &other, numInputs, &marked, n, &reads));
  for (int k = 0; k < f->numStates; k++) marked[f->firstState + k] = true;
  GraphFindReaders(f->graph, marked, n, s->nodes, reads);
  for (int e = 0; e < n; e++) any = any || reads[e];
  for (size_t trial = 0; any && trial < PETSC_STATIC_ARRAY_LENGTH(sizes); trial++) {
    for (int k = 0; k < numInputs; k++) inputs[k] = marked[k] ? sizes[trial] * Scatter(k + (int)trial) : Scatter(k);
    GraphEvaluate(f->graph, inputs, n, s->nodes, trial ? other : first, NULL);
    for (int e = 0; e < n && trial; e++) changes[e] = changes[e] || (reads[e] && other[e] != first[e]);
  }
  PetscCall(PetscFree5(inputs, first, other, marked, reads));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A state's values can be constant in each cell only with one node, and its gradient only on a linear simplex. */
static PetscErrorCode FindVaryingInputs(const Term *term, bool varies[])
{
  const PointFunction *f = &term->function;

  PetscFunctionBegin;
  for (int k = 0, entry = 0; k < term->counts[IN]; k++) {
    const TermField *field = &term->fields[IN][k];

    for (const int end = entry + (IsPassive(field) ? field->size : 0); entry < end; entry++)
      varies[entry] = entry >= f->firstState && entry < f->firstState + f->numStates &&
                      field->map->numNodes > (field->mode == EVAL_GRADIENT ? term->region->dim + 1 : 1);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The entries that the state changes are equal only if their nodes are. */
static PetscErrorCode RequireNonlinear(const Filling *s)
{
  const PointFunction *f = &s->t->term->function;
  const int            n = f->numResults;
  bool                *changes, *varies, *byPoint;
  Variation           *least;
  int                 *labels;

  PetscFunctionBegin;
  PetscCall(PetscCalloc5(n, &changes, TermNumPassive(s->t->term), &varies, n, &byPoint, n, &least, n, &labels));
  PetscCall(FindNonlinear(s, changes));
  PetscCall(FindVaryingInputs(s->t->term, varies));
  GraphFindReaders(f->graph, varies, n, s->nodes, byPoint);
  for (int e = 0; e < n; e++)
    if (changes[e]) labels[e] = s->nodes[e] + 1, least[e] = byPoint[e] ? VARIES_BY_POINT : VARIES_BY_CELL;
  PetscCall(PatternRequire(s->pattern, labels, least));
  PetscCall(PetscFree5(changes, varies, byPoint, least, labels));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The widest pattern that the graph allows bounds one that keeps changing. */
static PetscErrorCode LimitChanges(const Filling *s)
{
  Graph     *graph = s->t->term->function.graph;
  Variation *most;
  int       *labels;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(s->pattern->numEntries, &labels, s->pattern->numEntries, &most));
  for (int e = 0; e < s->pattern->numEntries; e++) {
    labels[e] = s->nodes[e] == GraphNumber(graph, 0) ? 0 : s->nodes[e] + 1;
    most[e]   = GraphIsUniform(graph, s->nodes[e]) ? VARIES_NOT : VARIES_BY_POINT;
  }
  PetscCall(PatternLimitChanges(s->pattern, labels, most));
  PetscCall(PetscFree2(labels, most));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The kernel computes each node once for each class that it is in, unless both are uniform. */
static PetscErrorCode ListValues(Filling *s)
{
  const Pattern *p     = s->pattern;
  Graph         *graph = s->t->term->function.graph;
  Map            seen  = NULL;

  PetscFunctionBegin;
  s->numValues = 0;
  for (int e = 0; e < p->numEntries; e++) {
    s->places[e] = -1;
    if (GraphIsUniform(graph, s->nodes[e]) && p->variation[p->leader[e]] == VARIES_NOT) {
      GraphEvaluate(graph, NULL, 1, &s->nodes[e], &s->entries[e], NULL);
      continue;
    }
    PetscCall(MapAdd(&seen, KEY(s->nodes[e], p->leader[e]), s->numValues, &s->places[e]));
    if (s->places[e] < s->numValues) continue;
    s->sources[s->numValues]    = e;
    s->computed[s->numValues++] = s->nodes[e];
  }
  PetscCall(MapDestroy(&seen));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the pattern assumes nothing about the computed values, so that they are its slots as they come. */
static PetscBool StoresAll(const Filling *s)
{
  return s->numValues == s->pattern->count[VARIES_BY_POINT];
}

static size_t BatchValues(const Filling *s)
{
  return (size_t)s->numValues * s->domain->rule->numPoints * s->domain->lanes;
}

/* Shows the pattern a batch of the values in the back end's memory; or only the mesh's first point. */
static PetscErrorCode Observe(Filling *s, const double *memory, PetscInt64 batch, PetscBool first, PetscBool *widened)
{
  const int lanes = s->domain->lanes, numPoints = s->domain->rule->numPoints;
  const int live = first ? 1 : (int)PetscMin(lanes, s->domain->numCells - batch * lanes);
  double   *values;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(BatchValues(s), &values));
  if (s->numValues) PetscCall(s->domain->backend->download(values, memory, sizeof *values * BatchValues(s)));
  for (int q = 0; q < (first ? 1 : numPoints); q++)
    for (int lane = 0; lane < live; lane++) {
      for (int e = 0; e < s->pattern->numEntries; e++)
        if (s->places[e] >= 0) s->entries[e] = values[((size_t)s->places[e] * numPoints + q) * lanes + lane];
      *widened |= PatternObserve(s->pattern, s->entries, first, !q, lane);
    }
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UploadRules(Filling *s)
{
  const Pattern *p = s->pattern;

  PetscFunctionBegin;
  for (int j = 0; j < s->numValues; j++) {
    const int leader = p->leader[s->sources[j]];
    SlotRule *rule   = &s->rules[j];

    *rule = (SlotRule){leader < p->numEntries ? s->places[leader] : -1, p->variation[leader], 0, p->uniform[leader]};
    if (rule->leader == j && rule->variation == VARIES_NOT) rule->leader = -1;
    while (rule->leader == j && p->slots[rule->variation][rule->slot] != leader) rule->slot++;
  }
  PetscCall(s->domain->backend->upload(s->deviceRules->memory, s->rules, sizeof *s->rules * s->numValues));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Moves a chunk to its slots. The batches in which it does not fit widen the pattern. */
static PetscErrorCode Compress(Filling *s, const SlotArguments *arguments, PetscBool *widened)
{
  const Backend *backend = s->domain->backend;

  PetscFunctionBegin;
  PetscCall(backend->zero(s->deviceMisfits->memory, s->deviceMisfits->bytes));
  PetscCall(LoopRun(backend, "slots", arguments->numBatches * s->numValues * s->domain->lanes, arguments, 0));
  PetscCall(backend->download(s->misfits, s->deviceMisfits->memory, s->deviceMisfits->bytes));
  for (int j = 0; j < s->numValues; j++) {
    const int batch = s->misfits[j] - 1;

    if (batch < 0) continue;
    PetscCall(
        Observe(s, arguments->values + batch * BatchValues(s), arguments->firstBatch + batch, PETSC_FALSE, widened));
    for (int k = j; k < s->numValues; k++) s->misfits[k] *= s->misfits[k] != batch + 1;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As on the host: if the first chunk widens the pattern it ends at once, and after a later one it only inspects. */
static PetscErrorCode RunChunks(Filling *s, PetscBool *widened)
{
  Domain           domain = s->domain;
  const PetscInt64 most =
      ChunkBatches(domain, domain->backend->onDevice ? deviceChunkBytes : hostChunkBytes, s->numValues);
  SlotArguments a = {0, 0, domain->numCells, s->numValues, domain->rule->numPoints, domain->lanes};

  PetscFunctionBegin;
  PetscCall(BufferCreate(domain->backend, sizeof(double) * BatchValues(s) * most, NULL, &s->chunk));
  PetscCall(BufferCreate(domain->backend, sizeof *s->rules * s->numValues, NULL, &s->deviceRules));
  PetscCall(BufferCreate(domain->backend, sizeof *s->misfits * s->numValues, NULL, &s->deviceMisfits));
  for (int v = VARIES_BY_CELL; v <= VARIES_BY_POINT; v++)
    a.counts[v] = s->pattern->count[v], a.slots[v] = s->slots[v]->memory;
  a.values = s->chunk->memory, a.rules = s->deviceRules->memory, a.misfits = s->deviceMisfits->memory;
  for (; a.firstBatch < domain->numBatches && !(*widened && a.firstBatch == most); a.firstBatch += most) {
    a.numBatches = PetscMin(most, domain->numBatches - a.firstBatch);
    PetscCall(
        IntegralRun(s->integral, (Task){KERNEL_APPLY}, &(Launch){a.firstBatch, a.numBatches, .out = s->chunk->memory}));
    if (!a.firstBatch) PetscCall(Observe(s, a.values, 0, PETSC_TRUE, widened));
    if (!a.firstBatch && *widened) break;
    if (!a.firstBatch) PetscCall(UploadRules(s));
    PetscCall(Compress(s, &a, widened));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EndPass(Filling *s)
{
  PetscFunctionBegin;
  PetscCall(Release(&s->integral));
  PetscCall(Release(&s->chunk));
  PetscCall(Release(&s->deviceRules));
  PetscCall(Release(&s->deviceMisfits));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A graph that can fail needs its kernel even if all of its results are uniform. */
static PetscErrorCode BeginPass(Filling *s)
{
  const PointFunction *f = &s->t->term->function;

  PetscFunctionBegin;
  PetscCall(ListValues(s));
  if (s->numValues || !GraphIsConstant(f->graph, f->results[f->numResults], NULL))
    PetscCall(CreateGraphIntegral(s->t, s->numValues, s->computed, PETSC_FALSE, &s->integral));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunPass(Filling *s, PetscBool *widened)
{
  Domain domain = s->domain;

  PetscFunctionBegin;
  *widened = PETSC_FALSE;
  PetscCall(EndPass(s));
  PetscCall(BeginPass(s));
  for (Variation v = VARIES_BY_CELL; v <= VARIES_BY_POINT; v++) {
    const size_t points = v == VARIES_BY_POINT ? domain->rule->numPoints : 1;

    PetscCall(Release(&s->slots[v]));
    PetscCall(BufferCreate(domain->backend,
                           sizeof(double) * s->pattern->count[v] * points * domain->lanes * domain->numBatches, NULL,
                           &s->slots[v]));
  }
  if (!StoresAll(s)) PetscCall(RunChunks(s, widened));
  else {
    double *memory = s->slots[VARIES_BY_POINT]->memory;

    if (s->integral)
      PetscCall(IntegralRun(s->integral, (Task){KERNEL_APPLY}, &(Launch){0, domain->numBatches, .out = memory}));
    PetscCall(Observe(s, memory, 0, PETSC_TRUE, widened));
  }
  if (s->integral) PetscCall(ReadGraphFailure(s->t, s->integral));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListNodes(Filling *s)
{
  const PointFunction *f = &s->t->term->function;

  PetscFunctionBegin;
  PetscCall(PetscArraycpy(s->nodes, f->results, f->numResults));
  for (int e = 0; e < f->numResults; e++)
    if (s->pattern->negated[e] && s->nodes[e] != GraphNumber(f->graph, 0))
      s->nodes[e] = GraphUnary(f->graph, GRAPH_NEGATE, s->nodes[e]);
  GraphMergeEqual(f->graph, f->numResults, s->nodes);
  PetscCall(RequireNonlinear(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Fill(Filling *s)
{
  PetscBool widened = PETSC_TRUE;

  PetscFunctionBegin;
  for (int pass = 0; widened && *s->t->term->function.failure == 0; pass++) {
    PetscCall(RunPass(s, &widened));
    if (widened && !pass) PetscCall(LimitChanges(s));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Announce(Filling *s)
{
  PetscFunctionBegin;
  PetscCall(BeginPass(s));
  if (s->integral) PetscCall(IntegralAnnounce(s->integral, (Task){KERNEL_APPLY}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WithFilling(const GroupTerm *t, Pattern *pattern, Buffer slots[],
                                  PetscErrorCode (*work)(Filling *))
{
  const int      n = pattern->numEntries;
  Filling        s = {t, t->group->domain, pattern, slots};
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(PetscCalloc7(n, &s.nodes, n + 1, &s.entries, n, &s.places, n, &s.sources, n, &s.computed, n, &s.rules, n,
                         &s.misfits));
  status = ListNodes(&s) ?: work(&s);
  PetscCall(EndPass(&s));
  PetscCall(PetscFree7(s.nodes, s.entries, s.places, s.sources, s.computed, s.rules, s.misfits));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GraphFillSlots(const GroupTerm *t, Pattern *pattern, Slots *slots)
{
  return WithFilling(t, pattern, slots->values, Fill);
}

PetscErrorCode GraphAnnounceSlots(const GroupTerm *t, Pattern *pattern)
{
  return WithFilling(t, pattern, NULL, Announce);
}
