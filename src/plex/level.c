#include "plex/level.h"
#include "fe/element.h"
#include "operator/operator.h"
#include "plex/plex.h"

/* What stands for one of the operator's domains on this level. */
typedef struct Image {
  struct Image *next;
  Domain        original, domain; /* one and the same if the quadrature is kept */
  Geometry      originalGeometry, geometry;
  FieldSet      field;
} Image;

struct _n_Level {
  Shared    shared;
  DM        dm;
  PetscFE   fe; /* the DM's */
  Numbering numbering;
  Image    *images;
};

static PetscErrorCode LevelClear(void *object)
{
  Level level = object;

  PetscFunctionBegin;
  while (level->images) {
    Image *image = level->images;

    level->images = image->next;
    PetscCall(FieldSetDestroy(&image->field));
    PetscCall(Release(&image->originalGeometry));
    PetscCall(Release(&image->geometry));
    PetscCall(Release(&image->original));
    PetscCall(Release(&image->domain));
    PetscCall(PetscFree(image));
  }
  PetscCall(NumberingDestroy(&level->numbering));
  PetscCall(DMDestroy(&level->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LevelCreate(DM dm, const Backend *backend, Level *level)
{
  PetscFunctionBegin;
  PetscCall(SharedNew(LevelClear, level));
  PetscCall(PetscObjectReference((PetscObject)dm));
  (*level)->dm = dm;
  PetscCall(DMGetField(dm, 0, NULL, (PetscObject *)&(*level)->fe));
  PetscCall(PlexCreateNumbering(dm, backend, &(*level)->numbering));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscLayout LevelGetLayout(Level level)
{
  return level->numbering.space->layout;
}

static PetscErrorCode CreateField(Level level, Domain domain, FieldSet *field)
{
  PetscBool fits;

  PetscFunctionBegin;
  *field = (FieldSet){.count = 1};
  PetscCall(ElementCreate(level->fe, domain->rule, NULL, 0, &field->elements[0]));
  PetscCall(PlexCreateRestrictions(level->dm, domain, domain->cells, PETSC_FALSE, &level->numbering, field, &fits));
  PetscCheck(fits && field->elements[0].basis->nodes, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The DM's field does not have Lagrange nodes on every cell of the operator; use another preconditioner, "
             "such as ceedassembled");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateDomainLike(Domain original, Rule rule, Level level, Domain *domain)
{
  PetscInt components;

  PetscFunctionBegin;
  PetscCall(PetscFEGetNumComponents(level->fe, &components));
  PetscCall(
      DomainCreate(original->backend, rule, (PetscInt)original->numCells, original->cells, (int)components, domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetImage(Level level, Domain original, PetscBool keepRule, Image **result)
{
  PetscQuadrature quadrature;
  Image          *image = level->images;
  Rule            rule;

  PetscFunctionBegin;
  while (image && (image->original != original || (image->domain == original) != keepRule)) image = image->next;
  if (!image) {
    PetscCall(PetscNew(&image));
    *image        = (Image){level->images, Retain(original), keepRule ? Retain(original) : NULL};
    level->images = image;
    if (!keepRule) {
      PetscCall(PetscFEGetQuadrature(level->fe, &quadrature));
      PetscCall(RuleCreateFromQuadrature(quadrature, &rule));
      PetscCall(CreateDomainLike(original, rule, level, &image->domain));
      PetscCall(Release(&rule));
    }
    PetscCall(CreateField(level, image->domain, &image->field));
  }
  *result = image;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces the data of a cell operand by a new reference to data in the image's batches. */
static PetscErrorCode Rebatch(const Image *image, Operand *operand)
{
  double *values;

  PetscFunctionBegin;
  if (image->domain->lanes == image->original->lanes) {
    Retain(operand->data);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscMalloc1(image->domain->numCells * operand->components, &values));
  PetscCall(DomainUnpackValues(image->original, operand->components, operand->data, values));
  PetscCall(DomainPackValues(image->domain, operand->components, values, &operand->data));
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UpdateGeometry(Image *image, Geometry original)
{
  Operand operand = original->operand;

  PetscFunctionBegin;
  if (image->originalGeometry == original) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Release(&image->originalGeometry));
  PetscCall(Release(&image->geometry));
  image->originalGeometry = Retain(original);
  PetscCall(Rebatch(image, &operand));
  PetscCall(GeometryCreate(image->domain, original->kind, original->embed, &operand, &image->geometry));
  PetscCall(Release(&operand.data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddIntegral(Level level, Integrand is, Operator op)
{
  PetscBool keepRule = is.domain->onFaces || is.cloud || (is.geometry && is.geometry->operand.kind != FIELD_CELL);
  Image    *image    = NULL;

  PetscFunctionBegin;
  for (int k = 0; k < is.numInputs; k++)
    keepRule = keepRule || is.inputs[k].kind == FIELD_POINT || (is.inputs[k].data && is.inputs[k].restriction);
  PetscCall(GetImage(level, is.domain, keepRule, &image));
  if (!keepRule && is.geometry) PetscCall(UpdateGeometry(image, is.geometry));
  if (!keepRule && is.geometry) is.geometry = image->geometry;
  is.domain  = image->domain;
  is.tangled = PETSC_FALSE;
  for (int k = 0; k < is.numInputs + is.numOutputs; k++) {
    Operand *operand = k < is.numInputs ? &is.inputs[k] : &is.outputs[k - is.numInputs];

    if (operand->kind == FIELD_CELL) PetscCall(Rebatch(image, operand));
    if (operand->data || !operand->restriction) continue;
    PetscCheck(operand->basis, PETSC_COMM_SELF, PETSC_ERR_SUP,
               "ceedpmg cannot coarsen an active field that has no basis; use CEEDGEN_EVAL_VALUE, or ceedassembled");
    PetscCheck(operand->components == image->field.elements[0].components, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
               "The matrix has a field of %d components, and its DM one of %d; give the PC the DM of that field",
               operand->components, image->field.elements[0].components);
    *operand =
        BasisOperand(image->field.elements[0].basis, image->field.global[0], operand->value, operand->gradient, NULL);
  }
  PetscCall(OperatorAddIntegral(op, &is));
  for (int k = 0; k < is.numInputs; k++)
    if (is.inputs[k].kind == FIELD_CELL) PetscCall(Release(&is.inputs[k].data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LevelCreateOperator(Level level, Operator op, Operator *result)
{
  PetscFunctionBegin;
  PetscCall(OperatorCreate(level->numbering.space, level->numbering.space, result));
  for (int k = 0; k < op->numIntegrals; k++) PetscCall(AddIntegral(level, op->integrals[k]->is, *result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HasWholeClosure(Level level, PetscInt cell, PetscBool *whole)
{
  PetscSection section;
  PetscInt     missing, size, count, *closure = NULL;

  PetscFunctionBegin;
  PetscCall(PetscFEGetDimension(level->fe, &missing));
  PetscCall(DMGetLocalSection(level->dm, &section));
  PetscCall(DMPlexGetTransitiveClosure(level->dm, cell, PETSC_TRUE, &size, &closure));
  for (PetscInt k = 0; k < 2 * size; k += 2) {
    PetscCall(PetscSectionGetDof(section, closure[k], &count));
    missing -= count;
  }
  PetscCall(DMPlexRestoreTransitiveClosure(level->dm, cell, PETSC_TRUE, &size, &closure));
  *whole = !missing;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The cells of this rank on which both levels have their element, whether or not an operator has them. */
static PetscErrorCode CreateSupport(Level from, Level to, Domain *domain)
{
  PetscQuadrature quadrature;
  DMPolytopeType  shape, type;
  DMLabel         label;
  PetscInt        dim, numAll, count = 0, *cells;
  Rule            rule;

  PetscFunctionBegin;
  PetscCall(DMGetField(to->dm, 0, &label, NULL));
  PetscCall(GetReferenceShape(to->fe, &shape));
  PetscCall(PetscFEGetSpatialDimension(to->fe, &dim));
  PetscCall(PlexListPoints(to->dm, dim, NULL, 0, &numAll, &cells));
  for (PetscInt k = 0; k < numAll; k++) {
    PetscBool whole = PETSC_TRUE;

    PetscCall(DMPlexGetCellType(to->dm, cells[k], &type));
    if (label || type != shape) PetscCall(HasWholeClosure(to, cells[k], &whole));
    if (label && whole) PetscCall(HasWholeClosure(from, cells[k], &whole));
    if (whole) cells[count++] = cells[k];
  }
  PetscCall(PlexOrderCells(to->dm, count, cells));
  PetscCall(PetscFEGetQuadrature(to->fe, &quadrature));
  PetscCall(RuleCreateFromQuadrature(quadrature, &rule));
  PetscCall(DomainCreate(to->numbering.space->backend, rule, count, cells, 1, domain));
  PetscCall(Release(&rule));
  PetscCall(PetscFree(cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Masks all but one of the indices of each entry, over all ranks, so that adding sets it. The owner keeps the entry if
   one of its cells has it, and else the highest rank that does. *ghosts says whether that happens anywhere. */
static PetscErrorCode KeepOneIndex(Space space, size_t count, int indices[], PetscBool *ghosts)
{
  const PetscInt n = space->layout->n;
  PetscMPIInt    rank, size;
  PetscInt      *writers; /* of the owned entries, then of the ghosts */
  PetscBool      none = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(space->layout->comm, &rank));
  PetscCallMPI(MPI_Comm_size(space->layout->comm, &size));
  PetscCall(PetscMalloc1(n + space->numGhosts, &writers));
  for (PetscInt k = 0; k < n + space->numGhosts; k++) writers[k] = -1;
  for (size_t k = 0; k < count; k++)
    if (indices[k] != INDEX_MASKED) writers[IndexPlace(indices[k], n)] = indices[k] >= 0 ? size : rank;
  if (space->sf) {
    PetscInt *others = PetscSafePointerPlusOffset(writers, n);

    PetscCall(PetscSFReduceBegin(space->sf, MPIU_INT, others, writers, MPI_MAX));
    PetscCall(PetscSFReduceEnd(space->sf, MPIU_INT, others, writers, MPI_MAX));
    PetscCall(PetscSFBcastBegin(space->sf, MPIU_INT, writers, others, MPI_REPLACE));
    PetscCall(PetscSFBcastEnd(space->sf, MPIU_INT, writers, others, MPI_REPLACE));
  }
  for (size_t k = 0; k < count; k++) {
    PetscInt *writer = indices[k] == INDEX_MASKED ? NULL : &writers[IndexPlace(indices[k], n)];

    if (writer && *writer == (indices[k] >= 0 ? size : rank)) *writer = -1;
    else indices[k] = INDEX_MASKED;
    none = none && indices[k] >= INDEX_MASKED;
  }
  PetscCall(PetscFree(writers));
  PetscCall(OnAllRanks(space->layout->comm, &none));
  *ghosts = !none;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A domain whose points are the level's nodes, and indices[cell][component][point] of the entries there. */
static PetscErrorCode CreateNodalDomain(Level level, Domain cells, Domain *domain, int *components, int *indices[])
{
  FieldSet field;
  Basis    basis;
  Rule     nodes;
  size_t   n, count;
  int     *given;

  PetscFunctionBegin;
  PetscCall(CreateField(level, cells, &field));
  basis       = field.elements[0].basis;
  *components = field.elements[0].components;
  n           = (size_t)basis->numNodes;
  count       = (size_t)cells->numCells * *components * n;
  PetscCall(RuleCreate(cells->rule->dim, basis->numNodes, basis->nodes, NULL, PETSC_TRUE, &nodes));
  PetscCall(CreateDomainLike(cells, nodes, level, domain));
  PetscCall(RestrictionCopyIndices(field.global[0], &given));
  PetscCall(PetscMalloc1(count, indices));
  for (size_t first = 0; first < count; first += n)
    for (size_t q = 0; q < n; q++) (*indices)[first + q] = given[first + nodes->origin[q]];
  PetscCall(PetscFree(given));
  PetscCall(Release(&nodes));
  PetscCall(FieldSetDestroy(&field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddInterpolation(Level from, Domain domain, int components, const int indices[], Operator op)
{
  Integrand is = {.domain = domain, .numInputs = 1, .numOutputs = 1, .outputs = {{FIELD_NODAL, components}}};
  FieldSet  source;

  PetscFunctionBegin;
  PetscCall(CreateField(from, domain, &source));
  is.inputs[0] = BasisOperand(source.elements[0].basis, source.global[0], PETSC_TRUE, PETSC_FALSE, NULL);
  PetscCall(RestrictionCreate(domain, components, domain->rule->numPoints, indices, op->rows->layout->n,
                              op->rows->numGhosts, &is.outputs[0].restriction));
  PetscCall(PointwiseCreate(POINTWISE_HEAD "  FOR (c, NUM_WRITTEN) out[c] = in[c];\n}\n", "none: it interpolates", 0,
                            &is.pointwise));
  PetscCall(OperatorAddIntegral(op, &is));
  PetscCall(Release(&is.pointwise));
  PetscCall(Release(&is.outputs[0].restriction));
  PetscCall(FieldSetDestroy(&source));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LevelCreateTransfer(Level from, Level to, Operator *transfer)
{
  Space     rows = to->numbering.space;
  Domain    cells, nodal = NULL;
  PetscBool ghosts;
  size_t    count      = 0;
  int       components = 0, *indices = NULL;

  PetscFunctionBegin;
  PetscCall(CreateSupport(from, to, &cells));
  if (cells->numCells) {
    PetscCall(CreateNodalDomain(to, cells, &nodal, &components, &indices));
    count = (size_t)cells->numCells * components * nodal->rule->numPoints;
  }
  PetscCall(KeepOneIndex(rows, count, indices, &ghosts));
  if (ghosts) Retain(rows);
  else PetscCall(SpaceCreate(rows->backend, rows->layout, 0, NULL, NULL, &rows)); /* which needs no messages */
  PetscCall(OperatorCreate(rows, from->numbering.space, transfer));
  if (nodal) PetscCall(AddInterpolation(from, nodal, components, indices, *transfer));
  PetscCall(PetscFree(indices));
  PetscCall(Release(&rows));
  PetscCall(Release(&nodal));
  PetscCall(Release(&cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}
