/* Domains of material points. */
#include "api/api.h"
#include "plex/plex.h"

static PetscErrorCode AddPart(CeedGenDomain domain, PetscInt numCells, DMPolytopeType shape)
{
  Rule rule;

  PetscFunctionBegin;
  domain->atPoints = PETSC_TRUE;
  domain->shape    = shape;
  PetscCall(RuleCreateAnywhere(domain->dim, &rule));
  PetscCall(DomainAddPart(domain, rule, numCells, 1, NULL));
  PetscCall(Release(&rule));
  domain->numPoints = domain->numSlots = 0;
  if (numCells) PetscCall(CloudCreate(domain->parts->domain, 0, NULL, NULL, &domain->parts->cloud));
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
  PetscCall(DomainStart(comm, NULL, (int)DMPolytopeTypeGetDim(shape), domain));
  PetscCall(PetscMalloc1(numCells, &(*domain)->cells));
  for (PetscInt c = 0; c < numCells; c++) (*domain)->cells[c] = c;
  PetscCall(AddPart(*domain, numCells, shape));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddMeshCells(CeedGenDomain domain)
{
  DMPolytopeType shape = DM_POLYTOPE_UNKNOWN;
  PetscInt       depth, count;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepth(domain->dm, &depth));
  PetscCall(PlexListPoints(domain->dm, depth, NULL, 0, &count, &domain->cells));
  if (count) PetscCall(DMPlexGetCellType(domain->dm, domain->cells[0], &shape));
  if (count) PetscCall(CheckShape(shape));
  PetscCall(CheckOneShape(domain->dm, count, domain->cells, shape));
  PetscCall(PlexOrderCells(domain->dm, count, domain->cells));
  PetscCall(AddPart(domain, count, shape));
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
  PetscInt       dim;

  PetscFunctionBegin;
  PetscCall(CheckPlex(dm));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DomainStart(CommOf(dm), dm, (int)dim, domain));
  status = TryOnAllRanks(CommOf(dm), AddMeshCells(*domain));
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
} Given;

static PetscErrorCode Describe(CeedGenDomain domain, const Given *given, size_t p, char text[128])
{
  const int width = given->reference ? domain->dim : domain->embed;

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(text, 128, "Point %zu, at", p));
  for (int e = 0; e < width; e++)
    (void)snprintf(text + strlen(text), 128 - strlen(text), "%s%.10g%s", e ? ", " : " (", given->x[p * width + e],
                   e + 1 < width ? "" : "),");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindCells(CeedGenDomain domain, Given *given)
{
  const size_t width = (size_t)(given->reference ? domain->dim : domain->embed);
  char         text[128];
  PetscInt     first = 0;

  PetscFunctionBegin;
  if (domain->dm && domain->numCells) PetscCall(DMPlexGetHeightStratum(domain->dm, 0, &first, NULL));
  for (int c = 0; c < domain->numCells; c++) given->places[domain->cells[c] - first] = c;
  for (size_t p = 0; p < (size_t)given->count; p++) {
    const PetscBool known  = given->cells[p] >= first && given->cells[p] - first < domain->numCells;
    PetscBool       finite = PETSC_TRUE;

    for (size_t e = 0; e < width; e++) finite = finite && isfinite(given->x[p * width + e]);
    if (!known || !finite) PetscCall(Describe(domain, given, p, text));
    PetscCheck(finite, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "%s has a coordinate that is NaN or infinite", text);
    PetscCheck(known, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
               "%s is in cell %" PetscInt_FMT ", and this rank has %" PetscInt_FMT " cells; locate the points, as "
               "DMSwarmMigrate() does",
               text, given->cells[p], domain->numCells);
    given->positions[p] = given->places[given->cells[p] - first];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PlacePoints(CeedGenDomain domain, Given *given, Cloud *cloud)
{
  const double *xi;
  char          text[128];

  PetscFunctionBegin;
  PetscCall(CheckRange("The number of points", given->count, 0, INT_MAX - 64));
  CheckGiven(!given->count || (given->cells && given->x), "The array of cells or of coordinates");
  PetscCall(PetscMalloc3(domain->numCells, &given->places, given->count, &given->positions,
                         given->reference ? 0 : (size_t)given->count * domain->dim, &given->xi));
  PetscCall(FindCells(domain, given));
  if (!domain->numParts) PetscFunctionReturn(PETSC_SUCCESS);
  if (!given->reference) PetscCall(LocatePoints(domain, given->count, given->positions, given->x, given->xi));
  xi = given->reference ? given->x : given->xi;
  for (size_t p = 0; p < (size_t)given->count; p++) {
    if (IsInsideCell(domain, xi + p * domain->dim)) continue;
    PetscCall(Describe(domain, given, p, text));
    SETERRQ(PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
            "%s is outside its cell %" PetscInt_FMT "; locate the points after moving them, as DMSwarmMigrate() does",
            text, given->cells[p]);
  }
  PetscCall(CloudCreate(domain->parts->domain, given->count, given->positions, xi, cloud));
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
  Given          given = {count, cells, coordinates, reference};
  Cloud          cloud = NULL;
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(CheckObject(domain, CLASS_DOMAIN));
  PetscCheck(domain->atPoints, CommOf(domain), PETSC_ERR_ARG_WRONG,
             "This domain has a quadrature; use CeedGenDomainCreateAtPoints() or CeedGenDomainCreatePlexAtPoints()");
  PetscCheck(reference || domain->embed, CommOf(domain), PETSC_ERR_ARG_WRONGSTATE,
             "The points are in space, and the domain has no coordinates; call CeedGenDomainSetCoordinates()");
  if (!reference) PetscCall(DomainUpdateGeometry(domain));
  status = TryOnAllRanks(CommOf(domain), PlacePoints(domain, &given, &cloud));
  PetscCall(PetscFree3(given.places, given.positions, given.xi));
  PetscCall(Release(status ? &cloud : &domain->parts->cloud));
  PetscCall(status);
  domain->parts->cloud = cloud;
  domain->numPoints = domain->numSlots = count;
  PetscCall(PetscObjectStateIncrease((PetscObject)domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}
