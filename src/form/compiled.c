#include "form/compiled.h"
#include "form/curls.h"
#include "form/graphslots.h"
#include "form/host.h"
#include "form/integrand.h"
#include "form/table.h"
#include "operator/launch.h"

static PetscErrorCode FillPart(const GroupTerm *t, int part, Slots *slots)
{
  const PointFunction *f = &t->term->function;
  Pattern             *p = &f->patterns[t->group - t->term->region->groups][part];
  double              *uniform;

  PetscFunctionBegin;
  if (!p->leader || p->numEntries != f->numResults) {
    PetscCall(PatternDestroy(p));
    PetscCall(PatternCreate(f->numResults, t->group->domain->lanes, p));
  }
  ChooseCurlSigns(t->term, p->negated);
  slots->pattern = p;
  PetscCall((part == GRAPH_PART ? GraphFillSlots : HostFillSlots)(t, p, slots));
  PetscCall(PetscMalloc1(p->count[VARIES_NOT], &uniform));
  for (int k = 0; k < p->count[VARIES_NOT]; k++) uniform[k] = p->uniform[p->slots[VARIES_NOT][k]];
  PetscCall(BufferMove(t->group->domain->backend, sizeof *uniform * p->count[VARIES_NOT], uniform,
                       &slots->values[VARIES_NOT]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The group stands alone, since its slots are in arrays of their own. */
static PetscErrorCode AddTable(const GroupTerm *t, const Slots slots[NUM_PARTS], const Numbering numberings[2],
                               Operator op)
{
  static const int kinds[] = {
      [VARIES_NOT] = FIELD_UNIFORM, [VARIES_BY_CELL] = FIELD_CELL, [VARIES_BY_POINT] = FIELD_POINT};
  Term      table = *t->term;
  CellGroup group = *t->group;
  Integrand is;

  PetscFunctionBegin;
  group.firstSlot    = 0;
  table.function.tag = FUNCTION_TABLE;
  table.counts[IN]   = table.counts[OUT];
  for (int part = 0; part < NUM_PARTS; part++) {
    const Pattern *p = slots[part].pattern;

    table.function.slots[part] = slots[part];
    for (int v = 0; p && v < NUM_VARIATIONS; v++)
      if (p->count[v])
        TermAddField(&table, IN, (TermField){EVAL_NONE, p->count[v], .data = slots[part].values[v], .kind = kinds[v]});
  }
  PetscCall(TermCreateIntegrand(&table, &group, numberings, t->cache, &is));
  for (int k = 0; k < table.repeats; k++) PetscCall(OperatorAddIntegral(op, &is));
  PetscCall(Release(&is.pointwise));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CompiledAddTables(const Term *term, const Numbering numberings[2], Cache *cache, Operator op)
{
  const PointFunction *f                            = &term->function;
  const CellGroup     *groups                       = term->region->groups;
  Slots                slots[MAX_GROUPS][NUM_PARTS] = {{{NULL}}};
  PetscErrorCode       status                       = PETSC_SUCCESS;

  PetscFunctionBegin;
  for (int g = 0; f->graph && g < term->region->numGroups && !status; g++)
    status = FillPart(&(GroupTerm){term, &groups[g], cache}, GRAPH_PART, &slots[g][GRAPH_PART]);
  for (int g = 0; g < term->region->numGroups && !status && *f->failure == 0; g++) {
    const GroupTerm t = {term, &groups[g], cache};

    if (f->evaluate) status = FillPart(&t, HOST_PART, &slots[g][HOST_PART]);
    if (!status) status = AddTable(&t, slots[g], numberings, op);
  }
  for (int g = 0; g < term->region->numGroups; g++)
    for (int k = 0; k < NUM_PARTS * NUM_VARIATIONS; k++)
      PetscCall(Release(&slots[g][k % NUM_PARTS].values[k / NUM_PARTS]));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CompiledAnnounceTables(const Term *term, Cache *cache)
{
  PetscFunctionBegin;
  for (int g = 0; term->function.graph && g < term->region->numGroups; g++) {
    const GroupTerm t = {term, &term->region->groups[g], cache};
    Pattern         pattern;

    PetscCall(PatternCreate(term->function.numResults, t.group->domain->lanes, &pattern));
    ChooseCurlSigns(term, pattern.negated);
    const PetscErrorCode status = GraphAnnounceSlots(&t, &pattern);

    PetscCall(PatternDestroy(&pattern));
    PetscCall(status);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On facets, PETSc maps the test functions with a geometry of their own. */
static PetscBool NeedsTestGeometry(const GroupTerm *t)
{
  for (const TermField *field = t->term->fields[OUT]; field < t->term->fields[OUT] + t->term->counts[OUT]; field++)
    if (t->group->testGeometry && (field->mode != EVAL_VALUE || field->shapes->map != MAP_IDENTITY)) return PETSC_TRUE;
  return PETSC_FALSE;
}

/* One, or two with the results at the points between them. */
static PetscErrorCode CreateIntegrals(const GroupTerm *t, Integral integrals[2])
{
  const PointFunction *f     = &t->term->function;
  const PetscBool      fused = !NeedsTestGeometry(t);

  PetscFunctionBegin;
  if (!integrals[0]) PetscCall(CreateGraphIntegral(t, f->numResults, f->results, fused, &integrals[0]));
  if (!integrals[1] && !fused) PetscCall(CreateTestingIntegral(t, &integrals[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunGraph(const GroupTerm *t, Integral integrals[2], Buffer *results, Buffer local)
{
  const PointFunction *f      = &t->term->function;
  Domain               domain = t->group->domain;
  const PetscBool      fused  = !NeedsTestGeometry(t);
  Launch               launch = {0, domain->numBatches, .out = local->memory, .scale = 1};

  PetscFunctionBegin;
  PetscCall(CreateIntegrals(t, integrals));
  if (!fused) {
    PetscCall(BufferCreate(
        domain->backend, sizeof(double) * f->numResults * domain->rule->numPoints * domain->lanes * domain->numBatches,
        NULL, results));
    launch.in = (*results)->memory;
    PetscCall(IntegralRun(integrals[0], (Task){KERNEL_APPLY}, &(Launch){0, domain->numBatches, .out = launch.in}));
  }
  PetscCall(IntegralRun(integrals[!fused], (Task){KERNEL_APPLY}, &launch));
  PetscCall(IntegralFinish(integrals[!fused], (Task){KERNEL_APPLY}, &launch));
  PetscCall(ReadGraphFailure(t, integrals[0]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether every result is the constant 0, and it cannot fail. */
static PetscBool IsZero(const PointFunction *f)
{
  uint64_t bits;

  for (int k = 0; k <= f->numResults; k++)
    if (!GraphIsConstant(f->graph, f->results[k], &bits) || bits << 1) return PETSC_FALSE;
  return PETSC_TRUE;
}

PetscErrorCode CompiledAddValue(const Term *term, Cache *cache, Buffer local)
{
  const PointFunction *f = &term->function;

  PetscFunctionBegin;
  FOR_GROUPS (group, term->region) {
    const GroupTerm t      = {term, group, cache};
    Integral        own[2] = {NULL, NULL}, *integrals = f->prepared ? f->prepared[group - term->region->groups] : own;
    Buffer          results     = NULL;
    const PetscErrorCode status = f->graph && !IsZero(f) ? RunGraph(&t, integrals, &results, local) : PETSC_SUCCESS;

    for (int k = 0; k < 2; k++) PetscCall(Release(&integrals[k]));
    PetscCall(Release(&results));
    PetscCall(status);
    if (*f->failure != 0) break;
    if (f->evaluate) PetscCall(HostAddResults(&t, local));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CompiledPrepareValue(const Term *term, Cache *cache)
{
  const PointFunction *f = &term->function;

  PetscFunctionBegin;
  for (int g = 0; g < term->region->numGroups && f->graph && !IsZero(f); g++) {
    PetscCall(CreateIntegrals(&(GroupTerm){term, &term->region->groups[g], cache}, f->prepared[g]));
    for (int k = 0; k < 2 && f->prepared[g][k]; k++)
      PetscCall(IntegralAnnounce(f->prepared[g][k], (Task){KERNEL_APPLY}));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
