#include "api/pointdata.h"
#include "api/swarm.h"

/* What such a Vec and its duplicates carry, since a plain one can have the same length. */
typedef struct {
  Shared shared;
  int    lanes, points;
} * PointLayout;

static const char layoutName[] = "CeedGenPointLayout";

static PetscErrorCode CheckLength(CeedGenDomain domain, PetscInt size)
{
  PetscFunctionBegin;
  PetscCall(CheckRange("The number of values at a point", size, 1, INT_MAX));
  PetscCheck(domain->region.numSlots * size <= PETSC_INT_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "%" PetscInt_FMT " values at each point make %" PetscInt64_FMT
             " on this rank, and a Vec can have %" PetscInt64_FMT "; use several fields, or --with-64-bit-indices",
             size, domain->region.numSlots * size, (PetscInt64)PETSC_INT_MAX);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenDomainCreateVec - Creates a Vec for values at the points of a domain, in the layout that is fastest

  Collective

  Input Parameters:
+ domain - the domain
- size   - the number of values at a point

  Output Parameter:
. vec - a parallel Vec of zeros, which is on the GPU if the kernels run there and PETSc has CUDA

  Note:
  It serves fields of mode `CEEDGEN_EVAL_NONE`, with no restriction, in any operator on this domain. Its order is
  private and it may have padding, which operators set to zero: so `VecSum()` of an output sums over the points.

  At material points it is simply [point][value], and any Vec of that size will do.

.seealso: `CeedGenDomainPackVec()`, `CeedGenDomainUnpackVec()`, `CeedGenOperatorSetField()`
@*/
PetscErrorCode CeedGenDomainCreateVec(CeedGenDomain domain, PetscInt size, Vec *vec)
{
  PointLayout layout;

  PetscFunctionBegin;
  PetscCall(CheckObject(domain, CLASS_DOMAIN));
  CheckGiven(vec, "The address for the Vec");
  domain->settled = PETSC_TRUE;
  PetscCall(DomainFollowSwarm(domain));
  CallOnAllRanks(CommOf(domain), CheckLength(domain, size));
  PetscCall(VecCreate(CommOf(domain), vec));
  PetscCall(VecSetSizes(*vec, (PetscInt)(domain->region.numSlots * size), PETSC_DECIDE));
  PetscCall(VecSetType(*vec, VecTypeFor(domain->region.backend->usesDeviceVecs)));
  PetscCall(SharedNewOn(*vec, layoutName, NULL, &layout));
  layout->lanes  = domain->region.numGroups ? domain->region.groups->domain->lanes : 0;
  layout->points = domain->region.pointsInCell;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DomainCheckVec(CeedGenDomain domain, PetscInt size, Vec vec, const char name[])
{
  PetscInt    length;
  PointLayout layout;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(vec, &length));
  PetscCheck(length == domain->region.numSlots * size, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The Vec of \"%s\" has %" PetscInt_FMT " entries on this rank, and %" PetscInt_FMT
             " values at each point need %" PetscInt64_FMT
             "; make it with CeedGenDomainCreateVec(), or give the field a restriction",
             name, length, size, domain->region.numSlots * size);
  PetscCall(SharedQuery((PetscObject)vec, layoutName, &layout));
  PetscCheck(!length || domain->region.atPoints ||
                 (layout && layout->lanes == domain->region.groups->domain->lanes &&
                  layout->points == domain->region.pointsInCell),
             PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The Vec of \"%s\" is not from CeedGenDomainCreateVec() on this domain; see CeedGenDomainPackVec(), or "
             "give the field a restriction",
             name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckPair(CeedGenDomain domain, PetscInt size, Vec plain, Vec packed)
{
  PetscInt length;

  PetscFunctionBegin;
  PetscCall(CheckObject(domain, CLASS_DOMAIN));
  CheckGiven(plain && packed, "A Vec");
  PetscCheck(plain != packed, PETSC_COMM_SELF, PETSC_ERR_ARG_IDN, "The plain and the packed Vec must differ");
  PetscCall(DomainCheckVec(domain, size, packed, "packed"));
  PetscCall(VecGetLocalSize(plain, &length));
  PetscCheck(length == domain->region.numPoints * size, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The plain Vec has %" PetscInt_FMT " entries on this rank, and %" PetscInt64_FMT
             " points need %" PetscInt64_FMT,
             length, domain->region.numPoints, domain->region.numPoints * size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Convert(CeedGenDomain domain, PetscInt size, PetscBool pack, Vec from, Vec to)
{
  const size_t  points = (size_t)domain->region.pointsInCell;
  const double *in;
  double       *out;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(from, &in));
  PetscCall(VecGetArray(to, &out));
  if (domain->region.atPoints) PetscCall(PetscArraycpy(out, in, domain->region.numPoints * size));
  FOR_GROUPS (group, &domain->region)
    for (size_t cell = 0; cell < (size_t)group->domain->numCells; cell++)
      for (size_t k = 0; k < points * size; k++) {
        const size_t value = k / points, q = k % points, packed = CellGroupSlot(group, size, cell, value, q);
        const size_t plain = ((group->firstCell + cell) * points + group->domain->rule->origin[q]) * size + value;

        out[pack ? packed : plain] = in[pack ? plain : packed];
      }
  PetscCall(VecRestoreArrayRead(from, &in));
  PetscCall(VecRestoreArray(to, &out));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenDomainPackVec - Copies values at the points into a Vec of `CeedGenDomainCreateVec()`, on the host

  Logically Collective

  Input Parameters:
+ domain - the domain
. size   - the number of values at a point
- plain  - [cell][point][size], in the order of `CeedGenDomainGetCells()` and of the quadrature

  Output Parameter:
. packed - the Vec for the kernels

.seealso: `CeedGenDomainUnpackVec()`
@*/
PetscErrorCode CeedGenDomainPackVec(CeedGenDomain domain, PetscInt size, Vec plain, Vec packed)
{
  PetscFunctionBegin;
  PetscCall(CheckPair(domain, size, plain, packed));
  PetscCall(Convert(domain, size, PETSC_TRUE, plain, packed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenDomainUnpackVec - Copies values at the points out of a Vec of `CeedGenDomainCreateVec()`, on the host

  Logically Collective

  Input Parameters:
+ domain - the domain
. size   - the number of values at a point
- packed - the Vec for the kernels

  Output Parameter:
. plain - [cell][point][size], in the order of `CeedGenDomainGetCells()` and of the quadrature

.seealso: `CeedGenDomainPackVec()`
@*/
PetscErrorCode CeedGenDomainUnpackVec(CeedGenDomain domain, PetscInt size, Vec packed, Vec plain)
{
  PetscFunctionBegin;
  PetscCall(CheckPair(domain, size, plain, packed));
  PetscCall(Convert(domain, size, PETSC_FALSE, packed, plain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DomainCreateDofMap(CeedGenDomain domain, int size, DofMap *map)
{
  const size_t points = (size_t)domain->region.pointsInCell;

  PetscFunctionBegin;
  PetscCheck(!domain->region.atPoints, CommOf(domain), PETSC_ERR_SUP,
             "In a Mat, data at material points must be passive; CeedGenOperatorApply() takes active ones");
  CallOnAllRanks(CommOf(domain), CheckRange("In a Mat, the number of values at the points",
                                            domain->region.numSlots * size, 0, INT_MAX - 1));
  PetscCall(DofMapCreate(domain->region.numCells, (int)points, size, (PetscInt)(domain->region.numSlots * size), map));
  PetscCall(DofMapSetLayout(*map, CommOf(domain), (*map)->numLocal));
  FOR_GROUPS (group, &domain->region)
    for (size_t cell = 0; cell < (size_t)group->domain->numCells; cell++)
      for (size_t k = 0; k < points * size; k++)
        (*map)->indices[((group->firstCell + cell) * size + k / points) * points +
                        group->domain->rule->origin[k % points]] =
            (int)CellGroupSlot(group, size, cell, k / points, k % points);
  PetscFunctionReturn(PETSC_SUCCESS);
}
