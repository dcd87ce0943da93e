/* Domains on the cells or the facets of a DMPlex. */
#include "api/api.h"
#include "plex/plex.h"

/* Leaves out the points that other ranks own, and, with `boundary`, the facets that have a cell on each side. */
static PetscErrorCode KeepOwn(DM dm, PetscBool boundary, PetscInt *count, PetscInt points[])
{
  const PetscInt *leaves, *copies = NULL;
  PetscInt        numRoots, numLeaves, end, overlap, kept = 0;
  PetscBT         foreign;
  PetscSF         sf;

  PetscFunctionBegin;
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, &numRoots, &numLeaves, &leaves, NULL));
  PetscCall(DMPlexGetOverlap(dm, &overlap));
  PetscCall(DMPlexGetChart(dm, NULL, &end));
  PetscCall(PetscBTCreate(end, &foreign));
  for (PetscInt k = 0; k < numLeaves; k++) PetscCall(PetscBTSet(foreign, leaves ? leaves[k] : k));
  if (boundary && numRoots >= 0 && !overlap) {
    PetscCall(PetscSFComputeDegreeBegin(sf, &copies));
    PetscCall(PetscSFComputeDegreeEnd(sf, &copies));
  }
  for (PetscInt k = 0; k < *count; k++) {
    PetscInt cells = 1;

    if (boundary) PetscCall(DMPlexGetSupportSize(dm, points[k], &cells));
    if (!PetscBTLookup(foreign, points[k]) && cells == 1 && !(copies && copies[points[k]])) points[kept++] = points[k];
  }
  *count = kept;
  PetscCall(PetscBTDestroy(&foreign));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindQuadrature(DM dm, PetscInt height, PetscQuadrature *quadrature)
{
  PetscInt    numFields, dim, own;
  PetscObject fe = NULL;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMGetNumFields(dm, &numFields));
  if (!*quadrature) {
    if (numFields) PetscCall(DMGetField(dm, 0, NULL, &fe));
    PetscCheck(fe && fe->classid == PETSCFE_CLASSID, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
               "The DM has no PetscFE as its field 0 to take a quadrature from; set one, or give a quadrature");
    PetscCall((height ? PetscFEGetFaceQuadrature : PetscFEGetQuadrature)((PetscFE)fe, quadrature));
  }
  PetscCall(CheckQuadrature(*quadrature, &own));
  PetscCheck(own == dim - height, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "The quadrature has dimension %" PetscInt_FMT ", and the %s have %" PetscInt_FMT, own,
             height ? "facets" : "cells", dim - height);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckOneShape(DM dm, PetscInt count, const PetscInt points[], DMPolytopeType shape)
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < count; k++) {
    DMPolytopeType type;

    PetscCall(DMPlexGetCellType(dm, points[k], &type));
    if (shape >= DM_POLYTOPE_UNKNOWN) shape = type;
    PetscCheck(DMPolytopeTypeGetNumVertices(type) == DMPolytopeTypeGetNumVertices(shape), PETSC_COMM_SELF,
               PETSC_ERR_ARG_INCOMP,
               "Mesh point %" PetscInt_FMT
               " is a %s, where the quadrature, the element or another point is a %s; make a "
               "domain for each shape with a label, and sum the operators",
               points[k], DMPolytopeTypes[type], DMPolytopeTypes[shape]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddCells(CeedGenDomain domain, PetscInt count, PetscQuadrature quadrature, int components)
{
  Rule rule;

  PetscFunctionBegin;
  PetscCall(PlexOrderCells(domain->dm, count, domain->cells));
  PetscCall(RuleCreateFromQuadrature(quadrature, &rule));
  PetscCall(DomainAddPart(domain, rule, count, components, NULL));
  PetscCall(Release(&rule));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sorts the facets by which face of their cell they are. */
static PetscErrorCode AddFacets(CeedGenDomain domain, PetscInt count, PetscQuadrature quadrature, int components)
{
  PetscInt *given = domain->cells;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(count, &domain->cells));
  PetscCall(PetscMalloc1(count, &domain->facets));
  for (PetscInt face = 0, end = 0; face < MAX_PARTS; face++) {
    DMPolytopeType type;
    PetscInt       cell, own;
    double         normal[3];
    Rule           rule;

    for (PetscInt k = 0; k < count; k++) {
      PetscCall(PlexGetFacetCell(domain->dm, given[k], &cell, &own));
      if (own == face) domain->cells[end] = cell, domain->facets[end++] = given[k];
    }
    if (end == domain->numCells) continue;
    PetscCall(DMPlexGetCellType(domain->dm, domain->cells[0], &type));
    PetscCall(RuleCreateOnReferenceFace(type, face, quadrature, &rule, normal));
    PetscCall(DomainAddPart(domain, rule, end - domain->numCells, components, normal));
    PetscCall(Release(&rule));
  }
  PetscCall(PetscFree(given));
  PetscCall(CheckOneShape(domain->dm, domain->numCells, domain->cells, DM_POLYTOPE_UNKNOWN));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddParts(CeedGenDomain domain, PetscInt count, PetscQuadrature quadrature)
{
  DMPolytopeType shape;
  PetscInt       numFields, components = 0, own;

  PetscFunctionBegin;
  PetscCall(PetscQuadratureGetCellType(quadrature, &shape));
  PetscCall(CheckOneShape(domain->dm, count, domain->cells, shape));
  PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, &own, NULL, NULL));
  domain->pointsInCell = (int)own;
  PetscCall(DMGetNumFields(domain->dm, &numFields));
  for (PetscInt f = 0; f < numFields; f++, components += own) {
    PetscObject fe;

    own = 1;
    PetscCall(DMGetField(domain->dm, f, NULL, &fe));
    if (fe && fe->classid == PETSCFE_CLASSID) PetscCall(PetscFEGetNumComponents((PetscFE)fe, &own));
  }
  PetscCall((domain->onFaces ? AddFacets : AddCells)(domain, count, quadrature, (int)PetscMax(components, 1)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUp(CeedGenDomain domain, DMLabel label, PetscInt value, PetscQuadrature quadrature)
{
  PetscInt depth, count;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepth(domain->dm, &depth));
  PetscCall(PlexListPoints(domain->dm, depth - domain->onFaces, label, value, &count, &domain->cells));
  PetscCall(KeepOwn(domain->dm, domain->onFaces && !label, &count, domain->cells));
  Together(CommOf(domain), AddParts(domain, count, quadrature));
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

/*@
  CeedGenDomainCreatePlex - Creates a domain of the cells or the facets of a `DMPLEX`

  Collective

  Input Parameters:
+ dm         - the mesh
. label      - the label that chooses them, or `NULL` for all cells, or for all facets on the boundary
. value      - their value in the label
. height     - 0 for cells and 1 for facets
- quadrature - a rule of their dimension, or `NULL` for that of the `DM`'s field 0

  Output Parameter:
. domain - the domain, of those that this rank owns; they have one shape

  Options Database Key:
. -mat_ceedgen_backend (auto|cuda|cpu) - where the kernels of the domain's operators run

  Note:
  On a facet, the fields and the Jacobian are those of the first cell beside it, and the normal points out of that cell.
  The geometry follows the `DM`'s coordinates whenever they change.

.seealso: `CeedGenRestrictionCreatePlex()`, `CeedGenDomainCreate()`, `CeedGenDomainGetCells()`
@*/
PetscErrorCode CeedGenDomainCreatePlex(DM dm, DMLabel label, PetscInt value, PetscInt height,
                                       PetscQuadrature quadrature, CeedGenDomain *domain)
{
  DMPlexInterpolatedFlag interpolated;
  PetscErrorCode         status;
  PetscInt               dim;

  PetscFunctionBegin;
  PetscCall(CheckPlex(dm));
  PetscCall(CheckRange("The height", height, 0, 1));
  PetscCall(DMPlexIsInterpolatedCollective(dm, &interpolated));
  PetscCheck(!height || interpolated == DMPLEX_INTERPOLATED_FULL, CommOf(dm), PETSC_ERR_ARG_WRONGSTATE,
             "The mesh has no facets; call DMPlexInterpolate()");
  PetscCall(FindQuadrature(dm, height, &quadrature));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DomainStart(CommOf(dm), dm, (int)dim, domain));
  (*domain)->onFaces = height == 1;
  status             = SetUp(*domain, label, value, quadrature);
  if (status) PetscCall(CeedGenDomainDestroy(domain));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
