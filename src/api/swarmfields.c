#include "api/swarmfields.h"
#include "api/swarm.h"
#include <petscdmswarm.h>

/*@C
  CeedGenOperatorSetSwarmField - Makes a field of the swarm a passive input or output of an operator

  Collective

  Input Parameters:
+ op         - an integral on a domain of `CeedGenDomainCreateSwarm()`
. name       - the name of a field of its function, of mode `CEEDGEN_EVAL_NONE`
- swarmField - the name of a real field of the swarm, of the same size

  Note:
  An input is read from the swarm in each application and in each update of a Mat, and an output is written to it in
  each application. One field of the swarm may be both. On a GPU these are copies from and to the host, so state that
  only kernels use is better kept in a Vec of `CeedGenDomainCreateVec()`.

.seealso: `CeedGenOperatorSetField()`, `DMSwarmRegisterPetscDatatypeField()`
@*/
PetscErrorCode CeedGenOperatorSetSwarmField(CeedGenOperator op, const char name[], const char swarmField[])
{
  PetscDataType type;
  PetscInt      width;
  Vec           vec;

  PetscFunctionBegin;
  PetscCall(CheckObject(op, CLASS_OPERATOR));
  CheckGiven(name && swarmField, "A name");
  PetscCheck(op->domain && op->domain->swarm, CommOf(op), PETSC_ERR_ARG_WRONG,
             "The operator is no integral on a domain of CeedGenDomainCreateSwarm()");
  PetscCall(DMSwarmGetFieldInfo(op->domain->swarm, swarmField, &width, &type));
  FOR_FIELDS (field, op) {
    if (strcmp(field.argument->name, name) != 0) continue;
    PetscCheck(field.argument->mode == EVAL_NONE && field.argument->size == width &&
                   (type == PETSC_REAL || type == PETSC_SCALAR),
               CommOf(op), PETSC_ERR_ARG_INCOMP,
               "The field \"%s\" has CEEDGEN_EVAL_%s and size %d, and the swarm's \"%s\" has %" PetscInt_FMT
               " values of type %s; they need CEEDGEN_EVAL_NONE, one size, and PETSC_REAL",
               name, modeNames[field.argument->mode], field.argument->size, swarmField, width, PetscDataTypes[type]);
    PetscCall(CeedGenDomainCreateVec(op->domain, width, &vec));
    PetscCall(CeedGenOperatorSetField(op, name, NULL, NULL, vec));
    PetscCall(VecDestroy(&vec));
    PetscCall(PetscStrallocpy(swarmField, &field.binding->swarmField));
    field.binding->swarmState = ((PetscObject)op->domain)->state;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  SETERRQ(CommOf(op), PETSC_ERR_ARG_WRONG, "The function %s has no field %s that can be set", op->function->name, name);
}

static PetscErrorCode FollowSwarms(CeedGenOperator op)
{
  PetscErrorCode status  = PETSC_SUCCESS;
  Map            domains = NULL;

  PetscFunctionBegin;
  for (int t = 0, first; t < op->numTerms && !status; t++) {
    if (!op->terms[t]->domain->swarm) continue;
    PetscCall(MapAdd(&domains, KEY((uintptr_t)op->terms[t]->domain), t, &first));
    if (first == t) status = DomainFollowSwarm(op->terms[t]->domain);
  }
  PetscCall(MapDestroy(&domains));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Copy(const OperatorField *field)
{
  CeedGenDomain domain  = field->term->domain;
  Binding      *binding = field->binding;
  const size_t  count   = (size_t)domain->region.numPoints * field->argument->size;
  double       *own, *theirs;

  PetscFunctionBegin;
  PetscCall(DMSwarmGetField(domain->swarm, binding->swarmField, NULL, NULL, (void **)&theirs));
  PetscCall(field->side == IN ? VecGetArrayWrite(binding->vec, &own)
                              : VecGetArrayRead(binding->vec, (const double **)&own));
  PetscCall(PetscArraycpy(field->side == IN ? own : theirs, field->side == IN ? theirs : own, count));
  PetscCall(field->side == IN ? VecRestoreArrayWrite(binding->vec, &own)
                              : VecRestoreArrayRead(binding->vec, (const double **)&own));
  PetscCall(DMSwarmRestoreField(domain->swarm, binding->swarmField, NULL, NULL, (void **)&theirs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadSwarmFields(CeedGenOperator op)
{
  PetscFunctionBegin;
  PetscCall(FollowSwarms(op));
  FOR_FIELDS (field, op) {
    const PetscObjectState state = ((PetscObject)field.term->domain)->state;

    if (!field.binding->swarmField) continue;
    if (field.binding->swarmState != state) {
      PetscCall(VecDestroy(&field.binding->vec));
      PetscCall(CeedGenDomainCreateVec(field.term->domain, field.argument->size, &field.binding->vec));
      field.binding->swarmState = state;
    }
    if (field.side == IN) PetscCall(Copy(&field));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WriteSwarmFields(CeedGenOperator op)
{
  PetscFunctionBegin;
  FOR_FIELDS (field, op)
    if (field.binding->swarmField && field.side == OUT) PetscCall(Copy(&field));
  PetscFunctionReturn(PETSC_SUCCESS);
}
