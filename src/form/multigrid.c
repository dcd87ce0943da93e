#include "form/multigrid.h"
#include "plex/cells.h"

/* The form's field on the cells of a region. A map that is bound has only its global operand. */
static PetscErrorCode CreateMap(const Form *form, PetscInt count, const PetscInt cells[], Region *bound, DofMap *map)
{
  PetscBool fits;
  PetscFE   fe;

  PetscFunctionBegin;
  PetscCall(DMGetField(form->dm, 0, NULL, (PetscObject *)&fe));
  PetscCall(DofMapCreatePlex(form->dm, -1, 1, &fe, count, cells, map, &fits));
  if (fits && bound) PetscCall(DofMapBind(*map, bound, NULL, PETSC_FALSE, form->numberings[IN], &fits));
  if (!fits || (count && !(*map)->shapes->nodes)) PetscCall(Release(map));
  PetscCheck(*map, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The DM's field does not have Lagrange nodes on every cell of the operator; use another preconditioner, "
             "such as ceedassembled");
  PetscFunctionReturn(PETSC_SUCCESS);
}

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

static PetscErrorCode GetCoarseRegion(Form *form, Domain fine, PetscBool keepRule, CoarseRegion *result)
{
  const MapKey    key    = KEY((uintptr_t)fine, keepRule);
  CoarseRegion    coarse = CacheGet(&form->cache, key);
  PetscQuadrature quadrature;
  PetscInt        components;
  PetscFE         fe;
  Rule            rule;

  PetscFunctionBegin;
  if (!coarse) {
    PetscCall(SharedNew(CoarseRegionClear, &coarse));
    PetscCall(CachePut(&form->cache, key, coarse));
    coarse->fine = Retain(fine);
  }
  if (!coarse->region.numGroups && keepRule) coarse->region = (Region){.numGroups = 1, .groups = {{Retain(fine)}}};
  if (!coarse->region.numGroups) {
    PetscCall(DMGetField(form->dm, 0, NULL, (PetscObject *)&fe));
    PetscCall(PetscFEGetNumComponents(fe, &components));
    PetscCall(PetscFEGetQuadrature(fe, &quadrature));
    PetscCall(RuleCreateFromQuadrature(quadrature, &rule));
    PetscCall(RegionDestroy(&coarse->region));
    coarse->region = (Region){fine->backend, .components = (int)components};
    PetscCall(RegionSetCells(&coarse->region, (PetscInt)fine->numCells, fine->cells, rule));
    PetscCall(Release(&rule));
  }
  if (!coarse->map) PetscCall(CreateMap(form, (PetscInt)fine->numCells, fine->cells, &coarse->region, &coarse->map));
  *result = coarse;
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

static PetscErrorCode AddIntegral(Form *form, Integrand is, Operator op)
{
  PetscBool    keepRule = is.domain->onFaces || is.cloud || (is.geometry && is.geometry->operand.kind != FIELD_CELL);
  CoarseRegion coarse   = NULL;
  Operand      own;

  PetscFunctionBegin;
  for (int k = 0; k < is.numInputs; k++)
    keepRule = keepRule || is.inputs[k].kind == FIELD_POINT || (is.inputs[k].data && is.inputs[k].restriction);
  PetscCall(GetCoarseRegion(form, is.domain, keepRule, &coarse));
  PetscCall(
      DofMapGetOperand(coarse->map, coarse->map->shapes, coarse->region.groups, form->numberings[IN], NULL, &own));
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
    *operand = BasisOperand(own.basis, own.restriction, operand->value, operand->gradient, NULL);
  }
  PetscCall(OperatorAddIntegral(op, &is));
  for (int k = 0; k < is.numInputs; k++)
    if (is.inputs[k].kind == FIELD_CELL) PetscCall(Release(&is.inputs[k].data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormCoarsen(Form *form, Operator fine, Operator *coarse)
{
  PetscFunctionBegin;
  PetscCall(FormCreateOperator(form, GLOBAL_IN | GLOBAL_OUT, coarse));
  for (int k = 0; k < fine->numIntegrals; k++) PetscCall(AddIntegral(form, fine->integrals[k]->is, *coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HasWholeClosure(DM dm, PetscInt cell, PetscBool *whole)
{
  PetscSection section;
  PetscFE      fe;
  PetscInt     missing, size, count, *closure = NULL;

  PetscFunctionBegin;
  PetscCall(DMGetField(dm, 0, NULL, (PetscObject *)&fe));
  PetscCall(PetscFEGetDimension(fe, &missing));
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(DMPlexGetTransitiveClosure(dm, cell, PETSC_TRUE, &size, &closure));
  for (PetscInt k = 0; k < 2 * size; k += 2) {
    PetscCall(PetscSectionGetDof(section, closure[k], &count));
    missing -= count;
  }
  PetscCall(DMPlexRestoreTransitiveClosure(dm, cell, PETSC_TRUE, &size, &closure));
  *whole = !missing;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The cells of this rank on which both DMs have their element, whether or not an operator has them. */
static PetscErrorCode ListCommonCells(DM from, DM to, PetscInt *count, PetscInt *cells[])
{
  DMPolytopeType shape, type;
  DMLabel        label;
  PetscInt       dim, numAll;
  PetscFE        fe;

  PetscFunctionBegin;
  PetscCall(DMGetField(to, 0, &label, (PetscObject *)&fe));
  PetscCall(GetReferenceShape(fe, &shape));
  PetscCall(PetscFEGetSpatialDimension(fe, &dim));
  PetscCall(PlexListPoints(to, dim, NULL, 0, &numAll, cells));
  *count = 0;
  for (const PetscInt *cell = *cells; cell < PetscSafePointerPlusOffset(*cells, numAll); cell++) {
    PetscBool whole = PETSC_TRUE;

    PetscCall(DMPlexGetCellType(to, *cell, &type));
    if (label || type != shape) PetscCall(HasWholeClosure(to, *cell, &whole));
    if (label && whole) PetscCall(HasWholeClosure(from, *cell, &whole));
    if (whole) (*cells)[(*count)++] = *cell;
  }
  PetscCall(PlexOrderCells(to, *count, *cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Masks all but one of the indices of each entry, over all ranks, so that adding sets it. The owner keeps the entry if
   one of its cells has it, and else the highest rank that does. *ghosts says whether that happens anywhere. */
static PetscErrorCode KeepOneIndex(Numbering numbering, DofMap map, PetscBool *ghosts)
{
  Space          space  = numbering->space;
  const int     *global = NumberingGetIndices(numbering, map);
  const size_t   count  = (size_t)map->numCells * map->components * map->numNodes;
  const PetscInt n      = space->layout->n;
  PetscMPIInt    rank, size;
  PetscInt      *writers; /* of the owned entries, then of the ghosts */
  PetscBool      none = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(space->layout->comm, &rank));
  PetscCallMPI(MPI_Comm_size(space->layout->comm, &size));
  PetscCall(PetscMalloc1(n + space->numGhosts, &writers));
  for (PetscInt k = 0; k < n + space->numGhosts; k++) writers[k] = -1;
  for (size_t k = 0; k < count; k++) {
    const int index = global[IndexOffset(map->indices[k])];

    if (index != INDEX_MASKED) writers[IndexPlace(index, n)] = index >= 0 ? size : rank;
  }
  if (space->sf) {
    PetscInt *others = PetscSafePointerPlusOffset(writers, n);

    PetscCall(PetscSFReduceBegin(space->sf, MPIU_INT, others, writers, MPI_MAX));
    PetscCall(PetscSFReduceEnd(space->sf, MPIU_INT, others, writers, MPI_MAX));
    PetscCall(PetscSFBcastBegin(space->sf, MPIU_INT, writers, others, MPI_REPLACE));
    PetscCall(PetscSFBcastEnd(space->sf, MPIU_INT, writers, others, MPI_REPLACE));
  }
  for (size_t k = 0; k < count; k++) {
    const int index  = global[IndexOffset(map->indices[k])];
    PetscInt *writer = index == INDEX_MASKED ? NULL : &writers[IndexPlace(index, n)];

    if (writer && *writer == (index >= 0 ? size : rank)) *writer = -1, none = none && index >= 0;
    else map->indices[k] = INDEX_MASKED;
  }
  PetscCall(PetscFree(writers));
  PetscCall(OnAllRanks(space->layout->comm, &none));
  *ghosts = !none;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One term, on a region whose points are the target's nodes. */
static PetscErrorCode AddInterpolation(const Form *from, DofMap target, Form *form, Operator op)
{
  Region nodal = {op->rows->backend, .components = target->components};
  Term   term  = {&nodal, {FUNCTION_IDENTITY, "none: it interpolates"}, 1};
  DofMap source;
  Rule   nodes;

  PetscFunctionBegin;
  PetscCall(RuleCreate(target->shapes->dim, target->numNodes, target->shapes->nodes, NULL, PETSC_TRUE, &nodes));
  PetscCall(RegionSetCells(&nodal, target->numCells, target->cells, nodes));
  PetscCall(CreateMap(from, target->numCells, target->cells, &nodal, &source));
  TermAddField(&term, IN, (TermField){EVAL_VALUE, source->components, source, source->shapes});
  TermAddField(&term, OUT, (TermField){EVAL_NONE, target->components, target});
  PetscCall(FormAddTerm(form, &term, op));
  PetscCall(Release(&source));
  PetscCall(Release(&nodes));
  PetscCall(RegionDestroy(&nodal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormCreateTransfer(const Form *from, const Form *to, Operator *transfer)
{
  struct _n_Numbering rows   = *to->numberings[OUT];
  Form                form   = {{from->numberings[IN], &rows}};
  PetscInt            count  = 0, *cells;
  PetscBool           ghosts = PETSC_FALSE;
  DofMap              target;

  PetscFunctionBegin;
  PetscCall(ListCommonCells(from->dm, to->dm, &count, &cells));
  PetscCall(CreateMap(to, count, cells, NULL, &target));
  PetscCall(PetscFree(cells));
  PetscCall(DofMapExpand(target));
  PetscCall(KeepOneIndex(&rows, target, &ghosts));
  if (ghosts) Retain(rows.space);
  else PetscCall(SpaceCreate(rows.space->backend, rows.space->layout, 0, NULL, NULL, &rows.space)); /* no messages */
  PetscCall(FormCreateOperator(&form, GLOBAL_IN | GLOBAL_OUT, transfer));
  if (count) PetscCall(AddInterpolation(from, target, &form, *transfer));
  PetscCall(CacheDestroy(&form.cache));
  PetscCall(Release(&rows.space));
  PetscCall(Release(&target));
  PetscFunctionReturn(PETSC_SUCCESS);
}
