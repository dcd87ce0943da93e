#include "api/coordinates.h"
#include "api/basis.h"
#include "api/restriction.h"
#include "form/validity.h"
#include "form/vecstate.h"

static PetscErrorCode CheckCoordinates(CeedGenDomain domain, DofMap map, Shapes shapes, Vec coordinates)
{
  PetscBool local;

  PetscFunctionBegin;
  PetscCheck(!domain->region.dm && !map->dm, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "A domain on a DM has the DM's coordinates, and any other takes a restriction from offsets or strides");
  PetscCheck(shapes->dim == domain->region.dim && shapes->width == 1 && !map->transforms, PETSC_COMM_SELF,
             PETSC_ERR_ARG_INCOMP, "The coordinates need a scalar basis of dimension %d, and no transforms",
             domain->region.dim);
  PetscCall(CheckRange("The number of the coordinates' components", map->components, domain->region.dim, 3));
  PetscCheck(!domain->region.embed || domain->region.embed == map->components, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "The coordinates have %d components, and had %d; create another domain for them", map->components,
             domain->region.embed);
  PetscCall(CheckFit("coordinates", domain, map, shapes));
  CheckGiven(coordinates, "The Vec of coordinates");
  PetscCall(DofMapIsLocal(map, coordinates, "coordinates", &local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenDomainSetCoordinates - Gives a domain that has no `DM` its geometry

  Collective

  Input Parameters:
+ domain      - the domain
. restriction - that of the coordinates, with as many components as space has dimensions
. basis       - their basis
- coordinates - the coordinates; the geometry follows them whenever they change

  Note:
  Only physical functions and the modes from `CEEDGEN_EVAL_VOLUME` on need this. If the basis has nodes and no cell is
  curved, the kernels keep one polynomial for each cell. Otherwise they interpolate the coordinates. A cell may be
  mirrored. One that is flat or tangled is an error when an operator first needs the geometry.

.seealso: `CeedGenDomainCreate()`, `CeedGenFunctionSetPhysical()`
@*/
PetscErrorCode CeedGenDomainSetCoordinates(CeedGenDomain domain, CeedGenRestriction restriction, CeedGenBasis basis,
                                           Vec coordinates)
{
  PetscFunctionBegin;
  PetscCall(CheckObject(domain, CLASS_DOMAIN));
  PetscCall(CheckObject(restriction, CLASS_RESTRICTION));
  PetscCall(CheckObject(basis, CLASS_BASIS));
  CallOnAllRanks(CommOf(domain), CheckCoordinates(domain, restriction->map, basis->shapes, coordinates));
  PetscCall(PetscObjectReference((PetscObject)coordinates));
  PetscCall(VecDestroy(&domain->coordinates.vec));
  PetscCall(Release(&domain->coordinates.map));
  PetscCall(Release(&domain->coordinates.shapes));
  domain->signature      = 0;
  domain->coordinates    = (CoordinateField){Retain(restriction->map), Retain(basis->shapes), coordinates};
  domain->region.embed   = restriction->map->components;
  restriction->map->used = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Kernels take |det J|, so a tangled cell would count a part of space twice. */
static PetscErrorCode CreateGeometry(Region *region, const CoordinateField *field)
{
  static const char *const texts[] = {[CELL_TANGLED] = "is tangled: the determinant of its Jacobian changes sign",
                                      [CELL_FLAT]    = "is flat at a point, or has coordinates that are not finite"};
  CellFault                fault;
  PetscInt                 cell;

  PetscFunctionBegin;
  PetscCall(RegionUpdateGeometry(region, field));
  FOR_GROUPS (group, region) {
    PetscCheck(group->geometry, PETSC_COMM_SELF, PETSC_ERR_SUP,
               "The DM's coordinates are not a Lagrange field on the domain's cells; see DMSetCoordinateDisc(). "
               "A periodic box that is one cell across needs -dm_plex_shape zbox");
    PetscCall(FindFaultyCell(group->geometry, CELL_TANGLED, &fault, &cell));
    PetscCheck(!fault, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
               "Cell %" PetscInt_FMT " %s. Check its coordinates and the order of its nodes", cell, texts[fault]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. `seen` has the Vecs that have just been read for another domain. */
static PetscErrorCode Sign(CeedGenDomain domain, PetscBool always, Map *seen, Signature *signature)
{
  DM  dm      = domain->region.dm;
  Vec vecs[2] = {domain->coordinates.vec, NULL};
  int unused;

  PetscFunctionBegin;
  if (dm) PetscCall(DMGetCoordinatesLocal(dm, &vecs[0]));
  if (dm) PetscCall(DMGetCellCoordinatesLocal(dm, &vecs[1]));
  for (int k = 0; k < 2; k++) {
    if (!vecs[k] || MapGet(*seen, KEY((uintptr_t)vecs[k])) >= 0) continue;
    PetscCall(MapAdd(seen, KEY((uintptr_t)vecs[k]), 0, &unused));
    PetscCall(VecUpdateState(domain->region.backend, vecs[k], always));
  }
  *signature = 0;
  if (dm) PetscCall(SignCoordinates(dm, signature));
  else SignState(signature, vecs[0]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Update(CeedGenDomain domain, Map *seen)
{
  CoordinateField field = domain->coordinates;
  Vec             local = NULL;
  PetscBool       same, direct = PETSC_TRUE;
  Signature       now;
  PetscErrorCode  status;

  PetscFunctionBegin;
  PetscCall(Sign(domain, PETSC_TRUE, seen, &now));
  same = now == domain->signature;
  PetscCall(OnAllRanks(CommOf(domain), &same));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  domain->signature = 0;
  PetscCall(PetscObjectStateIncrease((PetscObject)domain));
  if (field.map) PetscCall(DofMapIsLocal(field.map, field.vec, "coordinates", &direct));
  if (!direct) PetscCall(DofMapToLocal(field.map, domain->region.backend, field.vec, &local));
  if (!direct) field.vec = local;
  status = TryOnAllRanks(CommOf(domain), CreateGeometry(&domain->region, field.map ? &field : NULL));
  PetscCall(VecDestroy(&local));
  PetscCall(status);
  PetscCall(Sign(domain, PETSC_TRUE, seen, &domain->signature));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One message serves all the domains, as long as none has changed. */
PetscErrorCode DomainsUpdateGeometry(int count, const CeedGenDomain domains[], PetscBool always)
{
  PetscErrorCode status = PETSC_SUCCESS;
  PetscBool      same   = PETSC_TRUE;
  Map            seen   = NULL;
  Signature      now    = 0;

  PetscFunctionBegin;
  for (int k = 0; k < count && !status; k++) {
    status = Sign(domains[k], always, &seen, &now);
    same   = same && now == domains[k]->signature;
  }
  if (count && !status) status = OnAllRanks(CommOf(domains[0]), &same);
  for (int k = 0; k < count && !status && !same; k++) status = Update(domains[k], &seen);
  PetscCall(MapDestroy(&seen));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
