/* Its pointwise function is the identity, written as a graph. */
#include "ds/mass.h"
#include "ds/term.h"
#include "mat/choice.h"

PetscErrorCode MassFindBackend(DM dm, const Backend **backend)
{
  Support        unsupported = SUPPORTED;
  const char    *missing     = NULL;
  CeedGenBackend choice;
  Discretization d;
  char           why[900];

  PetscFunctionBegin;
  PetscCall(RecallBackendChoice(dm, &choice));
  PetscCall(ChooseBackendFor(dm, choice, backend, why, sizeof why));
  if (*backend) PetscCall(CheckForm(dm, &unsupported));
  if (*backend) PetscCall(AgreeOnSupport(dm, unsupported, &missing));
  if (*backend && !missing) {
    PetscCall(DiscretizationGet(dm, *backend, &d));
    for (const DSRegion *r = d->regions; r < d->regions + d->numRegions && !unsupported; r++)
      if (!r->selection->onFaces) unsupported = r->fieldsSupport ? r->fieldsSupport : r->geometrySupport;
    PetscCall(AgreeOnSupport(dm, unsupported, &missing));
  }
  if (missing) *backend = NULL;
  if (!*backend)
    PetscCall(WarnOnce(PetscObjectComm((PetscObject)dm), "PETSc's own routine computes the mass matrix, because %s%s",
                       missing ? "there is no kernel for " : why, missing ? missing : ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Its results are all 0, and so is its failure. */
static PetscErrorCode CreateGraph(PointFunction *f, GraphNode *results[])
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc1(f->numResults + 1, results));
  PetscCheck((f->graph = GraphCreate()), PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory for the graph of a term");
  for (int k = 0; k <= f->numResults; k++) (*results)[k] = GraphNumber(f->graph, 0);
  f->results = *results;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTerm(Form *form, DSRegion *r, Operator mass)
{
  Pattern  patterns[MAX_GROUPS][NUM_PARTS] = {{{0}}};
  Coupling blocks[MAX_OPERANDS / 2];
  double   failure = 0;
  Term     term = {&r->region, {FUNCTION_COMPILED, .couplings = blocks, .patterns = patterns, .failure = &failure}, 1};
  PointFunction *f = &term.function;
  PetscErrorCode status;
  GraphNode     *results;

  PetscFunctionBegin;
  for (int field = 0; field < r->fields.count; field++) {
    const TermField values = FieldOf(&term, r->fields.maps[field], PETSC_FALSE, NULL, NULL);
    const int       n      = values.size;

    TermAddField(&term, IN, values);
    TermAddField(&term, OUT, values);
    blocks[f->numCouplings++] = (Coupling){{field, field}, {n, n, 1, 1}, f->numResults, n * n};
    f->numResults += n * n;
  }
  PetscCall(CreateGraph(f, &results));
  for (const Coupling *block = blocks; block < blocks + f->numCouplings; block++)
    for (int k = 0; k < block->size; k += block->extents[0] + 1) results[block->first + k] = GraphNumber(f->graph, 1);
  status = FormAddTerm(form, &term, mass);
  for (int g = 0; g < MAX_GROUPS; g++) PetscCall(PatternDestroy(&patterns[g][GRAPH_PART]));
  GraphDestroy(f->graph);
  PetscCall(PetscFree(results));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MassCreateOperator(DM dm, const Backend *backend, Operator *mass)
{
  PetscErrorCode status = PETSC_SUCCESS;
  Discretization d;

  PetscFunctionBegin;
  PetscCall(DiscretizationGet(dm, backend, &d));
  PetscCall(FormCreateOperator(&d->form, GLOBAL_IN | GLOBAL_OUT, mass));
  for (DSRegion *r = d->regions; r < d->regions + d->numRegions && !status; r++)
    if (!r->selection->onFaces) status = AddTerm(&d->form, r, *mass);
  status = FailOnAllRanks(PetscObjectComm((PetscObject)dm), status);
  if (status) PetscCall(Release(mass));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddProduct(Form *form, DSRegion *r, Vec x, Buffer in, Buffer out)
{
  const int      first   = r->region.embed + 1; /* after the coordinates and det J */
  double         failure = 0;
  Term           term    = {&r->region, {FUNCTION_COMPILED, .failure = &failure}, 1};
  PointFunction *f       = &term.function;
  PetscErrorCode status;
  GraphNode     *results;

  PetscFunctionBegin;
  TermAddField(&term, IN, (TermField){EVAL_COORDINATES, first});
  for (int field = 0; field < r->fields.count; field++) {
    TermAddField(&term, IN, FieldOf(&term, r->fields.maps[field], PETSC_FALSE, x, in));
    TermAddField(&term, OUT, FieldOf(&term, r->fields.maps[field], PETSC_FALSE, NULL, NULL));
    f->numResults += term.fields[OUT][field].size;
  }
  PetscCall(CreateGraph(f, &results));
  for (int k = 0; k < f->numResults; k++) results[k] = GraphInput(f->graph, first + k);
  status = FormEvaluateTerm(form, &term, out);
  GraphDestroy(f->graph);
  PetscCall(PetscFree(results));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MassMultAddLocal(DM dm, const Backend *backend, Vec x, Vec y)
{
  VecAccess      in = {0}, out = {0};
  PetscErrorCode status;
  Discretization d;

  PetscFunctionBegin;
  PetscCall(DiscretizationGet(dm, backend, &d));
  status = VecAccessBegin(backend, x, PETSC_FALSE, &in);
  if (!status) status = VecAccessBegin(backend, y, PETSC_TRUE, &out);
  for (DSRegion *r = d->regions; r < d->regions + d->numRegions && !status; r++)
    if (!r->selection->onFaces) status = AddProduct(&d->form, r, x, in.buffer, out.buffer);
  CallAnyway(status, VecAccessEnd(&out));
  CallAnyway(status, VecAccessEnd(&in));
  PetscCall(FailOnAllRanks(PetscObjectComm((PetscObject)dm), status));
  PetscFunctionReturn(PETSC_SUCCESS);
}
