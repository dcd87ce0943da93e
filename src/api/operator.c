#include "api/operator.h"
#include "api/basis.h"
#include "api/restriction.h"
#include <petscviewer.h>

/*@
  CeedGenOperatorCreate - Creates the integral of a pointwise function over a domain

  Collective

  Input Parameters:
+ domain   - the cells, facets or material points
- function - the function

  Output Parameter:
. op - the operator. Each of the function's fields needs `CeedGenOperatorSetField()`, but for weights and geometry.

.seealso: `CeedGenOperatorApply()`, `CeedGenOperatorCreateMat()`, `CeedGenOperatorCreateSum()`
@*/
PetscErrorCode CeedGenOperatorCreate(CeedGenDomain domain, CeedGenFunction function, CeedGenOperator *op)
{
  PetscFunctionBegin;
  PetscCall(CheckObject(domain, CLASS_DOMAIN));
  PetscCall(CheckObject(function, CLASS_FUNCTION));
  CheckGiven(op, "The address for the operator");
  ObjectCreate(CLASS_OPERATOR, CommOf(domain), CeedGenOperatorDestroy, CeedGenOperatorView, *op);
  PetscCall(PetscObjectReference((PetscObject)domain));
  PetscCall(PetscObjectReference((PetscObject)function));
  PetscCall(PetscMalloc1(1, &(*op)->terms));
  (*op)->terms[(*op)->numTerms++] = *op;
  (*op)->domain                   = domain;
  (*op)->function                 = function;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenOperatorCreateSum - Creates a sum of operators

  Collective

  Input Parameters:
+ count - the number of operators
- terms - the operators, whose active inputs share one Vec, as do their active outputs. They may be sums.

  Output Parameter:
. sum - the sum. It refers to the terms, and so follows later changes to their fields.

.seealso: `CeedGenOperatorCreate()`
@*/
PetscErrorCode CeedGenOperatorCreateSum(PetscInt count, const CeedGenOperator terms[], CeedGenOperator *sum)
{
  CeedGenOperator made;
  int             total = 0;

  PetscFunctionBegin;
  PetscCall(CheckRange("The number of terms", count, 1, 1 << 16));
  CheckGiven(terms, "The array of terms");
  CheckGiven(sum, "The address for the sum");
  for (PetscInt t = 0; t < count; t++) {
    PetscCall(CheckObject(terms[t], CLASS_OPERATOR));
    PetscCall(CheckSameRanks(CommOf(terms[0]), CommOf(terms[t]), "A term of the sum"));
    PetscCheck(terms[t]->terms[0]->domain->region.backend == terms[0]->terms[0]->domain->region.backend,
               PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
               "Term %" PetscInt_FMT
               " has another back end than the first; make all their domains with one -mat_ceedgen_backend",
               t);
    total += terms[t]->numTerms;
  }
  ObjectCreate(CLASS_OPERATOR, CommOf(terms[0]), CeedGenOperatorDestroy, CeedGenOperatorView, made);
  PetscCall(PetscMalloc1(total, &made->terms));
  for (PetscInt t = 0; t < count; t++)
    for (int k = 0; k < terms[t]->numTerms; k++) {
      made->terms[made->numTerms++] = terms[t]->terms[k];
      PetscCall(PetscObjectReference((PetscObject)terms[t]->terms[k]));
    }
  *sum = made;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool NextField(CeedGenOperator op, OperatorField *field)
{
  for (int at = field->position + 1; at < op->numTerms * 2 * MAX_OPERANDS; at++) {
    CeedGenOperator term = op->terms[at / (2 * MAX_OPERANDS)];
    const int       side = at / MAX_OPERANDS % 2, k = at % MAX_OPERANDS;

    if (k >= term->function->counts[side]) at += MAX_OPERANDS - 1 - k;
    if (k >= term->function->counts[side] || term->function->arguments[side][k].mode >= EVAL_WEIGHT) continue;
    *field = (OperatorField){term, side, at, &term->function->arguments[side][k], &term->bindings[side][k]};
    return PETSC_TRUE;
  }
  return PETSC_FALSE;
}

static PetscErrorCode BindingClear(Binding *binding)
{
  PetscFunctionBegin;
  PetscCall(Release(&binding->map));
  PetscCall(Release(&binding->shapes));
  PetscCall(Release(&binding->pointMap));
  PetscCall(Release(&binding->slot));
  PetscCall(Release(&binding->copy));
  PetscCall(VecDestroy(&binding->vec));
  PetscCall(VecDestroy(&binding->local));
  PetscCall(PetscFree(binding->swarmField));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckField(CeedGenOperator op, const Argument *argument, DofMap map, Shapes shapes)
{
  const char *name = argument->name, *mode = modeNames[argument->mode];

  PetscFunctionBegin;
  PetscCheck(argument->mode < EVAL_WEIGHT, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The field \"%s\" has CEEDGEN_EVAL_%s, which comes from the domain; do not set it", name, mode);
  PetscCheck(argument->mode != EVAL_NONE || !shapes, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The field \"%s\" has CEEDGEN_EVAL_NONE, and so takes no basis", name);
  PetscCheck(argument->mode == EVAL_NONE || (map && shapes), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The field \"%s\" has CEEDGEN_EVAL_%s, and so needs a %s", name, mode, map ? "basis" : "restriction");
  if (map) PetscCall(CheckFit(name, op->domain, map, shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorBind(CeedGenOperator op, int side, int k, DofMap map, Shapes shapes, Vec vec)
{
  const Argument *argument = &op->function->arguments[side][k];
  Binding        *binding  = &op->bindings[side][k];
  Region         *region   = &op->domain->region;

  PetscFunctionBegin;
  if (!shapes && map && argument->mode != EVAL_NONE) shapes = map->shapes;
  CallOnAllRanks(CommOf(op), CheckField(op, argument, map, shapes));
  if (shapes && !op->domain->settled && !region->dm && !region->atPoints)
    PetscCall(
        RegionRaiseBatchHint(region, (BatchHint){map->components * shapes->width, map->numNodes / shapes->width}));
  PetscCall(PetscObjectReference((PetscObject)vec));
  if (!binding->slot || binding->map != map || binding->shapes != shapes || !binding->vec != !vec) {
    Retain(map), Retain(shapes);
    PetscCall(BindingClear(binding));
    *binding = (Binding){map, shapes};
    PetscCall(BufferBorrow(op->domain->region.backend, NULL, &binding->slot));
    op->structure++;
  }
  if (vec != binding->vec) PetscCall(PetscObjectStateIncrease((PetscObject)op));
  PetscCall(VecDestroy(&binding->vec));
  PetscCall(PetscFree(binding->swarmField));
  binding->vec = vec;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  CeedGenOperatorSetField - Says where the values of one of the function's fields come from, or go to

  Collective

  Input Parameters:
+ op          - an integral
. name        - the field's name, or `NULL` for every field that needs a basis and has not been set
. restriction - its restriction. With `CEEDGEN_EVAL_NONE` that has a node for each point, or is `NULL` for a Vec of
                `CeedGenDomainCreateVec()`.
. basis       - its basis; `NULL` with `CEEDGEN_EVAL_NONE`, or for the one that a restriction from a `DM` brings
- vec         - `CEEDGEN_ACTIVE`, or a Vec of the field's own, which makes it passive

  Note:
  Fields that have one restriction, basis and Vec are gathered and interpolated together. A field may be set again.

.seealso: `CeedGenFunctionAddInput()`, `CeedGenOperatorApply()`
@*/
PetscErrorCode CeedGenOperatorSetField(CeedGenOperator op, const char name[], CeedGenRestriction restriction,
                                       CeedGenBasis basis, Vec vec)
{
  PetscBool found      = PETSC_FALSE;
  char      known[512] = "";

  PetscFunctionBegin;
  PetscCall(CheckObject(op, CLASS_OPERATOR));
  if (restriction) PetscCall(CheckObject(restriction, CLASS_RESTRICTION));
  if (basis) PetscCall(CheckObject(basis, CLASS_BASIS));
  PetscCheck(vec, CommOf(op), PETSC_ERR_ARG_NULL, "The Vec of the field %s is NULL; create it, or pass CEEDGEN_ACTIVE",
             name ? name : "that is to be set");
  if (vec == CEEDGEN_ACTIVE) vec = NULL;
  PetscCall(CheckPetscObject(vec, VEC_CLASSID, "Vec"));
  PetscCheck(op->function, CommOf(op), PETSC_ERR_ARG_WRONG, "A sum has no fields of its own; set those of its terms");
  for (int side = IN; side <= OUT; side++)
    for (int k = 0; k < op->function->counts[side]; k++) {
      const Argument *argument = &op->function->arguments[side][k];

      (void)snprintf(known + strlen(known), sizeof known - strlen(known), " \"%s\"", argument->name);
      if (name ? strcmp(name, argument->name) != 0
               : op->bindings[side][k].slot || argument->mode == EVAL_NONE || argument->mode >= EVAL_WEIGHT)
        continue;
      PetscCall(OperatorBind(op, side, k, restriction ? restriction->map : NULL, basis ? basis->shapes : NULL, vec));
      found = PETSC_TRUE;
    }
  PetscCheck(found, CommOf(op), PETSC_ERR_ARG_WRONG, "The function %s has no field %s; it has%s", op->function->name,
             name ? name : "that needs a basis and is not set", known[0] ? known : " none");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewTerm(CeedGenOperator op, PetscViewer viewer)
{
  PetscInt64 counts[2] = {op->domain->region.numCells, op->domain->region.numPoints};

  PetscFunctionBegin;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, counts, 2, MPIU_INT64, MPI_SUM, CommOf(op)));
  PetscCall(
      PetscViewerASCIIPrintf(viewer, "  %s%s at %" PetscInt64_FMT " points in %" PetscInt64_FMT " %s; back end: %s\n",
                             op->function->name, op->function->physical ? " (physical)" : "", counts[1], counts[0],
                             op->domain->region.onFaces ? "facets" : "cells", op->domain->region.backend->name));
  for (int side = IN; side <= OUT; side++)
    for (int k = 0; k < op->function->counts[side]; k++) {
      const Argument *argument = &op->function->arguments[side][k];
      const Binding  *binding  = &op->bindings[side][k];
      const char     *source   = !binding->slot ? "not set" : binding->vec ? "passive" : "active";

      PetscCall(PetscViewerASCIIPrintf(viewer, "    %s[%d] \"%s\": %s of size %d, %s\n", side == IN ? "in" : "out", k,
                                       argument->name, modeNames[argument->mode], argument->size,
                                       argument->mode >= EVAL_WEIGHT ? "from the domain" : source));
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenOperatorView - Lists the integrals of an operator and their fields

  Collective

  Input Parameters:
+ op     - the operator
- viewer - an ASCII viewer, or `NULL` for standard output

.seealso: `CeedGenOperatorSetField()`
@*/
PetscErrorCode CeedGenOperatorView(CeedGenOperator op, PetscViewer viewer)
{
  PetscBool ascii;

  PetscFunctionBegin;
  PetscCall(CheckObject(op, CLASS_OPERATOR));
  if (!viewer) PetscCall(PetscViewerASCIIGetStdout(CommOf(op), &viewer));
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(viewer, "CeedGenOperator with %d integral%s\n", op->numTerms,
                                   op->numTerms > 1 ? "s" : ""));
  for (int t = 0; t < op->numTerms; t++) PetscCall(ViewTerm(op->terms[t], viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorReset(CeedGenOperator op)
{
  PetscFunctionBegin;
  for (int purpose = 0; purpose < NUM_PURPOSES; purpose++) {
    PetscCall(Release(&op->built[purpose]));
    op->compiled[purpose] = PETSC_FALSE;
  }
  PetscCall(FormDestroy(&op->form));
  PetscCall(VecDestroy(&op->work));
  op->checked  = 0;
  op->numTests = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenOperatorDestroy - Gives up a reference to an operator

  Collective

  Input Parameter:
. op - the operator, or `NULL`; it is set to `NULL`

  Note:
  Its Mats stay valid.

.seealso: `CeedGenOperatorCreate()`
@*/
PetscErrorCode CeedGenOperatorDestroy(CeedGenOperator *op)
{
  CeedGenOperator last;

  PetscFunctionBegin;
  PetscCall(ObjectDrop(op, CLASS_OPERATOR, &last));
  if (!last) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OperatorReset(last));
  for (int t = 0; t < last->numTerms && !last->function; t++) PetscCall(CeedGenOperatorDestroy(&last->terms[t]));
  for (int k = 0; k < 2 * MAX_OPERANDS; k++) PetscCall(BindingClear(&last->bindings[k % 2][k / 2]));
  PetscCall(PetscFree(last->terms));
  for (int k = 0; k < 2; k++) PetscCall(Release(&last->contexts[k]));
  PetscCall(CeedGenFunctionDestroy(&last->function));
  PetscCall(CeedGenDomainDestroy(&last->domain));
  PetscCall(PetscHeaderDestroy(&last));
  PetscFunctionReturn(PETSC_SUCCESS);
}
