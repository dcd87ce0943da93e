#include "form/host.h"
#include "form/integrand.h"
#include "operator/launch.h"

/* A chunk stays in a core's cache, or is large enough to be worth a launch and a copy. */
static const size_t hostChunkBytes = (size_t)256 << 10, deviceChunkBytes = (size_t)8 << 20;

typedef struct {
  const Term *term;
  CellGroup   group; /* as the only one, since its data are in arrays of their own */
  Cache      *cache;
  Pattern    *pattern; /* NULL if every result is stored at every point, for one chunk */
  PetscInt64  chunk;   /* the most batches at a time */

  Integral sample, test;
  int      numInputs;
  Buffer   samples;
  double  *inputs; /* the samples on the host: [batch][value][point][lane] */
  Buffer   results[NUM_VARIATIONS];
  double  *chunks[NUM_VARIATIONS]; /* of the results, on the host */
} Sweep;

/* Between the term's fields of one side that the host sees, and the chunk's data at the points. */
static PetscErrorCode CreateIdentity(Sweep *s, int side, int *size, Integral *integral)
{
  Term      term  = {s->term->region, {FUNCTION_IDENTITY, side == IN ? "state" : "residual"}, s->term->repeats};
  CellGroup group = s->group;
  Integrand is;

  PetscFunctionBegin;
  *size = 0;
  for (const TermField *field = s->term->fields[side]; field < s->term->fields[side] + s->term->counts[side]; field++)
    if (side == OUT || field->vec || !field->map) TermAddField(&term, side, *field), *size += field->size;
  TermAddField(&term, 1 - side, (TermField){EVAL_NONE, *size});
  if (side == OUT && group.testGeometry) group.geometry = group.testGeometry;
  PetscCall(TermCreateIntegrand(&term, &group, (Numbering[]){NULL, NULL}, s->cache, &is));
  PetscCall(IntegralCreate(&is, integral));
  PetscCall(Release(&is.pointwise));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A chunk also has about this many results at each point. */
static PetscErrorCode BeginSampling(Sweep *s, int numResults)
{
  Domain       domain = s->group.domain;
  const size_t bytes  = sizeof(double) * domain->rule->numPoints * domain->lanes;
  const size_t most   = domain->backend->onDevice ? deviceChunkBytes : hostChunkBytes;

  PetscFunctionBegin;
  PetscCall(CreateIdentity(s, IN, &s->numInputs, &s->sample));
  s->chunk = PetscMin((PetscInt64)(most / (bytes * (s->numInputs + numResults))) + 1, domain->numBatches);
  PetscCall(BufferCreate(domain->backend, s->chunk * bytes * s->numInputs, NULL, &s->samples));
  s->inputs = s->samples->memory;
  if (domain->backend->onDevice) PetscCall(PetscMalloc(s->samples->bytes, &s->inputs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The results that a batch has in the buffer of a variation. */
static size_t BatchSize(const Sweep *s, Variation variation)
{
  const int count = s->pattern                     ? s->pattern->count[variation]
                    : variation == VARIES_BY_POINT ? s->term->function.numResults
                                                   : 0;

  return (size_t)count * s->group.domain->lanes * (variation == VARIES_BY_POINT ? s->group.domain->rule->numPoints : 1);
}

static PetscErrorCode DropResults(Sweep *s)
{
  PetscFunctionBegin;
  for (int v = 0; v < NUM_VARIATIONS; v++) {
    PetscCall(Release(&s->results[v]));
    PetscCall(PetscFree(s->chunks[v]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Once the pattern has widened, nothing more is stored. */
static void EvaluateChunk(const Sweep *s, PetscInt64 first, PetscInt64 count, PetscBool *widened)
{
  const PointFunction *f      = &s->term->function;
  Domain               domain = s->group.domain;
  Pattern             *p      = s->pattern;
  const int    numPoints = domain->rule->numPoints, lanes = domain->lanes, width = 2 * s->term->region->embed + 1;
  const size_t stride = (size_t)numPoints * lanes;

  for (PetscInt64 batch = 0, cell = first * lanes; batch < count; batch++, cell += lanes)
    for (int q = 0, live = (int)PetscMin(lanes, domain->numCells - cell); q < numPoints; q++)
      for (int lane = 0; lane < live; lane++) {
        const size_t at = (size_t)q * lanes + lane;

        for (int k = 0; k < s->numInputs; k++) f->in[k] = s->inputs[(batch * s->numInputs + k) * stride + at];
        if (s->group.surface)
          memcpy(f->in, s->group.surface + ((cell + lane) * numPoints + q) * width, sizeof *f->in * width);
        f->evaluate(f->closure);
        if (p) *widened |= PatternObserve(p, f->out, !(cell | q | lane), !q, lane);
        if (*widened) continue;
        for (int k = 0, n = p ? p->count[VARIES_BY_POINT] : f->numResults; k < n; k++)
          s->chunks[VARIES_BY_POINT][(batch * n + k) * stride + at] = f->out[p ? p->slots[VARIES_BY_POINT][k] : k];
        for (int k = 0, n = p && !q ? p->count[VARIES_BY_CELL] : 0; k < n; k++)
          s->chunks[VARIES_BY_CELL][(batch * n + k) * lanes + lane] = f->out[p->slots[VARIES_BY_CELL][k]];
      }
}

/* One pass over the cells. If the first chunk widens the pattern, as it does in a first Jacobian, it is cheapest to
   start again at once. After a later one, the rest is still inspected, so that the next pass is the last. */
static PetscErrorCode RunPass(Sweep *s, Buffer local, PetscBool *widened)
{
  Domain         domain  = s->group.domain;
  const Backend *backend = domain->backend;

  PetscFunctionBegin;
  PetscCall(DropResults(s));
  for (Variation v = VARIES_BY_CELL; v <= VARIES_BY_POINT; v++) {
    PetscCall(BufferCreate(backend, sizeof(double) * BatchSize(s, v) * (local ? s->chunk : domain->numBatches), NULL,
                           &s->results[v]));
    PetscCall(PetscCalloc1(BatchSize(s, v) * s->chunk, &s->chunks[v]));
  }
  *widened = PETSC_FALSE;
  for (PetscInt64 first = 0; first < domain->numBatches; first += s->chunk) {
    const PetscInt64 count = PetscMin(s->chunk, domain->numBatches - first);

    PetscCall(IntegralRun(s->sample, (Task){KERNEL_APPLY}, &(Launch){first, count, .out = s->samples->memory}));
    if (backend->onDevice)
      PetscCall(backend->download(s->inputs, s->samples->memory, s->samples->bytes / s->chunk * count));
    EvaluateChunk(s, first, count, widened);
    if (*widened && !first) break;
    for (Variation v = VARIES_BY_CELL; v <= VARIES_BY_POINT && !*widened; v++)
      if (BatchSize(s, v))
        PetscCall(backend->upload((double *)s->results[v]->memory + (local ? 0 : first * BatchSize(s, v)), s->chunks[v],
                                  sizeof(double) * BatchSize(s, v) * count));
    if (local)
      PetscCall(IntegralRun(
          s->test, (Task){KERNEL_APPLY},
          &(Launch){first, count, .in = s->results[VARIES_BY_POINT]->memory, .out = local->memory, .scale = 1}));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTable(Sweep *s, const Numbering numberings[2], Operator op)
{
  static const int kinds[] = {
      [VARIES_NOT] = FIELD_UNIFORM, [VARIES_BY_CELL] = FIELD_CELL, [VARIES_BY_POINT] = FIELD_POINT};
  Term      table   = *s->term;
  Pattern  *p       = s->pattern;
  const int count   = table.function.numResults;
  PetscBool widened = count > 0;
  Integrand is;

  PetscFunctionBegin;
  if (!p->leader || p->numEntries != count) {
    PetscCall(PatternDestroy(p));
    PetscCall(PatternCreate(count, s->group.domain->lanes, p));
  }
  if (count) PetscCall(BeginSampling(s, count / 2));
  while (widened) PetscCall(RunPass(s, NULL, &widened));
  PetscCall(PetscMalloc1(p->count[VARIES_NOT], &s->chunks[VARIES_NOT]));
  for (int k = 0; k < p->count[VARIES_NOT]; k++) s->chunks[VARIES_NOT][k] = p->uniform[p->slots[VARIES_NOT][k]];
  PetscCall(BufferCreate(s->group.domain->backend, sizeof(double) * p->count[VARIES_NOT], s->chunks[VARIES_NOT],
                         &s->results[VARIES_NOT]));
  table.function.tag      = FUNCTION_TABLE;
  table.function.patterns = p;
  table.counts[IN]        = table.counts[OUT];
  for (int v = 0; v < NUM_VARIATIONS; v++)
    if (p->count[v])
      TermAddField(&table, IN, (TermField){EVAL_NONE, p->count[v], .data = s->results[v], .kind = kinds[v]});
  PetscCall(TermCreateIntegrand(&table, &s->group, numberings, s->cache, &is));
  for (int k = 0; k < table.repeats; k++) PetscCall(OperatorAddIntegral(op, &is));
  PetscCall(Release(&is.pointwise));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddResults(Sweep *s, Buffer local)
{
  PetscBool widened;
  int       size;

  PetscFunctionBegin;
  PetscCall(CreateIdentity(s, OUT, &size, &s->test));
  PetscCall(BeginSampling(s, size));
  PetscCall(RunPass(s, local, &widened));
  PetscCall(IntegralFinish(s->test, (Task){KERNEL_APPLY}, &(Launch){.out = local->memory}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The results are the largest allocation on a device, and the one that grows during a run. If it fails, all that was
   made for it is released as well. */
PetscErrorCode HostRun(const Term *term, const CellGroup *group, const Numbering numberings[2], Cache *cache,
                       Operator op, Buffer local)
{
  Sweep          s = {term, *group, cache, op ? &term->function.patterns[group - term->region->groups] : NULL};
  PetscErrorCode status;

  PetscFunctionBegin;
  s.group.firstSlot = 0;
  status            = op ? AddTable(&s, numberings, op) : AddResults(&s, local);
  PetscCall(DropResults(&s));
  if (s.samples && s.samples->backend->onDevice) PetscCall(PetscFree(s.inputs));
  PetscCall(Release(&s.samples));
  PetscCall(Release(&s.sample));
  PetscCall(Release(&s.test));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
