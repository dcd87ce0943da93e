/* Domains of material points. */
#include "api/coordinates.h"
#include "form/locate.h"
#include "plex/cells.h"

static PetscErrorCode SetCells(Region *region, PetscInt count, const PetscInt cells[], DMPolytopeType shape)
{
  Rule rule;

  PetscFunctionBegin;
  region->shape = shape;
  PetscCall(RuleCreateAnywhere(region->dim, &rule));
  PetscCall(RegionSetCells(region, count, cells, rule));
  PetscCall(Release(&rule));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckShape(DMPolytopeType shape)
{
  PetscFunctionBegin;
  PetscCheck(shape == DM_POLYTOPE_SEGMENT || shape == DM_POLYTOPE_TRIANGLE || shape == DM_POLYTOPE_QUADRILATERAL ||
                 shape == DM_POLYTOPE_TETRAHEDRON || shape == DM_POLYTOPE_HEXAHEDRON || shape == DM_POLYTOPE_TRI_PRISM,
             PETSC_COMM_SELF, PETSC_ERR_SUP,
             "Points can lie in segments, triangles, quadrilaterals, tetrahedra, hexahedra and prisms, and not in a %s",
             (unsigned)shape < DM_NUM_POLYTOPES ? DMPolytopeTypes[shape] : "cell of no known type");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenDomainCreateAtPoints - Creates a domain for material points in cells that belong to no `DM`

  Collective

  Input Parameters:
+ comm     - the communicator
. numCells - the number of cells on this rank
- shape    - their type, whose reference cell is PETSc's

  Output Parameter:
. domain - the domain, with no points yet

.seealso: `CeedGenDomainSetPoints()`, `CeedGenDomainSetCoordinates()`, `CeedGenDomainCreatePlexAtPoints()`
@*/
PetscErrorCode CeedGenDomainCreateAtPoints(MPI_Comm comm, PetscInt numCells, DMPolytopeType shape,
                                           CeedGenDomain *domain)
{
  PetscFunctionBegin;
  PetscCall(CheckShape(shape));
  CallOnAllRanks(comm, CheckRange("The number of cells", numCells, 0, INT_MAX - 2));
  PetscCall(DomainCreateEmpty(comm, NULL, (int)DMPolytopeTypeGetDim(shape), domain));
  PetscCall(SetCells(&(*domain)->region, numCells, NULL, shape));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetMeshCells(Region *region, PetscInt count, const PetscInt cells[])
{
  DMPolytopeType shape = DM_POLYTOPE_UNKNOWN;

  PetscFunctionBegin;
  if (count) PetscCall(DMPlexGetCellType(region->dm, cells[0], &shape));
  if (count) PetscCall(CheckShape(shape));
  PetscCall(CheckOneShape(region->dm, count, cells, shape));
  PetscCall(SetCells(region, count, cells, shape));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenDomainCreatePlexAtPoints - Creates a domain for material points in the cells of a `DMPLEX`

  Collective

  Input Parameter:
. dm - the mesh, whose cells have one shape

  Output Parameter:
. domain - the domain, of all cells on this rank, with no points yet

.seealso: `CeedGenDomainSetPoints()`, `CeedGenDomainCreateSwarm()`, `CeedGenRestrictionCreatePlex()`
@*/
PetscErrorCode CeedGenDomainCreatePlexAtPoints(DM dm, CeedGenDomain *domain)
{
  PetscErrorCode status;
  PetscInt       dim, depth, count, *cells;

  PetscFunctionBegin;
  PetscCall(CheckPlex(dm));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DomainCreateEmpty(CommOf(dm), dm, (int)dim, domain));
  PetscCall(DMPlexGetDepth(dm, &depth));
  PetscCall(PlexListPoints(dm, depth, NULL, 0, &count, &cells));
  status = TryOnAllRanks(CommOf(dm), SetMeshCells(&(*domain)->region, count, cells));
  PetscCall(PetscFree(cells));
  if (status) PetscCall(CeedGenDomainDestroy(domain));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefusePoint(const Region *region, PetscInt number, PetscInt cell, int width, const PetscReal x[])
{
  PetscBool finite = PETSC_TRUE;
  PetscInt  first  = 0;
  char      text[128];

  PetscFunctionBegin;
  if (region->dm && region->numCells) PetscCall(DMPlexGetHeightStratum(region->dm, 0, &first, NULL));
  PetscCall(PetscSNPrintf(text, sizeof text, "Point %" PetscInt_FMT ", at", number));
  for (int e = 0; e < width; e++) {
    (void)snprintf(text + strlen(text), sizeof text - strlen(text), "%s%.10g%s", e ? ", " : " (", x[e],
                   e + 1 < width ? "" : "),");
    finite = finite && isfinite(x[e]);
  }
  PetscCheck(finite, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "%s has a coordinate that is NaN or infinite", text);
  PetscCheck(cell >= first && cell - first < region->numCells, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "%s is in cell %" PetscInt_FMT ", and this rank has %" PetscInt_FMT " cells; locate the points, as "
             "DMSwarmMigrate() does",
             text, cell, region->numCells);
  SETERRQ(PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
          "%s is outside its cell %" PetscInt_FMT "; locate the points after moving them, as DMSwarmMigrate() does",
          text, cell);
}

static PetscErrorCode PlacePoints(const Region *region, PetscInt count, const PetscInt cells[], PetscBool reference,
                                  const PetscReal x[], Cloud *cloud)
{
  const int width = reference ? region->dim : region->embed;
  PetscInt  stray = count ? 0 : -1;

  PetscFunctionBegin;
  PetscCall(CheckRange("The number of points", count, 0, INT_MAX - 64));
  CheckGiven(!count || (cells && x), "The array of cells or of coordinates");
  if (region->numGroups) PetscCall(RegionLocatePoints(region, count, cells, reference, x, &stray, cloud));
  if (stray >= 0) PetscCall(RefusePoint(region, stray, cells[stray], width, x + (size_t)stray * width));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenDomainSetPoints - Replaces the material points of a domain

  Collective

  Input Parameters:
+ domain      - a domain for material points
. count       - the number of points on this rank, in any order
. cells       - the cell of each, as the mesh numbers them on this rank
. reference   - whether the coordinates are on the reference cell, and not in space
- coordinates - [point][dimension]

  Notes:
  Vecs of data at the points are [point][value], in this order. Operators follow at once, and their Mats in
  `CeedGenOperatorUpdateMat()`. Nothing is recompiled.

  A point outside its cell, a cell that does not exist and a coordinate that is not finite are errors, which leave the
  domain as it was. If the `DM` has periods (see `DMGetPeriodicity()`), any image of a point will do; in any other
  periodic mesh, give the image that lies in the cell. If the mesh moves later, the points move with it.

.seealso: `CeedGenDomainCreateAtPoints()`, `CeedGenDomainCreatePlexAtPoints()`, `CeedGenDomainUpdateSwarm()`
@*/
PetscErrorCode CeedGenDomainSetPoints(CeedGenDomain domain, PetscInt count, const PetscInt cells[], PetscBool reference,
                                      const PetscReal coordinates[])
{
  Cloud          cloud = NULL;
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(CheckObject(domain, CLASS_DOMAIN));
  PetscCheck(domain->region.atPoints, CommOf(domain), PETSC_ERR_ARG_WRONG,
             "This domain has a quadrature; use CeedGenDomainCreateAtPoints() or CeedGenDomainCreatePlexAtPoints()");
  PetscCheck(reference || domain->region.embed, CommOf(domain), PETSC_ERR_ARG_WRONGSTATE,
             "The points are in space, and the domain has no coordinates; call CeedGenDomainSetCoordinates()");
  if (!reference) PetscCall(DomainsUpdateGeometry(1, &domain, PETSC_TRUE));
  status = TryOnAllRanks(CommOf(domain), PlacePoints(&domain->region, count, cells, reference, coordinates, &cloud));
  PetscCall(Release(status ? &cloud : &domain->region.groups->cloud));
  PetscCall(status);
  domain->region.groups->cloud = cloud;
  domain->region.numPoints = domain->region.numSlots = count;
  PetscCall(PetscObjectStateIncrease((PetscObject)domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}
