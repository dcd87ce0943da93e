#include "ds/blockcheck.h"
#include "ds/derive.h"
#include "graph/evaluate.h"

enum { COMPARED_BATCHES = 256 };

/* Blocks are numbered [test field][trial field][g]. */
typedef struct {
  double difference, size; /* the largest, from the derivative and of either */
} BlockError;

typedef struct {
  DSDerivative derived;
  DSTerm       written, *visited;
  BlockError  *errors;
  double      *values; /* of the derivative */
} BlockComparison;

static int NumberOfBlock(const DSTerm *t, const Coupling *block)
{
  return (block->fields[OUT] / 2 * (int)t->point.Nf + block->fields[IN] / 2) * 4 + block->fields[OUT] % 2 * 2 +
         block->fields[IN] % 2;
}

/* A term's values for a block, or NULL if it has none. */
static const double *FindBlock(const DSTerm *t, const double values[], const Coupling *block)
{
  for (const Coupling *own = t->arrays; own < t->arrays + t->term.function.numCouplings; own++)
    if (own->fields[IN] == block->fields[IN] && own->fields[OUT] == block->fields[OUT]) return values + own->first;
  return NULL;
}

static PetscErrorCode ComparePoint(void *context)
{
  BlockComparison *c        = context;
  const DSTerm    *terms[2] = {&c->derived.jacobian, &c->written};

  PetscFunctionBegin;
  if (c->derived.graph)
    GraphEvaluate(c->derived.graph, c->visited->point.x, terms[0]->term.function.numResults, c->derived.results,
                  c->values, NULL);
  if (c->written.numLists) DSTermEvaluate(&c->written);
  for (int k = 0; k < 2; k++)
    for (const Coupling *block = terms[k]->arrays; block < terms[k]->arrays + terms[k]->term.function.numCouplings;
         block++) {
      const double *exact = FindBlock(terms[0], c->values, block),
                   *given = FindBlock(terms[1], c->written.results, block);
      BlockError *error   = &c->errors[NumberOfBlock(terms[k], block)];

      for (int e = 0; e < block->size; e++) {
        const double a = exact ? exact[e] : 0, b = given ? given[e] : 0;

        if (!isfinite(a)) continue;
        error->difference = fmax(error->difference, isfinite(b) ? fabs(a - b) : INFINITY);
        error->size       = fmax(error->size, fmax(fabs(a), isfinite(b) ? fabs(b) : 0));
      }
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* functions[] gets the first of each block. */
static PetscErrorCode CompareRegion(Evaluation *e, DSRegion *r, BlockError errors[], PetscVoidFn *functions[])
{
  BlockComparison c      = {.errors = errors};
  PetscErrorCode  status = DSDerivativeCreate(e, r, PETSC_TRUE, &c.derived)
                               ?: DSTermCreate(r, CALLBACKS_JACOBIAN, e->state, &e->vecs, &c.written);

  PetscFunctionBegin;
  c.visited = c.written.numLists ? &c.written : &c.derived.jacobian;
  for (int k = c.written.numLists - 1; k >= 0 && !status; k--)
    functions[NumberOfBlock(&c.written, c.written.lists[k].array)] = c.written.lists[k].functions[0];
  PetscCall(PetscMalloc1(c.derived.jacobian.term.function.numResults, &c.values));
  if (!status && c.visited->numInputs)
    status = FormVisitPoints(e->form, &c.visited->term, COMPARED_BATCHES, 0, ComparePoint, &c);
  PetscCall(PetscFree(c.values));
  PetscCall(DSTermDestroy(&c.written));
  PetscCall(DSDerivativeDestroy(&c.derived));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReportRegion(const DSRegion *r, int n, const BlockError errors[], PetscVoidFn *const functions[],
                                   double tolerance)
{
  char        name[160], place[160] = "";
  const char *label;

  PetscFunctionBegin;
  if (r->key.label) {
    PetscCall(PetscObjectGetName((PetscObject)r->key.label, &label));
    PetscCall(PetscSNPrintf(place, sizeof place, ", where \"%s\" is %" PetscInt_FMT, label, r->key.value));
  }
  for (int b = 0; b < 4 * n * n; b++) {
    if (errors[b].difference <= tolerance * errors[b].size) continue;
    if (functions[b]) DescribeFunction(functions[b], name, sizeof name);
    PetscCall(PetscFPrintf(PETSC_COMM_SELF, PETSC_STDERR,
                           "ceedgen: %sg%d of fields %d and %d (%s) differs from the derivative of f%d by %.0e%s\n",
                           r->selection->onFaces ? "boundary " : "", b % 4, b / 4 / n, b / 4 % n,
                           functions[b] ? name : "not given", b % 4 / 2, errors[b].difference / errors[b].size, place));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A selection is no region on a rank that has none of its cells, and can be two. The first rank that has any reports.
 */
static PetscErrorCode CompareSelection(DM dm, Evaluation *e, Discretization d, const Selection *selection,
                                       int numBlocks, BlockError errors[], PetscVoidFn *functions[], double tolerance)
{
  MPI_Comm        comm   = PetscObjectComm((PetscObject)dm);
  PetscErrorCode  status = PETSC_SUCCESS;
  const DSRegion *own    = NULL;
  PetscMPIInt     rank, first;

  PetscFunctionBegin;
  for (DSRegion *r = d->regions; r < d->regions + d->numRegions && !status; r++) {
    if (r->selection != selection || DSRegionGetSupport(r)) continue;
    status = CompareRegion(e, r, errors, functions);
    own    = r;
  }
  status = FormVecsRestore(&e->vecs, comm, status);
  CallAnyway(status, TranslationsAgree(comm, e->translations));
  PetscCall(status);
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  first = own ? rank : INT_MAX;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, errors, 2 * numBlocks, MPI_DOUBLE, MPI_MAX, comm));
  if (own && rank == first) PetscCall(ReportRegion(own, own->fields.count, errors, functions, tolerance));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReportWrongBlocks(DM dm, const Backend *backend, const Solution *state, double tolerance)
{
  PetscErrorCode status = PETSC_SUCCESS;
  Discretization d;
  Coverage       coverage;
  BlockError    *errors;
  PetscVoidFn  **functions;
  PetscInt       n;

  PetscFunctionBegin;
  PetscCall(DiscretizationGet(dm, backend, &d));
  PetscCall(CoverageGet(dm, &coverage));
  PetscCall(DMGetNumFields(dm, &n));
  for (PetscInt k = 0; k < coverage->count && !status; k++) {
    Evaluation e = {&d->form, state, {backend}};

    PetscCall(TranslationsGet((PetscObject)dm, &e.translations));
    PetscCall(PetscCalloc2(4 * n * n, &errors, 4 * n * n, &functions));
    status = CompareSelection(dm, &e, d, &coverage->selections[k], (int)(4 * n * n), errors, functions, tolerance);
    PetscCall(PetscFree2(errors, functions));
  }
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
