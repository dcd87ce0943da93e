#include "form/host.h"
#include "operator/launch.h"

/* A chunk stays in a core's cache, or is large enough to be worth a launch and a copy. */
static const size_t hostChunkBytes = (size_t)256 << 10, deviceChunkBytes = (size_t)8 << 20;

enum { VISITS_IN_BATCH = 8 };

typedef struct {
  const GroupTerm *t;
  Domain           domain;
  Pattern         *pattern; /* NULL if every result is stored at every point, for one chunk */
  PetscInt64       chunk;   /* the most batches at a time */

  Integral sample, test;
  int      numInputs;
  Buffer   samples;
  double  *inputs;                 /* the samples on the host: [batch][value][point][lane] */
  Buffer  *results;                /* of each variation */
  double  *entries;                /* the results at a point with the pattern's signs, if it has any */
  double  *chunks[NUM_VARIATIONS]; /* of the results, on the host */
} Sweep;

/* A chunk also has about this many results at each point. With a negative number it is one batch. */
static PetscErrorCode BeginSampling(Sweep *s, int numResults)
{
  Domain       domain = s->domain;
  const size_t most   = domain->backend->onDevice ? deviceChunkBytes : hostChunkBytes;

  PetscFunctionBegin;
  PetscCall(CreateSamplingIntegral(s->t, &s->sample));
  s->numInputs = TermNumPassive(s->t->term);
  s->chunk     = numResults < 0 ? 1 : ChunkBatches(domain, most, s->numInputs + numResults);
  PetscCall(BufferCreate(domain->backend,
                         sizeof(double) * s->chunk * domain->rule->numPoints * domain->lanes * s->numInputs, NULL,
                         &s->samples));
  s->inputs = s->samples->memory;
  if (domain->backend->onDevice) PetscCall(PetscMalloc(s->samples->bytes, &s->inputs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Sample(const Sweep *s, PetscInt64 first, PetscInt64 count)
{
  PetscFunctionBegin;
  PetscCall(IntegralRun(s->sample, (Task){KERNEL_APPLY}, &(Launch){first, count, .out = s->samples->memory}));
  if (s->domain->backend->onDevice)
    PetscCall(s->domain->backend->download(s->inputs, s->samples->memory, s->samples->bytes / s->chunk * count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The results that a batch has in the buffer of a variation. */
static size_t BatchSize(const Sweep *s, Variation variation)
{
  const int count = s->pattern                     ? s->pattern->count[variation]
                    : variation == VARIES_BY_POINT ? s->t->term->function.numResults
                                                   : 0;

  return (size_t)count * s->domain->lanes * (variation == VARIES_BY_POINT ? s->domain->rule->numPoints : 1);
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
  const PointFunction *f         = &s->t->term->function;
  Domain               domain    = s->domain;
  Pattern             *p         = s->pattern;
  const int            numPoints = domain->rule->numPoints, lanes = domain->lanes;
  const size_t         stride = (size_t)numPoints * lanes;
  const double        *out    = s->entries ? s->entries : f->out;

  for (PetscInt64 batch = 0, cell = first * lanes; batch < count; batch++, cell += lanes)
    for (int q = 0, live = (int)PetscMin(lanes, domain->numCells - cell); q < numPoints; q++)
      for (int lane = 0; lane < live; lane++) {
        const size_t at = (size_t)q * lanes + lane;

        for (int k = 0; k < s->numInputs; k++) f->in[k] = s->inputs[(batch * s->numInputs + k) * stride + at];
        if (f->cell) *f->cell = domain->cells[cell + lane];
        f->evaluate(f->closure);
        for (int k = 0; p && s->entries && k < f->numResults; k++)
          s->entries[k] = p->negated[k] ? -f->out[k] : f->out[k];
        if (p) *widened |= PatternObserve(p, out, !(cell | q | lane), !q, lane);
        if (*widened) continue;
        for (int k = 0, n = p ? p->count[VARIES_BY_POINT] : f->numResults; k < n; k++)
          s->chunks[VARIES_BY_POINT][(batch * n + k) * stride + at] = out[p ? p->slots[VARIES_BY_POINT][k] : k];
        for (int k = 0, n = p && !q ? p->count[VARIES_BY_CELL] : 0; k < n; k++)
          s->chunks[VARIES_BY_CELL][(batch * n + k) * lanes + lane] = out[p->slots[VARIES_BY_CELL][k]];
      }
}

/* One pass over the cells. If the first chunk widens the pattern, as it does in a first Jacobian, it is cheapest to
   start again at once. After a later one, the rest is still inspected, so that the next pass is the last. */
static PetscErrorCode RunPass(Sweep *s, Buffer local, PetscBool *widened)
{
  Domain         domain  = s->domain;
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

    PetscCall(Sample(s, first, count));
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

/* The results are the largest allocation on a device, and the one that grows during a run. If it fails, all that was
   made for it is released as well. */
static PetscErrorCode EndSweep(Sweep *s, PetscErrorCode status)
{
  PetscFunctionBegin;
  for (int v = 0; v < NUM_VARIATIONS; v++) PetscCall(PetscFree(s->chunks[v]));
  if (s->samples && s->samples->backend->onDevice) PetscCall(PetscFree(s->inputs));
  PetscCall(PetscFree(s->entries));
  PetscCall(Release(&s->samples));
  PetscCall(Release(&s->sample));
  PetscCall(Release(&s->test));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillSlots(Sweep *s)
{
  PetscBool widened = PETSC_TRUE;

  PetscFunctionBegin;
  if (memchr(s->pattern->negated, true, s->pattern->numEntries))
    PetscCall(PetscCalloc1(s->pattern->numEntries + 1, &s->entries));
  PetscCall(BeginSampling(s, s->pattern->numEntries / 2));
  for (int pass = 0; widened; pass++) {
    PetscCall(RunPass(s, NULL, &widened));
    if (widened && !pass) PetscCall(PatternLimitChanges(s->pattern, NULL, NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HostFillSlots(const GroupTerm *t, Pattern *pattern, Slots *slots)
{
  Sweep          s = {t, t->group->domain, pattern, .results = slots->values};
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(EventBegin(EVENT_HOST));
  status = FillSlots(&s);
  PetscCall(EventEnd(EVENT_HOST));
  PetscCall(EndSweep(&s, status));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddResults(Sweep *s, Buffer local)
{
  PetscBool widened;

  PetscFunctionBegin;
  PetscCall(CreateTestingIntegral(s->t, &s->test));
  PetscCall(BeginSampling(s, s->t->term->function.numResults));
  PetscCall(RunPass(s, local, &widened));
  PetscCall(IntegralFinish(s->test, (Task){KERNEL_APPLY}, &(Launch){.out = local->memory}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HostAddResults(const GroupTerm *t, Buffer local)
{
  Buffer         results[NUM_VARIATIONS] = {NULL};
  Sweep          s                       = {t, t->group->domain, .results = results};
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(EventBegin(EVENT_HOST));
  status = AddResults(&s, local);
  PetscCall(EventEnd(EVENT_HOST));
  PetscCall(DropResults(&s));
  PetscCall(EndSweep(&s, status));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Multiples of the golden ratio fill an interval evenly, however many there are. */
static PetscInt64 Spread(PetscInt64 k, PetscInt64 count)
{
  return (PetscInt64)((double)((uint64_t)k * 0x9e3779b97f4a7c15 >> 11) * 0x1p-53 * (double)count);
}

static PetscErrorCode VisitPoints(Sweep *s, int numBatches, PetscInt64 turn, PetscErrorCode (*visit)(void *),
                                  void *context)
{
  Domain       domain = s->domain;
  const size_t stride = (size_t)domain->rule->numPoints * domain->lanes;

  PetscFunctionBegin;
  PetscCall(BeginSampling(s, -1));
  for (PetscInt64 k = turn; k < turn + PetscMin(numBatches, domain->numBatches); k++) {
    const PetscInt64 batch = numBatches < domain->numBatches ? Spread(k, domain->numBatches) : k - turn;
    const PetscInt64 live  = PetscMin(domain->lanes, domain->numCells - batch * domain->lanes);

    PetscCall(Sample(s, batch, 1));
    for (int j = 0; j < VISITS_IN_BATCH; j++) {
      const PetscInt64 place = Spread(k * VISITS_IN_BATCH + j, live * domain->rule->numPoints);

      for (int v = 0; v < s->numInputs; v++)
        s->t->term->function.in[v] = s->inputs[v * stride + place / live * domain->lanes + place % live];
      PetscCall(visit(context));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HostVisitPoints(const GroupTerm *t, int numBatches, PetscInt64 turn, PetscErrorCode (*visit)(void *),
                               void *context)
{
  Sweep s = {t, t->group->domain};

  return EndSweep(&s, VisitPoints(&s, numBatches, turn, visit, context));
}

PetscErrorCode HostAnnounceVisits(const GroupTerm *t)
{
  Sweep s = {t};

  return EndSweep(&s, CreateSamplingIntegral(t, &s.sample) ?: IntegralAnnounce(s.sample, (Task){KERNEL_APPLY}));
}
