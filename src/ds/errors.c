/* Each field on each region is a term, whose inputs are x, det J and the field's values or its gradient, and whose
   result is the square of their distance from the exact ones. */
#include "ds/errors.h"
#include "ds/meshsum.h"
#include "form/analytic.h"
#include "graph/transform.h"
#include "plex/closure.h"
#include <petsc/private/dmimpl.h>

enum { FIRST_BATCHES = 16 };

/* Of parameters; the function's own are small numbers or addresses. */
#define DIRECTION_KEY(d) ((uint64_t)1 << 63 | (d))

typedef struct {
  AnalyticFunction exact;
  Translated      *translated;
  PetscErrorCode   status;          /* of the first call on the host that failed */
  double          *inputs, *values; /* at a point */
  double           results[2];
} ErrorTerm;

/* Without a direction, PETSc compares the first entries of a gradient. */
static void EvaluateOnHost(void *context)
{
  ErrorTerm              *t = context;
  const AnalyticFunction *f = &t->exact;
  const double           *u = t->inputs + f->dim + 1;

  t->results[0] = 0;
  if (!t->status) t->status = AnalyticCall(f, t->inputs, t->values);
  for (PetscInt c = 0; c < f->width; c++) {
    double found = f->direction ? 0 : u[c];

    for (PetscInt d = 0; f->direction && d < f->dim; d++) found += u[c * f->dim + d] * f->direction[d];
    t->results[0] += PetscSqr(found - t->values[c]);
  }
}

/* The same, and then the failure. `nodes` has room for the components and one more. */
static void CreateGraph(const ErrorTerm *t, Graph *graph, GraphNode nodes[], GraphNode results[2])
{
  const AnalyticFunction *f   = &t->exact;
  const int               dim = (int)f->dim, width = (int)f->width;

  memcpy(nodes, t->translated->outputs, sizeof *nodes * width);
  nodes[width] = t->translated->failure;
  GraphCopy(graph, t->translated->graph, NULL, width + 1, nodes, nodes);
  results[0] = GraphNumber(graph, 0);
  results[1] = GraphTernary(graph, GRAPH_SELECT, nodes[width], GraphNumber(graph, 1), results[0]);
  for (int c = 0; c < width; c++) {
    GraphNode found = f->direction ? GraphNumber(graph, 0) : GraphInput(graph, dim + 1 + c);

    for (int d = 0; f->direction && d < dim; d++)
      found = GraphTernary(graph, GRAPH_MULTIPLY_ADD, GraphInput(graph, dim + 1 + c * dim + d),
                           DoubleParameter(graph, DIRECTION_KEY(d), f->direction[d]), found);
    found      = GraphBinary(graph, GRAPH_SUBTRACT, found, nodes[c]);
    results[0] = GraphTernary(graph, GRAPH_MULTIPLY_ADD, found, found, results[0]);
  }
}

static PetscErrorCode CheckPoint(void *context)
{
  ErrorTerm *t = context;

  PetscFunctionBegin;
  if (!TranslatedCovers(t->translated, t->inputs)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AnalyticCall(&t->exact, t->inputs, t->values));
  PetscCall(TranslatedCompare(t->translated, t->inputs, (int)t->exact.width, t->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EvaluateGraph(WorkRegion w, const ErrorTerm *t, Term *term)
{
  GraphNode      results[2], *nodes;
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(t->exact.width + 1, &nodes));
  PetscCheck((term->function.graph = GraphCreate()), PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory for a term's graph");
  CreateGraph(t, term->function.graph, nodes, results);
  term->function.results = results;
  status                 = FormEvaluateTerm(&w->form, term, w->sums.cells);
  GraphDestroy(term->function.graph);
  term->function.graph   = NULL;
  term->function.results = NULL;
  PetscCall(PetscFree(nodes));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The check needs only x, so one kernel serves it for all fields. */
static PetscErrorCode Evaluate(WorkRegion w, ErrorTerm *t, TermField field)
{
  double failure = 1;
  Term   points  = {
         &w->r.region, {FUNCTION_COMPILED, .numResults = 1, .failure = &failure, .closure = t, t->inputs, t->results}, 1};

  PetscFunctionBegin;
  TermAddField(&points, IN, (TermField){EVAL_COORDINATES, (int)t->exact.dim + 1});
  Term term = points;

  TermAddField(&term, IN, field);
  TermAddField(&term, OUT, CellSumsField(&w->sums));
  while (failure != 0) {
    failure = 0;
    PetscCall(AnalyticTranslate(&t->exact, &t->translated));
    const PetscInt64 turn = t->translated->evaluations;

    if (t->translated->graph)
      PetscCall(
          FormVisitPoints(&w->form, &points, turn ? 1 : FIRST_BATCHES, turn ? FIRST_BATCHES + turn : 0, CheckPoint, t));
    PetscCall(CellSumsZero(&w->sums));
    term.function.evaluate = t->translated->graph ? NULL : EvaluateOnHost;
    PetscCall(t->translated->graph ? EvaluateGraph(w, t, &term) : FormEvaluateTerm(&w->form, &term, w->sums.cells));
    if (failure != 0) PetscCall(TranslatedNoteFailure(t->translated));
  }
  PetscCall(t->status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of one field on one region; `field` is its number in the DM. */
static PetscErrorCode AddSquare(WorkRegion w, DofMap map, PetscInt field, const ExactSolution *exact, Vec local,
                                Buffer data, double *square)
{
  const PetscBool gradient = exact->kind == ERROR_GRADIENT;
  const int       embed = w->r.region.embed, width = map->components * map->shapes->width;
  const TermField input = {
      gradient ? EVAL_GRADIENT : EVAL_VALUE, gradient ? width * embed : width, map, map->shapes, local, data};
  char      role[48];
  ErrorTerm t = {{w->r.region.dm, exact->functions[field], exact->contexts ? exact->contexts[field] : NULL, exact->time,
                  embed, width, role, gradient, exact->direction}};
  PetscErrorCode status;
  double         total;

  PetscFunctionBegin;
  PetscCall(
      PetscSNPrintf(role, sizeof role, "exact %s of field %" PetscInt_FMT, gradient ? "gradient" : "values", field));
  PetscCall(PetscCalloc2(embed + 1 + input.size, &t.inputs, width + ANALYTIC_SLACK, &t.values));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  status = Evaluate(w, &t, input);
  PetscCall(PetscFPTrapPop());
  PetscCall(PetscFree2(t.inputs, t.values));
  PetscCall(status);
  PetscCall(CellSumsAddUp(&w->sums, &total));
  *square += total;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddRegion(WorkRegion w, const PetscInt fields[], const ExactSolution *exact, Vec local,
                                double squares[])
{
  VecAccess      access = {0};
  PetscErrorCode status;

  PetscFunctionBegin;
  status = VecAccessBegin(w->r.region.backend, local, PETSC_FALSE, &access);
  for (int f = 0; f < w->r.fields.count && !status; f++)
    status = AddSquare(w, w->r.fields.maps[f], fields[f], exact, local, access.buffer,
                       &squares[exact->kind == ERROR_BY_FIELD ? fields[f] : 0]);
  CallAnyway(status, VecAccessEnd(&access));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddRegions(DM dm, const MeshSum *sum, const ExactSolution *exact, Vec local, double squares[])
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < sum->count; k++) {
    const PetscInt *fields;
    PetscErrorCode  status;
    IS              list;

    if (!sum->regions[k]) continue;
    PetscCall(DMGetRegionNumDS(dm, k, NULL, &list, NULL, NULL));
    PetscCall(ISGetIndices(list, &fields));
    status = AddRegion(sum->regions[k], fields, exact, local, squares);
    PetscCall(ISRestoreIndices(list, &fields));
    PetscCall(status);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each of PETSc's routines has its own constrained entries: the boundary values, the exact ones, or, for a gradient,
   what the work Vec held before. */
static PetscErrorCode FillLocal(DM dm, const ExactSolution *exact, Vec global, Vec local)
{
  PetscFunctionBegin;
  if (exact->kind == ERROR_TOTAL)
    PetscCall(DMPlexInsertBoundaryValues(dm, PETSC_TRUE, local, exact->time, NULL, NULL, NULL));
  if (exact->kind == ERROR_BY_FIELD) PetscCall(VecZeroEntries(local));
  PetscCall(DMGlobalToLocal(dm, global, INSERT_VALUES, local));
  if (exact->kind == ERROR_BY_FIELD)
    PetscCall(DMProjectFunctionLocal(dm, exact->time, (PetscSimplePointFn **)exact->functions, exact->contexts,
                                     INSERT_BC_VALUES, local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Measure(DM dm, const MeshSum *sum, const ExactSolution *exact, Vec global, PetscReal errors[])
{
  const PetscInt count = exact->kind == ERROR_BY_FIELD ? dm->Nf : 1;
  PetscErrorCode status;
  Vec            local;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(errors, count));
  PetscCall(DMGetLocalVector(dm, &local));
  status = FillLocal(dm, exact, global, local);
  if (!status) status = AddRegions(dm, sum, exact, local, errors);
  PetscCall(DMRestoreLocalVector(dm, &local));
  PetscCall(MeshSumFinish(dm, status, count, errors));
  for (PetscInt f = 0; f < count; f++) errors[f] = PetscSqrtReal(errors[f]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the errors by field go by regions; the others take all fields on all cells. */
static PetscErrorCode ListRegions(DM dm, const ExactSolution *exact, MeshSum *sum)
{
  PetscInt dim, embed;

  PetscFunctionBegin;
  PetscCall(MeshSumAllocate(exact->kind == ERROR_BY_FIELD ? dm->Nds : 1, sum));
  for (PetscInt k = 0; k < sum->count; k++) {
    PetscCall(DMGetRegionNumDS(dm, k, &sum->choices[k].label, NULL, &sum->spaces[k], NULL));
    if (exact->kind != ERROR_BY_FIELD) sum->choices[k].label = NULL;
    sum->choices[k].value = sum->choices[k].label ? 1 : 0;
    sum->choices[k].group = k;
  }
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMGetCoordinateDim(dm, &embed));
  if (exact->kind != ERROR_BY_FIELD && sum->spaces[0]->Nf != dm->Nf) sum->unsupported = UNSUPPORTED_CLOSURE;
  if (exact->kind == ERROR_GRADIENT && dim != embed) sum->unsupported = UNSUPPORTED_ELEMENT;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ComputeErrors(DM dm, const ExactSolution *exact, Vec global, PetscReal errors[], PetscBool *done)
{
  MeshSum        sum = {"computes L2 errors"};
  PetscErrorCode status;

  PetscFunctionBegin;
  *done = PETSC_FALSE;
  if (!dm->Nf || !dm->Nds) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt f = 0; f < dm->Nf; f++)
    PetscCheck(exact->functions && exact->functions[f], PetscObjectComm((PetscObject)dm), PETSC_ERR_ARG_NULL,
               "An L2 error needs a function for each field, and field %" PetscInt_FMT " has none", f);
  sum.function = exact->functions[0];
  PetscCall(ListRegions(dm, exact, &sum));
  status = MeshSumChoose(dm, &sum, done);
  if (!status && *done) {
    PetscCall(EventBegin(EVENT_INTEGRAL));
    status = Measure(dm, &sum, exact, global, errors);
    PetscCall(EventEnd(EVENT_INTEGRAL));
  }
  PetscCall(MeshSumDestroy(&sum));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
