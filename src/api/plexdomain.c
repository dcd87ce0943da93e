/* Domains on the cells or the facets of a DMPlex. */
#include "api/domain.h"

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

static PetscErrorCode FillRegion(Region *region, const Selection *chosen, PetscQuadrature quadrature)
{
  DMPolytopeType shape;
  PetscInt       numFields;

  PetscFunctionBegin;
  PetscCall(PetscQuadratureGetCellType(quadrature, &shape));
  PetscCall(CheckOneShape(region->dm, chosen->count, chosen->points, shape));
  if (chosen->onFaces && chosen->count) {
    PetscCall(CheckOneShape(region->dm, chosen->count, chosen->cells, DM_POLYTOPE_UNKNOWN));
    PetscCall(DMPlexGetCellType(region->dm, chosen->cells[0], &region->shape));
  }
  PetscCall(DMGetNumFields(region->dm, &numFields));
  for (PetscInt f = 0; f < numFields; f++) {
    PetscObject fe;

    PetscCall(DMGetField(region->dm, f, NULL, &fe));
    PetscCall(BatchHintAddField(fe, &region->hint));
  }
  PetscCall(RegionSetSelection(region, chosen, quadrature));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUp(CeedGenDomain domain, Selection *chosen, PetscQuadrature quadrature)
{
  PetscInt most;

  PetscFunctionBegin;
  PetscCall(SelectionFillAll(domain->region.dm, 1, chosen));
  domain->twoSided = chosen->twoSided;
  CallOnAllRanks(CommOf(domain), FillRegion(&domain->region, chosen, quadrature));
  PetscCallMPI(MPIU_Allreduce(&chosen->count, &most, 1, MPIU_INT, MPI_MAX, CommOf(domain)));
  if (!most && chosen->label)
    PetscCall(WarnOnce(CommOf(domain), "a domain is empty, because no %s has the value %" PetscInt_FMT " in its label",
                       domain->region.onFaces ? "facet" : "cell", chosen->value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(DM dm, Selection chosen, PetscInt height, PetscQuadrature quadrature,
                             CeedGenDomain *domain)
{
  DMPlexInterpolatedFlag interpolated;
  PetscErrorCode         status;
  PetscInt               dim;

  PetscFunctionBegin;
  PetscCall(CheckPlex(dm));
  PetscCheck(chosen.label || !chosen.value, CommOf(dm), PETSC_ERR_ARG_NULL,
             "The label is NULL, and its value is %" PetscInt_FMT "; check the label's name, or pass 0 for all",
             chosen.value);
  PetscCall(CheckRange("The height", height, 0, 1));
  PetscCall(DMPlexIsInterpolatedCollective(dm, &interpolated));
  PetscCheck(!height || interpolated == DMPLEX_INTERPOLATED_FULL, CommOf(dm), PETSC_ERR_ARG_WRONGSTATE,
             "The mesh has no facets; call DMPlexInterpolate()");
  PetscCall(FindQuadrature(dm, height, &quadrature));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DomainCreateEmpty(CommOf(dm), dm, (int)dim, domain));
  chosen.onFaces = height == 1;
  status         = SetUp(*domain, &chosen, quadrature);
  PetscCall(SelectionDestroy(&chosen));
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
  return Create(dm, (Selection){.label = label, .value = value}, height, quadrature, domain);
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
  PetscCall(Create(dm, (Selection){label, side, value, sideValue}, 1, quadrature, domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}
