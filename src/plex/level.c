#include "plex/level.h"
#include "operator/operatorimpl.h"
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

/* The target's restriction with its nodes as the points. Each entry that this rank owns is left to the first cell that
   has it, and all else is masked: so adding sets it, and no ghost is needed. */
static PetscErrorCode CreateNodal(Domain domain, Restriction whole, PetscInt numOwned, PetscBT taken,
                                  Restriction *nodal)
{
  const size_t n = (size_t)whole->numNodes, count = (size_t)domain->numCells * whole->components * n;
  int         *given, *indices;

  PetscFunctionBegin;
  PetscCall(RestrictionCopyIndices(whole, &given));
  PetscCall(PetscMalloc1(count, &indices));
  for (size_t first = 0; first < count; first += n)
    for (size_t q = 0; q < n; q++) {
      const int index = given[first + domain->rule->origin[q]];

      indices[first + q] = index >= 0 && !PetscBTLookupSet(taken, index) ? index : INDEX_MASKED;
    }
  PetscCall(RestrictionCreate(domain, whole->components, whole->numNodes, indices, numOwned, 0, nodal));
  PetscCall(PetscFree(indices));
  PetscCall(PetscFree(given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTransfer(Level from, Level to, Domain cells, PetscBT taken, Operator transfer)
{
  Integrand is = {.numInputs = 1, .numOutputs = 1};
  FieldSet  source, target;
  Basis     basis;
  Rule      nodes;

  PetscFunctionBegin;
  PetscCall(CreateField(to, cells, &target));
  basis = target.elements[0].basis;
  PetscCall(RuleCreate(cells->rule->dim, basis->numNodes, basis->nodes, NULL, PETSC_TRUE, &nodes));
  PetscCall(CreateDomainLike(cells, nodes, to, &is.domain));
  PetscCall(CreateField(from, is.domain, &source));
  is.inputs[0]  = BasisOperand(source.elements[0].basis, source.global[0], PETSC_TRUE, PETSC_FALSE, NULL);
  is.outputs[0] = (Operand){FIELD_NODAL, target.elements[0].components};
  PetscCall(CreateNodal(is.domain, target.global[0], LevelGetLayout(to)->n, taken, &is.outputs[0].restriction));
  PetscCall(PointwiseCreate(POINTWISE_HEAD "  FOR (c, NUM_WRITTEN) out[c] = in[c];\n}\n", "none: it interpolates", 0,
                            &is.pointwise));
  PetscCall(OperatorAddIntegral(transfer, &is));
  PetscCall(Release(&is.pointwise));
  PetscCall(Release(&is.outputs[0].restriction));
  PetscCall(Release(&is.domain));
  PetscCall(Release(&nodes));
  PetscCall(FieldSetDestroy(&source));
  PetscCall(FieldSetDestroy(&target));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LevelCreateTransfer(Level from, Level to, Operator op, Operator *transfer)
{
  PetscBT taken;
  Space   owned;

  PetscFunctionBegin;
  PetscCall(SpaceCreate(OperatorGetBackend(op), LevelGetLayout(to), 0, NULL, NULL, &owned));
  PetscCall(OperatorCreate(owned, from->numbering.space, transfer));
  PetscCall(PetscBTCreate(owned->layout->n, &taken));
  for (int k = 0; k < op->numIntegrals; k++)
    if (!op->integrals[k]->is.domain->onFaces)
      PetscCall(AddTransfer(from, to, op->integrals[k]->is.domain, taken, *transfer));
  PetscCall(PetscBTDestroy(&taken));
  PetscCall(Release(&owned));
  PetscFunctionReturn(PETSC_SUCCESS);
}
