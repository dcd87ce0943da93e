/* Material points and their fields from a DMSwarm, whose data are on the host. */
#include "api/api.h"
#include <petsc/private/dmimpl.h>
#include <petsc/private/dmswarmimpl.h>

typedef struct {
  PetscInt   count, *cells;
  PetscReal *x;
  uint64_t   hash; /* a swarm has no state that tells when they change */
} SwarmPoints;

/* Unlike DMSwarmGetField(), this works while the program holds the field. */
static PetscErrorCode PeekField(DM swarm, const char name[], void *array)
{
  DMSwarmDataField field;

  PetscFunctionBegin;
  PetscCall(DMSwarmDataBucketGetDMSwarmDataFieldByName(((DM_Swarm *)swarm->data)->db, name, &field));
  PetscCall(DMSwarmDataFieldGetEntries(field, (void **)array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadPoints(CeedGenDomain domain, SwarmPoints *points)
{
  DMSwarmCellDM active;
  const char   *cellName, **names;
  PetscInt      numNames, width = 0;
  DM            mesh;

  PetscFunctionBegin;
  PetscCall(DMSwarmGetCellDMActive(domain->swarm, &active));
  PetscCall(DMSwarmCellDMGetDM(active, &mesh));
  PetscCheck(mesh->data == domain->dm->data, CommOf(domain), PETSC_ERR_ARG_WRONGSTATE,
             "The swarm has another cell DM than its domain; activate the first again, or create a new domain");
  PetscCall(DMSwarmCellDMGetCellID(active, &cellName));
  PetscCall(DMSwarmCellDMGetCoordinateFields(active, &numNames, &names));
  if (numNames == 1) PetscCall(DMSwarmGetFieldInfo(domain->swarm, names[0], &width, NULL));
  PetscCheck(width == domain->embed, CommOf(domain), PETSC_ERR_ARG_INCOMP,
             "The swarm's coordinates must be one field of %d values, as the mesh's are", domain->embed);
  PetscCall(DMSwarmGetLocalSize(domain->swarm, &points->count));
  PetscCall(PeekField(domain->swarm, cellName, &points->cells));
  PetscCall(PeekField(domain->swarm, names[0], &points->x));
  points->count = PetscMax(points->count, 0);
  points->hash  = HashBytes(0, points->cells, sizeof *points->cells * points->count);
  points->hash  = HashBytes(points->hash, points->x, sizeof *points->x * points->count * width);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakePoints(CeedGenDomain domain, PetscBool always)
{
  SwarmPoints points;
  PetscBool   same;

  PetscFunctionBegin;
  PetscCall(ReadPoints(domain, &points));
  same = !always && points.hash == domain->swarmHash && points.count == domain->numPoints;
  PetscCall(OnAllRanks(CommOf(domain), &same));
  if (!same) PetscCall(CeedGenDomainSetPoints(domain, points.count, points.cells, PETSC_FALSE, points.x));
  domain->swarmHash = points.hash;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DomainFollowSwarm(CeedGenDomain domain)
{
  return domain->swarm ? TakePoints(domain, PETSC_FALSE) : PETSC_SUCCESS;
}

/*@
  CeedGenDomainUpdateSwarm - Takes up the present cells and positions of a swarm's points

  Collective

  Input Parameter:
. domain - a domain of `CeedGenDomainCreateSwarm()`

  Notes:
  It is `CeedGenDomainSetPoints()` with the swarm's arrays.

  Each application, each update of a Mat and `CeedGenDomainCreateVec()` do this if the swarm's points have changed on
any rank. Call it for `CeedGenDomainGetSizes()`, or to leave the points where they are in space after the mesh has
moved.

.seealso: `CeedGenDomainCreateSwarm()`, `CeedGenOperatorUpdateMat()`
@*/
PetscErrorCode CeedGenDomainUpdateSwarm(CeedGenDomain domain)
{
  PetscFunctionBegin;
  PetscCall(CheckObject(domain, CLASS_DOMAIN));
  PetscCheck(domain->swarm, CommOf(domain), PETSC_ERR_ARG_WRONG,
             "This domain has no swarm; use CeedGenDomainSetPoints()");
  PetscCall(TakePoints(domain, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenDomainCreateSwarm - Creates a domain of the points of a `DMSWARM`

  Collective

  Input Parameter:
. swarm - a swarm of type `DMSWARM_PIC` whose cell `DM` is a `DMPLEX`, with each point in its cell

  Output Parameter:
. domain - the domain, with the points as they are now

.seealso: `CeedGenDomainUpdateSwarm()`, `CeedGenOperatorSetSwarmField()`, `CeedGenRestrictionCreatePlex()`
@*/
PetscErrorCode CeedGenDomainCreateSwarm(DM swarm, CeedGenDomain *domain)
{
  DMSwarmCellDM  active = NULL;
  PetscErrorCode status;
  PetscBool      match;
  DM             mesh;

  PetscFunctionBegin;
  CheckGiven(swarm, "The swarm");
  PetscCall(PetscObjectTypeCompare((PetscObject)swarm, DMSWARM, &match));
  if (match && ((DM_Swarm *)swarm->data)->activeCellDM) PetscCall(DMSwarmGetCellDMActive(swarm, &active));
  PetscCheck(active, CommOf(swarm), PETSC_ERR_ARG_WRONG, "The DM is no DMSwarm with a cell DM; see DMSwarmSetCellDM()");
  PetscCall(DMSwarmCellDMGetDM(active, &mesh));
  PetscCall(CeedGenDomainCreatePlexAtPoints(mesh, domain));
  PetscCall(PetscObjectReference((PetscObject)swarm));
  (*domain)->swarm = swarm;
  status           = CeedGenDomainUpdateSwarm(*domain);
  if (status) PetscCall(CeedGenDomainDestroy(domain));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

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

static PetscErrorCode Copy(const TermField *field)
{
  CeedGenDomain domain  = field->term->domain;
  Binding      *binding = field->binding;
  const size_t  count   = (size_t)domain->numPoints * field->argument->size;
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
