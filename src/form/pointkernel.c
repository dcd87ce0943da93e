#include "form/pointkernel.h"
#include "form/integrand.h"
#include "graph/analyze.h"
#include "graph/print.h"
#include "graph/transform.h"

int TermNumPassive(const Term *term)
{
  int size = 0;

  for (int k = 0; k < term->counts[IN]; k++) size += IsPassive(&term->fields[IN][k]) ? term->fields[IN][k].size : 0;
  return size;
}

PetscInt64 ChunkBatches(Domain domain, size_t bytes, int size)
{
  const size_t each = sizeof(double) * domain->rule->numPoints * domain->lanes * PetscMax(size, 1);

  return PetscMin((PetscInt64)(bytes / each) + 1, domain->numBatches);
}

/* The coordinates of facets are stored. */
static void AddPassiveInputs(const GroupTerm *t, Term *term)
{
  for (const TermField *field = t->term->fields[IN]; field < t->term->fields[IN] + t->term->counts[IN]; field++)
    if (field->mode == EVAL_COORDINATES && t->group->surface)
      TermAddField(term, IN, (TermField){EVAL_NONE, field->size, .data = t->group->surface});
    else if (IsPassive(field)) TermAddField(term, IN, *field);
}

static void AddOutputs(const GroupTerm *t, Term *term)
{
  for (int k = 0; k < t->term->counts[OUT]; k++) TermAddField(term, OUT, t->term->fields[OUT][k]);
}

/* The group stands alone, since its data are in arrays of their own. */
static PetscErrorCode CreateIntegral(const GroupTerm *t, const Term *term, Geometry geometry, Integral *integral)
{
  CellGroup group = *t->group;
  Integrand is;

  PetscFunctionBegin;
  group.firstSlot = 0;
  if (geometry) group.geometry = geometry;
  PetscCall(TermCreateIntegrand(term, &group, (Numbering[]){NULL, NULL}, t->cache, &is));
  PetscCall(IntegralCreate(&is, integral));
  PetscCall(Release(&is.pointwise));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateSamplingIntegral(const GroupTerm *t, Integral *integral)
{
  Term term = {t->term->region, {FUNCTION_IDENTITY, "state"}, 1};

  AddPassiveInputs(t, &term);
  TermAddField(&term, OUT, (TermField){EVAL_NONE, TermNumPassive(t->term)});
  return CreateIntegral(t, &term, NULL, integral);
}

PetscErrorCode CreateTestingIntegral(const GroupTerm *t, Integral *integral)
{
  Term term = {t->term->region, {FUNCTION_IDENTITY, "residual"}, t->term->repeats};

  TermAddField(&term, IN, (TermField){EVAL_NONE, t->term->function.numResults});
  AddOutputs(t, &term);
  return CreateIntegral(t, &term, t->group->testGeometry, integral);
}

/* The kernel leaves out the inputs that the graph does not read, and the outputs that are 0. */
static PetscErrorCode SkipUnusedFields(Term *term)
{
  const PointFunction *f = &term->function;
  bool                *used;
  uint64_t             bits;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(TermNumPassive(term), &used));
  GraphMarkInputs(f->graph, f->numResults + 1, f->results, used);
  for (int side = IN; side <= OUT; side++)
    for (int k = 0, entry = 0; k < term->counts[side]; k++) {
      TermField *field = &term->fields[side][k];

      field->skipped = field->map != NULL;
      for (const int end = entry + field->size; entry < end; entry++)
        if (side == IN ? used[entry] : !GraphIsConstant(f->graph, f->results[entry], &bits) || bits << 1)
          field->skipped = PETSC_FALSE;
    }
  PetscCall(PetscFree(used));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateContext(const Backend *backend, const Graph *graph, Buffer *context)
{
  int           count;
  const double *parameters = GraphGetParameters(graph, &count);
  double       *values;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(count + 1, &values));
  PetscCall(PetscArraycpy(values + 1, parameters, count));
  PetscCall(BufferMove(backend, sizeof *values * (count + 1), values, context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateGraphIntegral(const GroupTerm *t, int count, const GraphNode nodes[], PetscBool test,
                                   Integral *integral)
{
  const PointFunction *whole = &t->term->function;
  Term                 term  = {t->term->region, {FUNCTION_GRAPH, "graph", .numResults = count}, t->term->repeats};
  PetscErrorCode       status;
  GraphNode           *own;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(count + 1, &own));
  PetscCall(PetscArraycpy(own, nodes, count));
  own[count]            = whole->results[whole->numResults];
  term.function.results = own;
  term.function.graph   = GraphExtract(whole->graph, count + 1, own, own);
  PetscCheck(term.function.graph && !GraphIsOutOfMemory(term.function.graph) && !GraphIsOutOfMemory(whole->graph),
             PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory for the graph of a kernel");
  AddPassiveInputs(t, &term);
  if (test) AddOutputs(t, &term);
  else TermAddField(&term, OUT, (TermField){EVAL_NONE, count});
  PetscCall(SkipUnusedFields(&term));
  status = CreateContext(t->group->domain->backend, term.function.graph, &term.function.context);
  if (!status) status = CreateIntegral(t, &term, NULL, integral);
  PetscCall(Release(&term.function.context));
  GraphDestroy(term.function.graph);
  PetscCall(PetscFree(own));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadGraphFailure(const GroupTerm *t, Integral integral)
{
  const PointFunction *f = &t->term->function;

  PetscFunctionBegin;
  if (!GraphIsConstant(f->graph, f->results[f->numResults], NULL) && *f->failure == 0)
    PetscCall(integral->is.context->backend->download(f->failure, integral->is.context->memory, sizeof *f->failure));
  PetscFunctionReturn(PETSC_SUCCESS);
}
