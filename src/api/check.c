#include "api/check.h"
#include "api/restriction.h"

int SizeOfField(int mode, Shapes shapes, int components, int directions)
{
  const int values = components * (shapes ? shapes->width : 1), curl = directions == 3 ? 3 : directions - 1;

  if (mode <= EVAL_VALUE || !shapes) return values;
  if (shapes->map == MAP_CONTRAVARIANT) return mode == EVAL_DIVERGENCE ? components : 0;
  if (shapes->map == MAP_COVARIANT) return mode == EVAL_CURL ? components * curl : 0;
  if (mode == EVAL_GRADIENT) return values * directions;
  return values != directions ? 0 : mode == EVAL_CURL ? curl : 1;
}

static PetscErrorCode CheckGeometryInput(CeedGenDomain domain, const Argument *argument)
{
  const int mode = argument->mode;
  const int size = mode <= EVAL_VOLUME ? 1
                                       : domain->region.embed *
                                             (mode == EVAL_COORDINATES || mode == EVAL_NORMAL ? 1 : domain->region.dim);

  PetscFunctionBegin;
  PetscCheck(argument->size == size, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The field \"%s\" has size %d, and CEEDGEN_EVAL_%s has %d on this domain", argument->name, argument->size,
             modeNames[mode], size);
  PetscCheck(mode != EVAL_NORMAL || domain->region.onFaces || domain->region.embed == domain->region.dim + 1,
             PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "The field \"%s\" is a normal, and the domain has neither facets nor a surface", argument->name);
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
  if (!binding->map) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(!op->function->physical || !binding->shapes || binding->shapes->map == MAP_IDENTITY ||
                 domain->region.embed == domain->region.dim,
             PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The field \"%s\" needs a Piola map on a surface; use a function on the reference cell", argument->name);
  size = SizeOfField(argument->mode, binding->shapes, binding->map->components,
                     op->function->physical ? domain->region.embed : domain->region.dim);
  PetscCheck(size, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "The field \"%s\" has CEEDGEN_EVAL_%s, which its basis with %d components does not have", argument->name,
             modeNames[argument->mode], binding->map->components);
  PetscCheck(argument->size == size, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The field \"%s\" has size %d, and CEEDGEN_EVAL_%s of its basis with %d components has %d", argument->name,
             argument->size, modeNames[argument->mode], binding->map->components, size);
  binding->map->used = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckTerm(CeedGenOperator op)
{
  CeedGenFunction function = op->function;

  PetscFunctionBegin;
  op->domain->settled = PETSC_TRUE;
  PetscCheck(function->counts[OUT], PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "The function %s has no output; call CeedGenFunctionAddOutput()", function->name);
  PetscCheck(op->domain->region.embed || !FunctionNeedsGeometry(function), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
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

PetscInt64 LengthOf(const OperatorField *field)
{
  return field->binding->map ? field->binding->map->layout->n
                             : field->term->domain->region.numSlots * field->argument->size;
}

/* The active fields of a side have one Vec. Values at the points are stored and not added, so only one can write it. */
static PetscErrorCode CheckActive(CeedGenOperator op)
{
  PetscFunctionBegin;
  op->active[IN] = op->active[OUT] = (OperatorField){0};
  FOR_FIELDS (field, op) {
    const OperatorField *first = &op->active[field.side];

    if (field.binding->vec) continue;
    if (!first->binding) op->active[field.side] = field;
    else {
      PetscCheck(LengthOf(first) == LengthOf(&field), PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
                 "The active fields \"%s\" and \"%s\" share a Vec, and need %" PetscInt64_FMT " and %" PetscInt64_FMT
                 " entries on this rank",
                 first->argument->name, field.argument->name, LengthOf(first), LengthOf(&field));
      PetscCheck(
          field.side == IN || (first->binding->map && field.binding->map), PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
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
  for (int t = 0; t < op->numTerms; t++)
    PetscCall(FunctionRead(op->terms[t]->function, op->terms[t]->domain->region.backend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Those that are in use may have new contexts, on some ranks alone. */
static PetscErrorCode VerifyFunctions(CeedGenOperator op)
{
  PetscFunctionBegin;
  for (CeedGenOperator *term = op->terms; term < op->terms + op->numTerms; term++)
    if ((*term)->contexts[0] || (*term)->contexts[1])
      PetscCall(FunctionVerify((*term)->function, &(*term)->domain->region));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorCheck(CeedGenOperator op)
{
  PetscInt64 structure = 1;

  PetscFunctionBegin;
  PetscCall(CheckObject(op, CLASS_OPERATOR));
  for (int t = 0; t < op->numTerms; t++) structure += op->terms[t]->structure;
  FOR_FIELDS (field, op) PetscCall(CheckSections(field.binding->map));
  CallOnAllRanks(CommOf(op), VerifyFunctions(op));
  if (structure == op->checked) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OperatorReset(op));
  CallOnAllRanks(CommOf(op), CheckAll(op));
  op->checked = structure;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckBothSides(CeedGenOperator op)
{
  PetscFunctionBegin;
  for (int t = 0; t < op->numTerms; t++) {
    PetscBool active[2] = {PETSC_FALSE, PETSC_FALSE};

    FOR_FIELDS (field, op->terms[t])
      if (!field.binding->vec) active[field.side] = PETSC_TRUE;
    PetscCheck(active[IN] && active[OUT], CommOf(op), PETSC_ERR_ARG_WRONG,
               "The function %s has no active %s, so it is not linear; leave it out, or set a field to CEEDGEN_ACTIVE",
               op->terms[t]->function->name, active[IN] ? "output" : "input");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
