/* The Jacobian of a weak form: the callbacks are run at every point, and their results compressed on the way to the
   back end. The uncompressed coefficients exist for one point at a time. */
#include "ds/terms.h"
#include "operator/operator.h"

typedef struct {
  Sampler  sampler;
  Terms    terms;
  Pattern *pattern;
  Buffer   data[NUM_VARIATIONS];
  double  *chunks[NUM_VARIATIONS]; /* on the host; NULL once the pattern has outgrown them */
} Evaluation;

/* The values that a batch has in the buffer of a variation. */
static size_t BatchSize(const Evaluation *e, Variation variation)
{
  Domain domain = e->sampler.patch->domain;

  return (size_t)e->pattern->count[variation] * domain->lanes *
         (variation == VARIES_BY_POINT ? domain->rule->numPoints : 1);
}

static PetscErrorCode DropStorage(Evaluation *e)
{
  PetscFunctionBegin;
  for (int v = 0; v < NUM_VARIATIONS; v++) {
    PetscCall(Release(&e->data[v]));
    PetscCall(PetscFree(e->chunks[v]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Says whether the pattern widened, after which nothing more is stored. */
static PetscBool EvaluateChunk(Evaluation *e, PetscBool store)
{
  Sampler      *s         = &e->sampler;
  Pattern      *pattern   = e->pattern;
  const int     numPoints = s->patch->domain->rule->numPoints, lanes = s->patch->domain->lanes;
  const double *entries = e->terms.entries;
  PetscBool     widened = PETSC_FALSE;

  for (PetscInt64 batch = 0; batch < s->numBatches; batch++)
    for (int q = 0, live = SamplerLanes(s, batch); q < numPoints; q++)
      for (int lane = 0; lane < live; lane++) {
        SamplerLoad(s, batch, q, lane);
        TermsEvaluate(&e->terms, &s->point);
        widened |= PatternObserve(pattern, entries, !(s->firstBatch | batch | q | lane), !q, lane);
        if (!store || widened) continue;
        for (int k = 0, n = pattern->count[VARIES_BY_POINT]; k < n; k++)
          e->chunks[VARIES_BY_POINT][((batch * n + k) * numPoints + q) * lanes + lane] =
              entries[pattern->slots[VARIES_BY_POINT][k]];
        for (int k = 0, n = q ? 0 : pattern->count[VARIES_BY_CELL]; k < n; k++)
          e->chunks[VARIES_BY_CELL][(batch * n + k) * lanes + lane] = entries[pattern->slots[VARIES_BY_CELL][k]];
      }
  return widened;
}

/* One pass over the patch. If the first chunk widens the pattern, as it does in a first Jacobian, it is cheapest to
   start again at once. After a later one, the rest is still inspected, so that the next pass is the last. */
static PetscErrorCode EvaluatePass(Evaluation *e, PetscBool *widened)
{
  Sampler *s      = &e->sampler;
  Domain   domain = s->patch->domain;

  PetscFunctionBegin;
  for (Variation v = VARIES_BY_CELL; v <= VARIES_BY_POINT; v++) {
    PetscCall(BufferCreate(domain->backend, sizeof(double) * BatchSize(e, v) * domain->numBatches, NULL, &e->data[v]));
    PetscCall(PetscCalloc1(BatchSize(e, v) * s->chunk, &e->chunks[v]));
  }
  *widened = PETSC_FALSE;
  for (PetscInt64 first = 0; first < domain->numBatches; first += s->chunk) {
    PetscCall(SamplerSelect(s, first));
    *widened |= EvaluateChunk(e, !*widened);
    if (*widened && !first) break;
    for (Variation v = VARIES_BY_CELL; v <= VARIES_BY_POINT && !*widened; v++)
      if (BatchSize(e, v))
        PetscCall(domain->backend->upload((double *)e->data[v]->memory + first * BatchSize(e, v), e->chunks[v],
                                          sizeof(double) * BatchSize(e, v) * s->numBatches));
  }
  if (*widened) PetscCall(DropStorage(e));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EvaluateTerms(DM dm, Patch *patch, Source *source, Evaluation *e, Operator op)
{
  PetscBool widened = PETSC_TRUE;
  Integrand is;

  PetscFunctionBegin;
  if (!e->pattern->leader || e->pattern->numEntries != e->terms.numEntries) {
    PetscCall(PatternDestroy(e->pattern));
    PetscCall(PatternCreate(e->terms.numEntries, patch->domain->lanes, e->pattern));
  }
  if (e->terms.count) PetscCall(SamplerBegin(dm, patch, source, e->terms.numEntries / 2, &e->sampler));
  while (e->terms.count && widened) PetscCall(EvaluatePass(e, &widened));
  for (int k = 0; k < e->pattern->count[VARIES_NOT]; k++)
    e->terms.entries[k] = e->pattern->uniform[e->pattern->slots[VARIES_NOT][k]];
  PetscCall(BufferCreate(patch->domain->backend, sizeof(double) * e->pattern->count[VARIES_NOT], e->terms.entries,
                         &e->data[VARIES_NOT]));
  PetscCall(TermsCreateIntegrand(&e->terms, e->pattern, patch, e->data, &is));
  /* A region without terms still gives the pattern of an assembled matrix its couplings. */
  for (int k = 0; k < patch->repeats && (e->terms.count || patch->face < 0); k++)
    PetscCall(OperatorAddIntegral(op, &is));
  PetscCall(Release(&is.pointwise));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The coefficients are the largest allocation on a device, and the one that grows during a run. If it fails, all that
   was made for it is released. */
static PetscErrorCode AddTerms(DM dm, Patch *patch, Source *source, PetscBool preconditioner, Operator op)
{
  Evaluation     e = {.pattern = &patch->patterns[preconditioner]};
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(TermsCreate(dm, patch, preconditioner, &e.terms));
  status = EvaluateTerms(dm, patch, source, &e, op);
  PetscCall(SamplerEnd(&e.sampler));
  PetscCall(DropStorage(&e));
  PetscCall(TermsDestroy(&e.terms));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HasForms(const Patch *patch, PetscBool *jacobian, PetscBool *preconditioner)
{
  PetscFunctionBegin;
  if (patch->face < 0) {
    PetscCall(PetscDSHasJacobian(patch->ds, jacobian));
    PetscCall(PetscDSHasJacobianPreconditioner(patch->ds, preconditioner));
  } else {
    PetscCall(PetscWeakFormHasBdJacobian(patch->wf, jacobian));
    PetscCall(PetscWeakFormHasBdJacobianPreconditioner(patch->wf, preconditioner));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WeakFormFillsBoth(DM dm, PetscBool *both)
{
  Patch     first = {.face = -1};
  PetscBool jacobian, preconditioner;

  PetscFunctionBegin;
  PetscCall(DMGetRegionNumDS(dm, 0, NULL, NULL, &first.ds, NULL));
  PetscCall(HasForms(&first, &jacobian, &preconditioner));
  *both = jacobian && preconditioner;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WeakFormCheck(DM dm, const Backend *backend, const char **why)
{
  Lack           lack = SUPPORTED;
  Discretization d;
  PetscBool      both, jacobian, preconditioner;

  PetscFunctionBegin;
  PetscCall(CheckForm(dm, &lack));
  PetscCall(AgreeOnLack(dm, lack, why));
  if (*why) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DiscretizationGet(dm, backend, &d));
  PetscCall(WeakFormFillsBoth(dm, &both));
  for (Patch *patch = d->patches; patch < d->patches + d->numPatches && !lack; patch++) {
    PetscCall(HasForms(patch, &jacobian, &preconditioner));
    if (jacobian || preconditioner || patch->face < 0) lack = patch->lack;
    if (jacobian && preconditioner && !both) lack = LACKS_PRECONDITIONER;
  }
  PetscCall(AgreeOnLack(dm, lack, why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The restrictions of the state and the unused forms of the geometry. */
static PetscErrorCode CountKeptBytes(Discretization d, Operator op)
{
  MemoryCount memory = MemoryCountBegin();

  PetscFunctionBegin;
  for (int k = 0; k < op->numIntegrals; k++) MemoryCountIntegral(&memory, op->integrals[k]);
  memory.bytes = 0;
  for (const Patch *patch = d->patches; patch < d->patches + d->numPatches; patch++) {
    if (patch->lack) continue;
    MemoryCountGeometry(&memory, patch->geometry);
    for (int f = 0; f < patch->fields.count; f++) MemoryCountBuffer(&memory, patch->fields.local[f]->index);
    for (int f = 0; f < patch->auxiliary.count; f++) MemoryCountBuffer(&memory, patch->auxiliary.local[f]->index);
    memory.bytes += (double)sizeof(PetscInt) * patch->numCells;
  }
  op->keptBytes = memory.bytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where PETSc puts a patch's terms. A region without preconditioner terms adds its Jacobian to the second Mat. A
   boundary always adds its Jacobian to the first, and its preconditioner terms too if the two Mats are one. */
static PetscErrorCode AddPatches(DM dm, Discretization d, Source *source, PetscBool distinct, Operator first,
                                 Operator second)
{
  PetscBool jacobian, preconditioner;

  PetscFunctionBegin;
  for (Patch *patch = d->patches; patch < d->patches + d->numPatches; patch++) {
    PetscCall(HasForms(patch, &jacobian, &preconditioner));
    if (patch->face < 0 && jacobian && !distinct) preconditioner = PETSC_FALSE;
    if (jacobian || (patch->face < 0 && !preconditioner))
      PetscCall(
          AddTerms(dm, patch, source, PETSC_FALSE, (preconditioner || patch->face >= 0) && first ? first : second));
    if (preconditioner) PetscCall(AddTerms(dm, patch, source, PETSC_TRUE, second));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WeakFormLinearize(DM dm, const Backend *backend, const State *state, PetscBool distinct, Operator *first,
                                 Operator *second)
{
  Source         source = {state};
  Discretization d;
  PetscBool      both;
  PetscErrorCode status;

  PetscFunctionBegin;
  *first = NULL;
  PetscCall(DiscretizationGet(dm, backend, &d));
  PetscCall(WeakFormFillsBoth(dm, &both));
  if (both && distinct) PetscCall(OperatorCreate(d->space, d->space, first));
  PetscCall(OperatorCreate(d->space, d->space, second));
  status = FailOnAllRanks(PetscObjectComm((PetscObject)dm), AddPatches(dm, d, &source, distinct, *first, *second));
  PetscCall(SourceEnd(&source));
  if (status) PetscCall(Release(first));
  if (status) PetscCall(Release(second));
  PetscCall(status);
  if (*first) PetscCall(CountKeptBytes(d, *first));
  PetscCall(CountKeptBytes(d, *second));
  PetscFunctionReturn(PETSC_SUCCESS);
}
