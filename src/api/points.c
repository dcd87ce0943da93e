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

/* The points as they were given, and room for what is found. */
typedef struct {
  PetscInt         count;
  const PetscInt  *cells;
  const PetscReal *x;
  PetscBool        reference;
  int             *places, *positions; /* in the domain: of each cell of the mesh, and of each point's cell */
  double          *xi;
} GivenPoints;

static PetscErrorCode Describe(const Region *region, const GivenPoints *given, size_t p, char text[128])
{
  const int width = given->reference ? region->dim : region->embed;

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(text, 128, "Point %zu, at", p));
  for (int e = 0; e < width; e++)
    (void)snprintf(text + strlen(text), 128 - strlen(text), "%s%.10g%s", e ? ", " : " (", given->x[p * width + e],
                   e + 1 < width ? "" : "),");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindCells(const Region *region, GivenPoints *given)
{
  const size_t width = (size_t)(given->reference ? region->dim : region->embed);
  char         text[128];
  PetscInt     first = 0;

  PetscFunctionBegin;
  if (region->dm && region->numCells) PetscCall(DMPlexGetHeightStratum(region->dm, 0, &first, NULL));
  for (int c = 0; c < region->numCells; c++) given->places[region->cells[c] - first] = c;
  for (size_t p = 0; p < (size_t)given->count; p++) {
    const PetscBool known  = given->cells[p] >= first && given->cells[p] - first < region->numCells;
    PetscBool       finite = PETSC_TRUE;

    for (size_t e = 0; e < width; e++) finite = finite && isfinite(given->x[p * width + e]);
    if (!known || !finite) PetscCall(Describe(region, given, p, text));
    PetscCheck(finite, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "%s has a coordinate that is NaN or infinite", text);
    PetscCheck(known, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
               "%s is in cell %" PetscInt_FMT ", and this rank has %" PetscInt_FMT " cells; locate the points, as "
               "DMSwarmMigrate() does",
               text, given->cells[p], region->numCells);
    given->positions[p] = given->places[given->cells[p] - first];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PlacePoints(const Region *region, GivenPoints *given, Cloud *cloud)
{
  const double *xi;
  char          text[128];

  PetscFunctionBegin;
  PetscCall(CheckRange("The number of points", given->count, 0, INT_MAX - 64));
  CheckGiven(!given->count || (given->cells && given->x), "The array of cells or of coordinates");
  PetscCall(PetscMalloc3(region->numCells, &given->places, given->count, &given->positions,
                         given->reference ? 0 : (size_t)given->count * region->dim, &given->xi));
  PetscCall(FindCells(region, given));
  if (!region->numGroups) PetscFunctionReturn(PETSC_SUCCESS);
  if (!given->reference) PetscCall(RegionLocatePoints(region, given->count, given->positions, given->x, given->xi));
  xi = given->reference ? given->x : given->xi;
  for (size_t p = 0; p < (size_t)given->count; p++) {
    if (IsInsideCell(region, xi + p * region->dim)) continue;
    PetscCall(Describe(region, given, p, text));
    SETERRQ(PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
            "%s is outside its cell %" PetscInt_FMT "; locate the points after moving them, as DMSwarmMigrate() does",
            text, given->cells[p]);
  }
  PetscCall(CloudCreate(region->groups->domain, given->count, given->positions, xi, cloud));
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
  GivenPoints    given = {count, cells, coordinates, reference};
  Cloud          cloud = NULL;
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(CheckObject(domain, CLASS_DOMAIN));
  PetscCheck(domain->region.atPoints, CommOf(domain), PETSC_ERR_ARG_WRONG,
             "This domain has a quadrature; use CeedGenDomainCreateAtPoints() or CeedGenDomainCreatePlexAtPoints()");
  PetscCheck(reference || domain->region.embed, CommOf(domain), PETSC_ERR_ARG_WRONGSTATE,
             "The points are in space, and the domain has no coordinates; call CeedGenDomainSetCoordinates()");
  if (!reference) PetscCall(DomainsUpdateGeometry(1, &domain, PETSC_TRUE));
  status = TryOnAllRanks(CommOf(domain), PlacePoints(&domain->region, &given, &cloud));
  PetscCall(PetscFree3(given.places, given.positions, given.xi));
  PetscCall(Release(status ? &cloud : &domain->region.groups->cloud));
  PetscCall(status);
  domain->region.groups->cloud = cloud;
  domain->region.numPoints = domain->region.numSlots = count;
  PetscCall(PetscObjectStateIncrease((PetscObject)domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}
