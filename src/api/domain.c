#include "api/domain.h"
#include "mat/choice.h"
#include "plex/cells.h"

/*@
  CeedGenQuadratureCreateTensor - Creates the tensor power of a rule on [-1, 1]

  Not Collective

  Input Parameters:
+ dim      - 1, 2 or 3
. points1D - the number of points in one direction
. points   - their coordinates, as from `PetscDTGaussLobattoLegendreQuadrature()`, or `NULL` for Gauss's rule
- weights  - their weights, or `NULL` with it

  Output Parameter:
. quadrature - the rule, whose points are numbered with x fastest

  Note:
  A domain recognises any tensor power, in any order; this is only a short way to make one.

.seealso: `CeedGenDomainCreate()`, `CeedGenDomainCreatePlex()`
@*/
PetscErrorCode CeedGenQuadratureCreateTensor(PetscInt dim, PetscInt points1D, const PetscReal points[],
                                             const PetscReal weights[], PetscQuadrature *quadrature)
{
  static const DMPolytopeType cells[] = {DM_POLYTOPE_SEGMENT, DM_POLYTOPE_QUADRILATERAL, DM_POLYTOPE_HEXAHEDRON};
  PetscReal                   gauss[2][MAX_NODES_1D], *x, *w;
  PetscInt                    count;

  PetscFunctionBegin;
  PetscCall(CheckRange("The dimension", dim, 1, 3));
  PetscCall(CheckRange("The number of points in one direction", points1D, 1, MAX_NODES_1D));
  CheckGiven(!points == !weights, "One of the points and the weights");
  CheckGiven(quadrature, "The address for the quadrature");
  if (!points) {
    PetscCall(PetscDTGaussQuadrature(points1D, -1, 1, gauss[0], gauss[1]));
    points = gauss[0], weights = gauss[1];
  }
  count = PetscPowInt(points1D, dim);
  PetscCall(PetscMalloc1(count * dim, &x));
  PetscCall(PetscMalloc1(count, &w));
  for (PetscInt q = 0; q < count; q++) {
    w[q] = 1;
    for (PetscInt d = 0, rest = q; d < dim; d++, rest /= points1D)
      x[q * dim + d] = points[rest % points1D], w[q] *= weights[rest % points1D];
  }
  PetscCall(PetscQuadratureCreate(PETSC_COMM_SELF, quadrature));
  PetscCall(PetscQuadratureSetCellType(*quadrature, cells[dim - 1]));
  PetscCall(PetscQuadratureSetData(*quadrature, dim, 1, count, x, w));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckQuadrature(PetscQuadrature quadrature, PetscInt *dim)
{
  const PetscReal *weights;
  PetscInt         components, count;

  PetscFunctionBegin;
  CheckGiven(quadrature, "The quadrature");
  PetscCall(PetscQuadratureGetData(quadrature, dim, &components, &count, NULL, &weights));
  PetscCall(CheckRange("The quadrature's number of components", components, 1, 1));
  PetscCall(CheckRange("The quadrature's number of points", count, 1, 1 << 18));
  CheckGiven(weights, "The quadrature's array of weights");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckPlex(DM dm)
{
  PetscBool plex;

  PetscFunctionBegin;
  CheckGiven(dm, "The DM");
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &plex));
  PetscCheck(plex, CommOf(dm), PETSC_ERR_ARG_WRONG, "The DM is no DMPlex; give its cells as arrays instead");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckOneShape(DM dm, PetscInt count, const PetscInt points[], DMPolytopeType shape)
{
  DMPolytopeType first, second;
  PetscInt       other;

  PetscFunctionBegin;
  if (!count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMPlexGetCellType(dm, points[0], &first));
  PetscCall(PlexFindOtherShape(dm, count, points, first, &other));
  if (other >= 0) {
    PetscCall(DMPlexGetCellType(dm, other, &second));
    SETERRQ(PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
            "Mesh point %" PetscInt_FMT " is a %s, and point %" PetscInt_FMT " is a %s; make a domain for each shape "
            "with a label",
            points[0], DMPolytopeTypes[first], other, DMPolytopeTypes[second]);
  }
  if (shape < DM_POLYTOPE_UNKNOWN) PetscCall(PlexFindOtherShape(dm, 1, points, shape, &other));
  PetscCheck(other < 0, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "Each mesh point of the domain on this rank is a %s, and the element or the quadrature is for a %s; make "
             "one for the mesh's cell type, as PetscFECreateByCell() does",
             DMPolytopeTypes[first], DMPolytopeTypes[shape]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckPoints(const char name[], CeedGenDomain domain, Shapes shapes)
{
  PetscFunctionBegin;
  if (!shapes->table) PetscFunctionReturn(PETSC_SUCCESS);
  FOR_GROUPS (group, &domain->region) {
    Rule      rule   = group->domain->rule;
    const int points = !shapes->nodes1D ? rule->numPoints : rule->tensor ? rule->lineLength : 0;

    PetscCheck(
        !domain->region.onFaces, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
        "The basis of \"%s\" is given by tables, and the points of facets differ from face to face; use one with "
        "nodes or a PetscFE",
        name);
    PetscCheck(shapes->numPoints == points, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
               "The basis of \"%s\" has tables for %d points%s, and the domain's quadrature has %d%s", name,
               shapes->numPoints, shapes->nodes1D ? " in each direction" : "", points,
               points ? "" : ", as it is no tensor product");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckFit(const char name[], CeedGenDomain domain, DofMap map, Shapes shapes)
{
  const int nodes = shapes ? shapes->numNodes : domain->region.pointsInCell;
  PetscBool same  = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCheck(!domain->region.atPoints || shapes, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "At material points, \"%s\" takes no restriction: its Vec is [point][value]", name);
  PetscCheck(!domain->region.atPoints || (!shapes->table && shapes->width == 1 && !map->transforms), PETSC_COMM_SELF,
             PETSC_ERR_SUP,
             "At material points, \"%s\" needs a basis in H1, from nodes or from a PetscFE, and no transforms", name);
  PetscCall(CheckSameRanks(CommOf(domain), map->layout->comm, "A restriction"));
  PetscCheck(map->numCells == domain->region.numCells, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The restriction of \"%s\" has %" PetscInt_FMT " cells, and the domain has %" PetscInt_FMT, name,
             map->numCells, domain->region.numCells);
  if (map->dm && domain->region.dm)
    PetscCall(PetscArraycmp(map->cells, domain->region.cells, domain->region.numCells, &same));
  PetscCheck(same, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "The restriction of \"%s\" was made for other cells; make one for this domain", name);
  PetscCheck(map->numNodes == nodes, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The restriction of \"%s\" has %d nodes in a cell, and %s %d%s", name, map->numNodes,
             shapes ? "its basis has" : "with no basis it needs one for each of the", nodes, shapes ? "" : " points");
  if (!shapes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(shapes->dim == domain->region.dim, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The basis of \"%s\" has dimension %d, and the cells have %d", name, shapes->dim, domain->region.dim);
  PetscCall(CheckPoints(name, domain, shapes));
  PetscCheck(!map->shapes || !map->shapes->nodes || !shapes->nodes || ShapesFindNodes(map->shapes, shapes->nodes, NULL),
             PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "The basis of \"%s\" has other nodes than the DM's field; pass NULL for the field's own basis", name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DomainCreateEmpty(MPI_Comm comm, DM dm, int dim, CeedGenDomain *result)
{
  const Backend *backend;
  CeedGenBackend choice;
  CeedGenDomain  domain;
  PetscInt       embed = 0;
  char           why[1024];

  PetscFunctionBegin;
  CheckGiven(result, "The address for the domain");
  PetscCall(CheckRange("The dimension", dim, 1, 3));
  if (dm) PetscCall(DMGetCoordinateDim(dm, &embed));
  if (dm) PetscCall(CheckRange("The dimension of the coordinates", embed, dim, 3));
  PetscCall(RecallBackendChoice(dm, &choice));
  PetscCall(ChooseBackend(comm, choice, &backend, why, sizeof why));
  PetscCheck(backend, comm, PETSC_ERR_SUP_SYS, "A pointwise function has to be compiled, and %s", why);
  ObjectCreate(CLASS_DOMAIN, comm, CeedGenDomainDestroy, NULL, domain);
  PetscCall(PetscObjectReference((PetscObject)dm));
  domain->region = (Region){backend, dm, dim, (int)embed};
  *result        = domain;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenDomainCreate - Creates a domain of cells that belong to no `DM`

  Collective

  Input Parameters:
+ comm       - the communicator
. numCells   - the number of cells on this rank
- quadrature - the points and weights on the reference cell, of which a copy is made

  Output Parameter:
. domain - the domain

  Options Database Key:
. -mat_ceedgen_backend (auto|cuda|cpu) - where the kernels of the domain's operators run

.seealso: `CeedGenDomainSetCoordinates()`, `CeedGenQuadratureCreateTensor()`, `CeedGenDomainCreatePlex()`
@*/
PetscErrorCode CeedGenDomainCreate(MPI_Comm comm, PetscInt numCells, PetscQuadrature quadrature, CeedGenDomain *domain)
{
  PetscInt dim;

  PetscFunctionBegin;
  CallOnAllRanks(comm, CheckRange("The number of cells", numCells, 0, INT_MAX));
  PetscCall(CheckQuadrature(quadrature, &dim));
  PetscCall(CheckRange("The quadrature's dimension", dim, 1, 3));
  PetscCall(DomainCreateEmpty(comm, NULL, (int)dim, domain));
  PetscCall(RegionSetSelection(&(*domain)->region, &(Selection){.count = numCells}, quadrature));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenDomainGetSizes - Gets the numbers of a domain's cells and points on this rank

  Not Collective

  Input Parameter:
. domain - the domain

  Output Parameters:
+ numCells  - the number of cells or facets, or `NULL`
- numPoints - the number of points in all of them together, or `NULL`

.seealso: `CeedGenDomainGetCells()`
@*/
PetscErrorCode CeedGenDomainGetSizes(CeedGenDomain domain, PetscInt *numCells, PetscInt64 *numPoints)
{
  PetscFunctionBegin;
  PetscCall(CheckObject(domain, CLASS_DOMAIN));
  if (numCells) *numCells = domain->region.numCells;
  if (numPoints) *numPoints = domain->region.numPoints;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  CeedGenDomainGetCells - Gets the cells or facets of a domain, in the order that all its arrays follow

  Not Collective

  Input Parameter:
. domain - the domain

  Output Parameter:
. cells - their numbers in the mesh; the domain owns the array

.seealso: `CeedGenDomainGetSizes()`, `CeedGenDomainPackVec()`
@*/
PetscErrorCode CeedGenDomainGetCells(CeedGenDomain domain, const PetscInt *cells[])
{
  PetscFunctionBegin;
  PetscCall(CheckObject(domain, CLASS_DOMAIN));
  CheckGiven(cells, "The address for the cells");
  *cells = domain->region.onFaces ? domain->region.facets : domain->region.cells;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenDomainDestroy - Gives up a reference to a domain

  Collective

  Input Parameter:
. domain - the domain, or `NULL`; it is set to `NULL`

.seealso: `CeedGenDomainCreate()`
@*/
PetscErrorCode CeedGenDomainDestroy(CeedGenDomain *domain)
{
  CeedGenDomain last;

  PetscFunctionBegin;
  PetscCall(ObjectDrop(domain, CLASS_DOMAIN, &last));
  if (!last) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(RegionDestroy(&last->region));
  PetscCall(Release(&last->coordinates.map));
  PetscCall(Release(&last->coordinates.shapes));
  PetscCall(VecDestroy(&last->coordinates.vec));
  PetscCall(DMDestroy(&last->swarm));
  PetscCall(DMDestroy(&last->region.dm));
  PetscCall(PetscHeaderDestroy(&last));
  PetscFunctionReturn(PETSC_SUCCESS);
}
