/* Whether the fields of an operator fit its function, its domain and each other. */
#include "api/api.h"

PetscErrorCode CheckSameRanks(MPI_Comm own, MPI_Comm other, const char what[])
{
  PetscMPIInt result;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_compare(own, other, &result));
  PetscCheck(result == MPI_IDENT || result == MPI_CONGRUENT, PETSC_COMM_SELF, PETSC_ERR_ARG_NOTSAMECOMM,
             "%s is on another communicator than the domain; create all parts of an operator on the same ranks", what);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int SizeOfField(int mode, Shapes shapes, int components, int directions)
{
  const int values = components * (shapes ? shapes->width : 1), curl = directions == 3 ? 3 : directions - 1;

  if (mode <= EVAL_VALUE || !shapes) return values;
  if (shapes->map == MAP_CONTRAVARIANT) return mode == EVAL_DIVERGENCE ? components : 0;
  if (shapes->map == MAP_COVARIANT) return mode == EVAL_CURL ? components * curl : 0;
  if (mode == EVAL_GRADIENT) return values * directions;
  return values != directions ? 0 : mode == EVAL_CURL ? curl : 1;
}

static PetscErrorCode CheckPoints(const char name[], CeedGenDomain domain, Shapes shapes)
{
  PetscFunctionBegin;
  for (const Part *part = domain->parts; part < domain->parts + domain->numParts && shapes->table; part++) {
    Rule      rule   = part->domain->rule;
    const int points = !shapes->nodes1D ? rule->numPoints : rule->tensor ? rule->lineLength : 0;

    PetscCheck(
        !domain->onFaces, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
        "The basis of \"%s\" is given by tables, and the points of facets differ from face to face; use one with "
        "nodes or a PetscFE",
        name);
    PetscCheck(shapes->numPoints == points, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
               "The basis of \"%s\" has tables for %d points%s, and the domain's quadrature has %d%s", name,
               shapes->numPoints, shapes->nodes1D ? " in each direction" : "", points,
               points ? "" : ", as it is no tensor product");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckGrid(Basis basis)
{
  PetscFunctionBegin;
  PetscCheck(
      !basis->rule->anywhere || basis->grid, PETSC_COMM_SELF, PETSC_ERR_SUP,
      "At material points, a basis that is no tensor product must be a polynomial of a low degree; this one has %d "
      "nodes",
      basis->numNodes);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckFit(const char name[], CeedGenDomain domain, Table table, Shapes shapes)
{
  const int nodes = shapes ? shapes->numNodes : domain->pointsInCell;
  PetscBool same  = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCheck(!domain->atPoints || shapes, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "At material points, \"%s\" takes no restriction: its Vec is [point][value]", name);
  PetscCheck(!domain->atPoints || (!shapes->table && shapes->width == 1 && !table->transforms), PETSC_COMM_SELF,
             PETSC_ERR_SUP,
             "At material points, \"%s\" needs a basis in H1, from nodes or from a PetscFE, and no transforms", name);
  PetscCall(CheckSameRanks(CommOf(domain), table->comm, "A restriction"));
  PetscCheck(table->numCells == domain->numCells, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The restriction of \"%s\" has %" PetscInt_FMT " cells, and the domain has %" PetscInt_FMT, name,
             table->numCells, domain->numCells);
  if (table->dm && domain->dm) PetscCall(PetscArraycmp(table->cells, domain->cells, domain->numCells, &same));
  PetscCheck(same, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "The restriction of \"%s\" was made for other cells; make one for this domain", name);
  PetscCheck(table->numNodes == nodes, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The restriction of \"%s\" has %d nodes in a cell, and %s %d%s", name, table->numNodes,
             shapes ? "its basis has" : "with no basis it needs one for each of the", nodes, shapes ? "" : " points");
  if (!shapes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(shapes->dim == domain->dim, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The basis of \"%s\" has dimension %d, and the cells have %d", name, shapes->dim, domain->dim);
  PetscCall(CheckPoints(name, domain, shapes));
  PetscCheck(!table->shapes || !table->shapes->nodes || !shapes->nodes ||
                 ShapesFindNodes(table->shapes, shapes->nodes, NULL),
             PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "The basis of \"%s\" has other nodes than the DM's field; pass NULL for the field's own basis", name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckField(CeedGenOperator op, const Argument *argument, Table table, Shapes shapes)
{
  const char *name = argument->name, *mode = modeNames[argument->mode];

  PetscFunctionBegin;
  PetscCheck(argument->mode < EVAL_WEIGHT, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The field \"%s\" has CEEDGEN_EVAL_%s, which comes from the domain; do not set it", name, mode);
  PetscCheck(argument->mode != EVAL_NONE || !shapes, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The field \"%s\" has CEEDGEN_EVAL_NONE, and so takes no basis", name);
  PetscCheck(argument->mode == EVAL_NONE || (table && shapes), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The field \"%s\" has CEEDGEN_EVAL_%s, and so needs a %s", name, mode, table ? "basis" : "restriction");
  if (table) PetscCall(CheckFit(name, op->domain, table, shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckGeometryInput(CeedGenDomain domain, const Argument *argument)
{
  const int mode = argument->mode;
  const int size =
      mode <= EVAL_VOLUME ? 1 : domain->embed * (mode == EVAL_COORDINATES || mode == EVAL_NORMAL ? 1 : domain->dim);

  PetscFunctionBegin;
  PetscCheck(argument->size == size, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The field \"%s\" has size %d, and CEEDGEN_EVAL_%s has %d on this domain", argument->name, argument->size,
             modeNames[mode], size);
  PetscCheck(mode != EVAL_NORMAL || domain->onFaces || domain->embed == domain->dim + 1, PETSC_COMM_SELF,
             PETSC_ERR_ARG_INCOMP, "The field \"%s\" is a normal, and the domain has neither facets nor a surface",
             argument->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckBinding(CeedGenOperator op, const Argument *argument, const Binding *binding)
{
  CeedGenDomain domain = op->domain;
  int           size;

  PetscFunctionBegin;
  PetscCheck(binding->slot, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "The field \"%s\" of the function %s is missing; call CeedGenOperatorSetField()", argument->name,
             op->function->name);
  if (!binding->table) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(!op->function->physical || !binding->shapes || binding->shapes->map == MAP_IDENTITY ||
                 domain->embed == domain->dim,
             PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The field \"%s\" needs a Piola map on a surface; use a function on the reference cell", argument->name);
  size = SizeOfField(argument->mode, binding->shapes, binding->table->components,
                     op->function->physical ? domain->embed : domain->dim);
  PetscCheck(size, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "The field \"%s\" has CEEDGEN_EVAL_%s, which its basis with %d components does not have", argument->name,
             modeNames[argument->mode], binding->table->components);
  PetscCheck(argument->size == size, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The field \"%s\" has size %d, and CEEDGEN_EVAL_%s of its basis with %d components has %d", argument->name,
             argument->size, modeNames[argument->mode], binding->table->components, size);
  binding->table->used = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckTerm(CeedGenOperator op)
{
  CeedGenFunction function = op->function;

  PetscFunctionBegin;
  op->domain->settled = PETSC_TRUE;
  PetscCheck(function->counts[OUT], PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "The function %s has no output; call CeedGenFunctionAddOutput()", function->name);
  PetscCheck(op->domain->embed || !FunctionNeedsGeometry(function), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "The function %s needs geometry, and the domain has no coordinates; call CeedGenDomainSetCoordinates()",
             function->name);
  for (int side = IN; side <= OUT; side++)
    for (int k = 0; k < function->counts[side]; k++) {
      const Argument *argument = &function->arguments[side][k];
      const int       mode     = argument->mode;

      PetscCheck(!op->domain->twoSided || mode <= EVAL_VALUE || (mode >= EVAL_WEIGHT && mode <= EVAL_COORDINATES),
                 PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
                 "The field \"%s\" has CEEDGEN_EVAL_%s, which differs between the two cells of an inner facet; choose "
                 "a side with CeedGenDomainCreatePlexInterface()",
                 argument->name, modeNames[mode]);
      if (mode >= EVAL_WEIGHT) PetscCall(CheckGeometryInput(op->domain, argument));
      else PetscCall(CheckBinding(op, argument, &op->bindings[side][k]));
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscInt64 LengthOf(const TermField *field)
{
  return field->binding->table ? field->binding->table->layout->n
                               : field->term->domain->numSlots * field->argument->size;
}

/* The active fields of a side have one Vec. Values at the points are stored and not added, so only one can write it. */
static PetscErrorCode CheckActive(CeedGenOperator op)
{
  PetscFunctionBegin;
  op->active[IN] = op->active[OUT] = (TermField){0};
  FOR_FIELDS (field, op) {
    const TermField *first = &op->active[field.side];

    if (field.binding->vec) continue;
    if (!first->binding) op->active[field.side] = field;
    else {
      PetscCheck(LengthOf(first) == LengthOf(&field), PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
                 "The active fields \"%s\" and \"%s\" share a Vec, and need %" PetscInt64_FMT " and %" PetscInt64_FMT
                 " entries on this rank",
                 first->argument->name, field.argument->name, LengthOf(first), LengthOf(&field));
      PetscCheck(
          field.side == IN || (first->binding->table && field.binding->table), PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
          "The active outputs \"%s\" and \"%s\" share a Vec, and one would overwrite it; give both a restriction",
          first->argument->name, field.argument->name);
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckAll(CeedGenOperator op)
{
  PetscFunctionBegin;
  for (int t = 0; t < op->numTerms; t++) PetscCall(CheckTerm(op->terms[t]));
  PetscCall(CheckActive(op));
  for (int t = 0; t < op->numTerms; t++) PetscCall(FunctionRead(op->terms[t]->function, op->terms[t]->domain->backend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorCheck(CeedGenOperator op)
{
  PetscInt64 structure = 1;

  PetscFunctionBegin;
  PetscCall(CheckObject(op, CLASS_OPERATOR));
  for (int t = 0; t < op->numTerms; t++) structure += op->terms[t]->structure;
  FOR_FIELDS (field, op) PetscCall(TableCheckSections(field.binding->table));
  PetscCall(VerifyNewContexts(op));
  if (structure == op->checked) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OperatorForget(op));
  CallOnAllRanks(CommOf(op), CheckAll(op));
  op->checked = structure;
  PetscFunctionReturn(PETSC_SUCCESS);
}
