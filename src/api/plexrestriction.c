/* The restriction of a field of a DMPlex. */
#include "api/basis.h"
#include "api/domain.h"
#include "api/restriction.h"
#include "plex/cells.h"
#include "plex/closure.h"

static PetscErrorCode CheckMesh(CeedGenDomain domain, DM dm, PetscInt field, PetscObject *fe)
{
  PetscInt       numFields, own, given, dim;
  PetscBool      flag;
  IS             anchors;
  DMPolytopeType shape;

  PetscFunctionBegin;
  CheckGiven(dm, "The DM");
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &flag));
  PetscCheck(flag && domain->region.dm, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The DM is no DMPlex, or the domain was not made from one; use CeedGenRestrictionCreate()");
  PetscCall(DMPlexGetChart(domain->region.dm, NULL, &own));
  PetscCall(DMPlexGetChart(dm, NULL, &given));
  PetscCheck(own == given, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "The DM has %" PetscInt_FMT " mesh points and the domain's has %" PetscInt_FMT
             "; use the domain's mesh or a DMClone() of it",
             given, own);
  PetscCall(CheckSameRanks(CommOf(domain), CommOf(dm), "The DM"));
  PetscCall(DMGetNumFields(dm, &numFields));
  PetscCheck(field >= 0 && field < numFields, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "There is no field %" PetscInt_FMT ": the DM has %" PetscInt_FMT, field, numFields);
  PetscCall(DMGetField(dm, field, NULL, fe));
  PetscCall(CheckElement(*fe));
  PetscCall(PetscFEGetSpatialDimension((PetscFE)*fe, &dim));
  PetscCheck(dim == domain->region.dim, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "Field %" PetscInt_FMT " has dimension %" PetscInt_FMT ", and the cells have %d", field, dim,
             domain->region.dim);
  PetscCall(GetReferenceShape((PetscFE)*fe, &shape));
  PetscCall(CheckOneShape(dm, domain->region.numCells, domain->region.cells, shape));
  PetscCall(DMPlexGetAnchors(dm, NULL, &anchors));
  PetscCall(DMHasBasisTransform(dm, &flag));
  PetscCheck(!anchors && !flag, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The DM has hanging nodes or a rotated basis, which a restriction cannot express; state the form in its "
             "PetscDS instead");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadField(const Region *region, DM dm, PetscInt field, PetscFE fe, DofMap *map)
{
  PetscBool fits;

  PetscFunctionBegin;
  PetscCall(DofMapCreatePlex(dm, field, 1, &fe, region->numCells, region->cells, map, &fits));
  PetscCheck(fits, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "Field %" PetscInt_FMT " does not have its element's %d unknowns on every cell of the domain; give the "
             "domain the field's label",
             field, (*map)->numNodes * (*map)->components);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenRestrictionCreatePlex - Creates the restriction of a field of a `DMPLEX` to the cells of a domain

  Collective

  Input Parameters:
+ domain - a domain on this mesh. On facets, the restriction is to the cell beside each.
. dm     - the domain's mesh or a clone of it, with its fields and boundary conditions
- field  - the number of a field that is a `PetscFE`

  Output Parameter:
. restriction - the restriction, with the signs of the cells' orientations. It also serves other domains of these cells.

  Note:
  It brings the field's basis, so `CeedGenOperatorSetField()` needs none. It takes the `DM`'s global Vecs, in which
  constrained entries count as zero, and its local ones, in which they have their values.

.seealso: `CeedGenDomainCreatePlex()`, `CeedGenRestrictionCreate()`
@*/
PetscErrorCode CeedGenRestrictionCreatePlex(CeedGenDomain domain, DM dm, PetscInt field,
                                            CeedGenRestriction *restriction)
{
  PetscErrorCode status;
  PetscObject    fe  = NULL;
  DofMap         map = NULL;
  PetscInt       size;

  PetscFunctionBegin;
  PetscCall(CheckObject(domain, CLASS_DOMAIN));
  CheckGiven(restriction, "The address for the restriction");
  CallOnAllRanks(CommOf(domain), CheckMesh(domain, dm, field, &fe));
  PetscCall(PlexGetVecSize(dm, PETSC_TRUE, &size));
  status = TryOnAllRanks(CommOf(dm), ReadField(&domain->region, dm, field, (PetscFE)fe, &map));
  if (status) PetscCall(Release(&map));
  PetscCall(status);
  PetscCall(DofMapSetLayout(map, CommOf(dm), size));
  PetscCall(CheckSections(map));
  PetscCall(RestrictionWrap(map, restriction));
  PetscFunctionReturn(PETSC_SUCCESS);
}
