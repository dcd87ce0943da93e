/* CeedGenDomain: what all kinds share, and the kind that has no mesh. */
#include "api/api.h"
#include "mat/choice.h"
#include "plex/plex.h"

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

PetscErrorCode DomainStart(MPI_Comm comm, DM dm, int dim, CeedGenDomain *result)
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
  domain->dm      = dm;
  domain->backend = backend;
  domain->dim     = dim;
  domain->embed   = (int)embed;
  *result         = domain;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DomainAddPart(CeedGenDomain domain, Rule rule, PetscInt numCells, int components, const double normal[])
{
  Part *part = &domain->parts[domain->numParts];

  PetscFunctionBegin;
  if (!numCells) PetscFunctionReturn(PETSC_SUCCESS);
  part->onMesh    = domain->dm != NULL;
  part->firstCell = domain->numCells;
  part->firstSlot = domain->numSlots;
  PetscCall(DomainCreate(domain->backend, rule, numCells, domain->cells + part->firstCell, components, &part->domain));
  part->domain->onFaces = domain->onFaces;
  if (normal) PetscCall(BufferCreate(domain->backend, 3 * sizeof *normal, normal, &part->normal));
  domain->numParts++;
  domain->numCells += numCells;
  domain->numPoints += (PetscInt64)numCells * rule->numPoints;
  domain->numSlots += part->domain->numBatches * part->domain->lanes * rule->numPoints;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DomainExpect(CeedGenDomain domain, int components)
{
  Rule rule;

  PetscFunctionBegin;
  if (domain->settled || domain->dm || domain->atPoints || !domain->numParts || components <= domain->components)
    PetscFunctionReturn(PETSC_SUCCESS);
  const PetscInt numCells = domain->numCells;

  rule = Retain(domain->parts->domain->rule);
  PetscCall(Release(&domain->parts->domain));
  domain->components = components;
  domain->numPoints = domain->numSlots = domain->numCells = domain->numParts = 0;
  PetscCall(DomainAddPart(domain, rule, numCells, components, NULL));
  PetscCall(Release(&rule));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DomainCreateFromRule(MPI_Comm comm, PetscInt numCells, Rule rule, CeedGenDomain *domain)
{
  PetscFunctionBegin;
  PetscCall(DomainStart(comm, NULL, rule->dim, domain));
  PetscCall(PetscMalloc1(numCells, &(*domain)->cells));
  for (PetscInt c = 0; c < numCells; c++) (*domain)->cells[c] = c;
  (*domain)->pointsInCell = rule->numPoints;
  PetscCall(DomainAddPart(*domain, rule, numCells, 1, NULL));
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
  PetscErrorCode status;
  PetscInt       dim;
  Rule           rule;

  PetscFunctionBegin;
  CallOnAllRanks(comm, CheckRange("The number of cells", numCells, 0, INT_MAX));
  PetscCall(CheckQuadrature(quadrature, &dim));
  PetscCall(CheckRange("The quadrature's dimension", dim, 1, 3));
  PetscCall(RuleCreateFromQuadrature(quadrature, &rule));
  status = DomainCreateFromRule(comm, numCells, rule, domain);
  PetscCall(Release(&rule));
  PetscCall(status);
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
  if (numCells) *numCells = domain->numCells;
  if (numPoints) *numPoints = domain->numPoints;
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
  *cells = domain->onFaces ? domain->facets : domain->cells;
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
  for (Part *part = last->parts; part < last->parts + last->numParts; part++) {
    PetscCall(Release(&part->geometry));
    PetscCall(Release(&part->normal));
    PetscCall(Release(&part->cloud));
    PetscCall(Release(&part->domain));
  }
  PetscCall(PetscFree(last->facets));
  PetscCall(PetscFree(last->cells));
  PetscCall(Release(&last->table));
  PetscCall(Release(&last->shapes));
  PetscCall(VecDestroy(&last->coordinates));
  PetscCall(SignatureDestroy(&last->signature));
  PetscCall(Release(&last->map.basis));
  PetscCall(PetscFree(last->map.values));
  PetscCall(DMDestroy(&last->swarm));
  PetscCall(DMDestroy(&last->dm));
  PetscCall(PetscHeaderDestroy(&last));
  PetscFunctionReturn(PETSC_SUCCESS);
}
