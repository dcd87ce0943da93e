#include "form/transfer.h"
#include "form/writers.h"

static PetscErrorCode SetWriters(Writers *w, const CellGroup *group, Numbering rows)
{
  PetscErrorCode status;
  Restriction    restriction;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(w->map->numNodes, &w->order));
  DofMapOrderNodes(w->map, NULL, NULL, group->domain->rule, w->order);
  status = RestrictionCreateFrom(group->domain, w->map->components, w->map->numNodes,
                                 &(IndexSource){WritersList, w, PETSC_TRUE}, rows->space->layout->n,
                                 rows->space->numGhosts, &restriction);
  PetscCall(PetscFree(w->order));
  PetscCall(status);
  PetscCall(DofMapSetRestriction(w->map, group, rows, restriction));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One term, on a region whose points are the target's nodes. */
static PetscErrorCode AddInterpolation(const FormLevel *from, Writers *writers, Form *form, Operator op)
{
  DofMap target = writers->map, source;
  Region nodal  = {op->rows->backend, .hint = {target->components}};
  Term   term   = {&nodal, {FUNCTION_IDENTITY, "none: it interpolates"}, 1};
  Rule   nodes;

  PetscFunctionBegin;
  PetscCall(RuleCreate(target->shapes->dim, target->numNodes, target->shapes->nodes, NULL, PETSC_TRUE, &nodes));
  PetscCall(RegionSetCells(&nodal, target->numCells, target->cells, nodes));
  PetscCall(FormLevelCreateMap(from, target->numCells, target->cells, &nodal, &source));
  PetscCall(SetWriters(writers, nodal.groups, form->numberings[OUT]));
  TermAddField(&term, IN, (TermField){EVAL_VALUE, source->components, source, source->shapes});
  TermAddField(&term, OUT, (TermField){EVAL_NONE, target->components, target});
  PetscCall(FormAddTerm(form, &term, op));
  PetscCall(Release(&source));
  PetscCall(Release(&nodes));
  PetscCall(RegionDestroy(&nodal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormCreateTransfer(const FormLevel *from, const FormLevel *to, Operator *transfer)
{
  struct _n_Numbering rows = *to->form.numberings[OUT];
  Form                form = {{from->form.numberings[IN], &rows}};
  Writers             writers;

  PetscFunctionBegin;
  PetscCall(WritersCreate(from, to, &writers));
  rows.space = writers.space;
  PetscCall(FormCreateOperator(&form, GLOBAL_IN | GLOBAL_OUT, transfer));
  if (writers.map->numCells) PetscCall(AddInterpolation(from, &writers, &form, *transfer));
  PetscCall(CacheDestroy(&form.cache));
  PetscCall(WritersDestroy(&writers));
  PetscFunctionReturn(PETSC_SUCCESS);
}
