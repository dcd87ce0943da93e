#include "form/multigrid.h"
#include "plex/cells.h"

/* The cells of one of the fine operator's domains, for this form. */
typedef struct {
  Shared   shared;
  Domain   fine;
  Geometry fineGeometry; /* of which the region has a copy */
  Region   region;       /* with the fine domain itself, if the quadrature is kept */
  DofMap   map;
} * CoarseRegion;

static PetscErrorCode CoarseRegionClear(void *object)
{
  CoarseRegion coarse = object;

  PetscFunctionBegin;
  PetscCall(Release(&coarse->map));
  PetscCall(RegionDestroy(&coarse->region));
  PetscCall(Release(&coarse->fineGeometry));
  PetscCall(Release(&coarse->fine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetCoarseRegion(FormLevel *level, Domain fine, PetscBool keepRule, CoarseRegion *result)
{
  const MapKey    key    = KEY((uintptr_t)fine, keepRule);
  CoarseRegion    coarse = CacheGet(&level->form.cache, key);
  PetscQuadrature quadrature;
  Rule            rule;

  PetscFunctionBegin;
  if (!coarse) {
    PetscCall(SharedNew(CoarseRegionClear, &coarse));
    PetscCall(CachePut(&level->form.cache, key, coarse));
    coarse->fine = Retain(fine);
  }
  if (!coarse->region.numGroups && keepRule) coarse->region = (Region){.numGroups = 1, .groups = {{Retain(fine)}}};
  if (!coarse->region.numGroups) {
    PetscCall(PetscFEGetQuadrature(level->fe, &quadrature));
    PetscCall(RuleCreateFromQuadrature(quadrature, &rule));
    PetscCall(RegionDestroy(&coarse->region));
    coarse->region = (Region){fine->backend};
    PetscCall(BatchHintAddField((PetscObject)level->fe, &coarse->region.hint));
    PetscCall(RegionSetCells(&coarse->region, (PetscInt)fine->numCells, fine->cells, rule));
    PetscCall(Release(&rule));
  }
  if (!coarse->map)
    PetscCall(FormLevelCreateMap(level, (PetscInt)fine->numCells, fine->cells, &coarse->region, &coarse->map));
  *result = coarse;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormLevelGetOperand(FormLevel *level, Domain domain, Operand *operand)
{
  CoarseRegion coarse;

  PetscFunctionBegin;
  PetscCall(GetCoarseRegion(level, domain, PETSC_TRUE, &coarse));
  PetscCall(DofMapGetOperand(coarse->map, coarse->map->shapes, coarse->region.groups, level->form.numberings[IN], NULL,
                             operand));
  if (operand->basis->map != MAP_IDENTITY && !BasisIsReduced(operand->basis))
    PetscCall(BasisGetReduced(operand->basis, &operand->basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces the data of a cell operand by a new reference to data in the coarse batches. */
static PetscErrorCode Rebatch(CoarseRegion coarse, Operand *operand)
{
  return DomainRebatch(coarse->fine, coarse->region.groups->domain, operand->components, operand->data, &operand->data);
}

/* Replaces a fine geometry by the coarse one, which is borrowed. */
static PetscErrorCode CoarsenGeometry(CoarseRegion coarse, Geometry *geometry)
{
  CellGroup *group   = coarse->region.groups;
  Operand    operand = (*geometry)->operand;

  PetscFunctionBegin;
  if (coarse->fineGeometry != *geometry) {
    PetscCall(Release(&coarse->fineGeometry));
    PetscCall(Release(&group->geometry));
    PetscCall(Rebatch(coarse, &operand));
    PetscCall(GeometryCreate(group->domain, (*geometry)->kind, (*geometry)->embed, &operand, &group->geometry));
    PetscCall(Release(&operand.data));
    coarse->fineGeometry = Retain(*geometry);
  }
  *geometry = group->geometry;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddIntegral(FormLevel *level, Integrand is, Operator op)
{
  PetscBool    keepRule = is.domain->onFaces || is.cloud || (is.geometry && is.geometry->operand.kind != FIELD_CELL);
  CoarseRegion coarse   = NULL;
  Operand      own;

  PetscFunctionBegin;
  for (int k = 0; k < is.numInputs; k++)
    keepRule = keepRule || is.inputs[k].kind == FIELD_POINT || (is.inputs[k].data && is.inputs[k].restriction);
  PetscCall(GetCoarseRegion(level, is.domain, keepRule, &coarse));
  PetscCall(DofMapGetOperand(coarse->map, coarse->map->shapes, coarse->region.groups, level->form.numberings[IN], NULL,
                             &own));
  if (!keepRule && is.geometry) PetscCall(CoarsenGeometry(coarse, &is.geometry));
  is.domain   = coarse->region.groups->domain;
  is.overlaps = PETSC_FALSE;
  for (int k = 0; k < is.numInputs + is.numOutputs; k++) {
    Operand *operand = k < is.numInputs ? &is.inputs[k] : &is.outputs[k - is.numInputs];

    if (operand->kind == FIELD_CELL) PetscCall(Rebatch(coarse, operand));
    if (operand->data || !operand->restriction) continue;
    PetscCheck(operand->basis, PETSC_COMM_SELF, PETSC_ERR_SUP,
               "ceedpmg cannot coarsen an active field that has no basis; use CEEDGEN_EVAL_VALUE, or ceedassembled");
    PetscCheck(operand->components == own.components, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
               "The matrix has a field of %d components, and its DM one of %d; give the PC the DM of that field",
               operand->components, own.components);
    PetscCheck(operand->basis->map == own.basis->map, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
               "The matrix has another kind of element than its DM; give the PC the DM of that field");
    Basis basis = own.basis;

    if (operand->basis->derivatives < basis->derivatives) PetscCall(BasisGetReduced(basis, &basis));
    *operand = BasisOperand(basis, own.restriction, operand->value, operand->gradient, NULL);
  }
  PetscCall(OperatorAddIntegral(op, &is));
  for (int k = 0; k < is.numInputs; k++)
    if (is.inputs[k].kind == FIELD_CELL) PetscCall(Release(&is.inputs[k].data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormCoarsen(FormLevel *level, Operator fine, Operator *coarse)
{
  PetscFunctionBegin;
  PetscCall(FormCreateOperator(&level->form, GLOBAL_IN | GLOBAL_OUT, coarse));
  for (int k = 0; k < fine->numIntegrals; k++) PetscCall(AddIntegral(level, fine->integrals[k]->is, *coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}
