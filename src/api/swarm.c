#include "api/swarm.h"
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
  PetscCheck(mesh->data == domain->region.dm->data, CommOf(domain), PETSC_ERR_ARG_WRONGSTATE,
             "The swarm has another cell DM than its domain; activate the first again, or create a new domain");
  PetscCall(DMSwarmCellDMGetCellID(active, &cellName));
  PetscCall(DMSwarmCellDMGetCoordinateFields(active, &numNames, &names));
  if (numNames == 1) PetscCall(DMSwarmGetFieldInfo(domain->swarm, names[0], &width, NULL));
  PetscCheck(width == domain->region.embed, CommOf(domain), PETSC_ERR_ARG_INCOMP,
             "The swarm's coordinates must be one field of %d values, as the mesh's are", domain->region.embed);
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
  same = !always && points.hash == domain->swarmHash && points.count == domain->region.numPoints;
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
