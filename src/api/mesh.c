/* Domains on the cells or the facets of a DMPlex. */
#include "api/api.h"
#include "plex/plex.h"

/* Both sides of a periodic seam are facets with one cell. */
static PetscErrorCode MarkSeams(DM dm, PetscBT marked)
{
  const PetscSF *seams;
  PetscInt       count;

  PetscFunctionBegin;
  PetscCall(DMPlexGetIsoperiodicFaceSF(dm, &count, &seams));
  for (PetscInt s = 0; s < count; s++) {
    const PetscInt *leaves, *images;
    PetscInt        numRoots, numLeaves;

    PetscCall(PetscSFGetGraph(seams[s], &numRoots, &numLeaves, &leaves, NULL));
    PetscCall(PetscSFComputeDegreeBegin(seams[s], &images));
    PetscCall(PetscSFComputeDegreeEnd(seams[s], &images));
    for (PetscInt k = 0; k < numLeaves; k++) PetscCall(PetscBTSet(marked, leaves ? leaves[k] : k));
    for (PetscInt k = 0; k < numRoots; k++)
      if (images[k]) PetscCall(PetscBTSet(marked, k));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What chooses the points of a domain. */
typedef struct {
  DMLabel  label, side; /* the second marks the cells from which facets are seen */
  PetscInt value, sideValue;
  PetscInt count, *points, *cells; /* those that are chosen, and for facets their cells */
} Choice;

/* Marks the points that other ranks own, and the facets that have a cell on another rank or across a seam. */
static PetscErrorCode MarkPoints(DM dm, PetscBool facets, PetscBT foreign, PetscBT joined)
{
  const PetscInt *leaves, *copies;
  PetscInt        numRoots, numLeaves, overlap;
  PetscSF         sf;

  PetscFunctionBegin;
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, &numRoots, &numLeaves, &leaves, NULL));
  PetscCall(DMPlexGetOverlap(dm, &overlap));
  for (PetscInt k = 0; k < numLeaves; k++) PetscCall(PetscBTSet(foreign, leaves ? leaves[k] : k));
  if (facets) PetscCall(MarkSeams(dm, joined));
  if (!facets || numRoots < 0 || overlap) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFComputeDegreeBegin(sf, &copies));
  PetscCall(PetscSFComputeDegreeEnd(sf, &copies));
  for (PetscInt k = 0; k < numRoots; k++)
    if (copies[k]) PetscCall(PetscBTSet(joined, k));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With a side, a facet goes with each owned cell on that side. Without one, it goes with its own owner. */
static PetscErrorCode ChooseFacet(CeedGenDomain domain, PetscInt facet, PetscBT foreign, PetscBT joined, Choice *choice)
{
  const PetscInt *support;
  PetscInt        size;

  PetscFunctionBegin;
  PetscCall(DMPlexGetSupportSize(domain->dm, facet, &size));
  PetscCall(DMPlexGetSupport(domain->dm, facet, &support));
  for (PetscInt s = 0; s < PetscMin(size, choice->side ? 2 : 1); s++) {
    const PetscBool inner = size > 1 || PetscBTLookup(joined, facet);
    PetscBool       taken = choice->label || !inner;

    if (choice->side) PetscCall(DMLabelStratumHasPoint(choice->side, choice->sideValue, support[s], &taken));
    if (!taken || PetscBTLookup(foreign, choice->side ? support[s] : facet)) continue;
    domain->twoSided               = domain->twoSided || (inner && !choice->side);
    choice->points[choice->count]  = facet;
    choice->cells[choice->count++] = support[s];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Choose(CeedGenDomain domain, Choice *choice)
{
  PetscInt depth, end, count, *candidates;
  PetscBT  foreign, joined;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepth(domain->dm, &depth));
  PetscCall(DMPlexGetChart(domain->dm, NULL, &end));
  PetscCall(PlexListPoints(domain->dm, depth - domain->onFaces, choice->label, choice->value, &count, &candidates));
  PetscCall(PetscBTCreate(end, &foreign));
  PetscCall(PetscBTCreate(end, &joined));
  PetscCall(MarkPoints(domain->dm, domain->onFaces, foreign, joined));
  PetscCall(PetscMalloc2((size_t)(1 + domain->onFaces) * count, &choice->points, (size_t)2 * domain->onFaces * count,
                         &choice->cells));
  for (PetscInt k = 0; k < count; k++) {
    if (domain->onFaces) PetscCall(ChooseFacet(domain, candidates[k], foreign, joined, choice));
    else if (!PetscBTLookup(foreign, candidates[k])) choice->points[choice->count++] = candidates[k];
  }
  PetscCall(PetscBTDestroy(&foreign));
  PetscCall(PetscBTDestroy(&joined));
  PetscCall(PetscFree(candidates));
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

static PetscErrorCode AddCells(CeedGenDomain domain, const Choice *choice, PetscQuadrature quadrature, int components)
{
  Rule rule;

  PetscFunctionBegin;
  PetscCall(PetscArraycpy(domain->cells, choice->points, choice->count));
  PetscCall(PlexOrderCells(domain->dm, choice->count, domain->cells));
  PetscCall(RuleCreateFromQuadrature(quadrature, &rule));
  PetscCall(DomainAddPart(domain, rule, choice->count, components, NULL));
  PetscCall(Release(&rule));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sorts the facets by which face of their cell they are. */
static PetscErrorCode AddFacets(CeedGenDomain domain, const Choice *choice, PetscQuadrature quadrature, int components)
{
  PetscFunctionBegin;
  PetscCall(CheckOneShape(domain->dm, choice->count, choice->cells, DM_POLYTOPE_UNKNOWN));
  PetscCall(PetscMalloc1(choice->count, &domain->facets));
  for (PetscInt face = 0, end = 0; face < MAX_PARTS; face++) {
    DMPolytopeType type;
    double         normal[3];
    Rule           rule;

    for (PetscInt k = 0; k < choice->count; k++) {
      const PetscInt *cone;
      PetscInt        size;

      PetscCall(DMPlexGetConeSize(domain->dm, choice->cells[k], &size));
      PetscCall(DMPlexGetCone(domain->dm, choice->cells[k], &cone));
      if (face >= size || cone[face] != choice->points[k] || end == choice->count) continue;
      domain->cells[end]    = choice->cells[k];
      domain->facets[end++] = choice->points[k];
    }
    if (end == domain->numCells) continue;
    PetscCall(DMPlexGetCellType(domain->dm, domain->cells[0], &type));
    PetscCall(RuleCreateOnReferenceFace(type, face, quadrature, &rule, normal));
    PetscCall(DomainAddPart(domain, rule, end - domain->numCells, components, normal));
    PetscCall(Release(&rule));
  }

  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddParts(CeedGenDomain domain, const Choice *choice, PetscQuadrature quadrature)
{
  DMPolytopeType shape;
  PetscInt       numFields, components = 0, own;

  PetscFunctionBegin;
  PetscCall(PetscQuadratureGetCellType(quadrature, &shape));
  PetscCall(CheckOneShape(domain->dm, choice->count, choice->points, shape));
  PetscCall(PetscMalloc1(choice->count, &domain->cells));
  PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, &own, NULL, NULL));
  domain->pointsInCell = (int)own;
  PetscCall(DMGetNumFields(domain->dm, &numFields));
  for (PetscInt f = 0; f < numFields; f++, components += own) {
    PetscObject fe;

    own = 1;
    PetscCall(DMGetField(domain->dm, f, NULL, &fe));
    if (fe && fe->classid == PETSCFE_CLASSID) PetscCall(PetscFEGetNumComponents((PetscFE)fe, &own));
  }
  PetscCall((domain->onFaces ? AddFacets : AddCells)(domain, choice, quadrature, (int)PetscMax(components, 1)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUp(CeedGenDomain domain, Choice *choice, PetscQuadrature quadrature)
{
  PetscInt most;

  PetscFunctionBegin;
  PetscCall(Choose(domain, choice));
  Together(CommOf(domain), AddParts(domain, choice, quadrature));
  PetscCallMPI(MPIU_Allreduce(&choice->count, &most, 1, MPIU_INT, MPI_MAX, CommOf(domain)));
  if (!most && choice->label)
    PetscCall(Notice(CommOf(domain), "a domain is empty, because no %s has the value %" PetscInt_FMT " in its label",
                     domain->onFaces ? "facet" : "cell", choice->value));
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

static PetscErrorCode Create(DM dm, Choice choice, PetscInt height, PetscQuadrature quadrature, CeedGenDomain *domain)
{
  DMPlexInterpolatedFlag interpolated;
  PetscErrorCode         status;
  PetscInt               dim;

  PetscFunctionBegin;
  PetscCall(CheckPlex(dm));
  PetscCheck(choice.label || !choice.value, CommOf(dm), PETSC_ERR_ARG_NULL,
             "The label is NULL, and its value is %" PetscInt_FMT "; check the label's name, or pass 0 for all",
             choice.value);
  PetscCall(CheckRange("The height", height, 0, 1));
  PetscCall(DMPlexIsInterpolatedCollective(dm, &interpolated));
  PetscCheck(!height || interpolated == DMPLEX_INTERPOLATED_FULL, CommOf(dm), PETSC_ERR_ARG_WRONGSTATE,
             "The mesh has no facets; call DMPlexInterpolate()");
  PetscCall(FindQuadrature(dm, height, &quadrature));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DomainStart(CommOf(dm), dm, (int)dim, domain));
  (*domain)->onFaces = height == 1;
  status             = SetUp(*domain, &choice, quadrature);
  PetscCall(PetscFree2(choice.points, choice.cells));
  if (status) PetscCall(CeedGenDomainDestroy(domain));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenDomainCreatePlex - Creates a domain of the cells or the facets of a `DMPLEX`

  Collective

  Input Parameters:
+ dm         - the mesh
. label      - the label that chooses them, or `NULL` for all cells, or for all facets on the boundary
. value      - their value in the label; 0 without one
. height     - 0 for cells and 1 for facets
- quadrature - a rule of their dimension, or `NULL` for that of the `DM`'s field 0

  Output Parameter:
. domain - the domain, of those that this rank owns; they have one shape

  Options Database Key:
. -mat_ceedgen_backend (auto|cuda|cpu) - where the kernels of the domain's operators run

  Note:
  On a facet, the fields and the Jacobian are those of the cell beside it, and the normal points out of that cell. One
  that has two cells may get either, so it has only values; see `CeedGenDomainCreatePlexInterface()`.
  The geometry follows the `DM`'s coordinates whenever they change.

.seealso: `CeedGenRestrictionCreatePlex()`, `CeedGenDomainCreate()`, `CeedGenDomainGetCells()`
@*/
PetscErrorCode CeedGenDomainCreatePlex(DM dm, DMLabel label, PetscInt value, PetscInt height,
                                       PetscQuadrature quadrature, CeedGenDomain *domain)
{
  return Create(dm, (Choice){.label = label, .value = value}, height, quadrature, domain);
}

/*@
  CeedGenDomainCreatePlexInterface - Creates a domain of facets inside a `DMPLEX`, as the cells on one side see them

  Collective

  Input Parameters:
+ dm         - the mesh
. label      - the label that chooses the facets, or `NULL` for all facets of the side's cells
. value      - their value in the label
. side       - a label of cells
. sideValue  - the value of those whose fields count, and out of which the normal points
- quadrature - a rule of the facets' dimension, or `NULL` for that of the `DM`'s field 0

  Output Parameter:
. domain - the domain, with an entry for each such facet of each such cell that this rank owns

.seealso: `CeedGenDomainCreatePlex()`
@*/
PetscErrorCode CeedGenDomainCreatePlexInterface(DM dm, DMLabel label, PetscInt value, DMLabel side, PetscInt sideValue,
                                                PetscQuadrature quadrature, CeedGenDomain *domain)
{
  PetscFunctionBegin;
  CheckGiven(side, "The label of the side");
  PetscCall(Create(dm, (Choice){label, side, value, sideValue}, 1, quadrature, domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}
