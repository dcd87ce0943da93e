#include "ds/support.h"
#include "fe/element.h"
#include "operator/integral.h"
#include <petsc/private/dmpleximpl.h>

const char *SupportGetText(Support unsupported)
{
  static const char *const texts[] = {
      [SUPPORTED]               = NULL,
      [UNSUPPORTED_FIELDS]      = "a DM without finite-element fields",
      [UNSUPPORTED_VOLUMES]     = "finite volumes",
      [UNSUPPORTED_COHESIVE]    = "cohesive cells",
      [UNSUPPORTED_ANCHORS]     = "hanging nodes",
      [UNSUPPORTED_ELEMENT]     = "an element whose dimension or mapping does not match the mesh",
      [UNSUPPORTED_HESSIANS]    = "a jet degree other than 1, such as second derivatives of fields",
      [UNSUPPORTED_QUADRATURE]  = "fields with different quadrature rules",
      [UNSUPPORTED_ROTATION]    = "a rotated basis with several nodes on a mesh point",
      [UNSUPPORTED_ROTATED_SUM] = "a rotated basis",
      [UNSUPPORTED_CLOSURE]     = "cells whose unknowns are not those of their PetscDS",
      [UNSUPPORTED_COORDINATES] =
          "coordinates that are not Lagrange, or not the coordinate field's; see DMSetCoordinateField()",
      [UNSUPPORTED_FLAT_CELLS]     = "flat cells",
      [UNSUPPORTED_AUXILIARY]      = "auxiliary fields that do not cover the cells with the same quadrature",
      [UNSUPPORTED_PRECONDITIONER] = "preconditioner terms on a boundary or a later region alone",
      [UNSUPPORTED_GHOST_CELLS]    = "a mesh with a ghost label",
      [UNSUPPORTED_FIELD_COUNT]    = "more than 32 fields, time derivatives and auxiliary fields together",
      [UNSUPPORTED_PRINTING]       = "the element matrices that -dm_plex_print_fem shows",
  };

  return texts[unsupported];
}

PetscErrorCode AgreeOnSupport(DM dm, Support unsupported, const char **why)
{
  int most = unsupported;

  PetscFunctionBegin;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &most, 1, MPI_INT, MPI_MAX, PetscObjectComm((PetscObject)dm)));
  *why = SupportGetText((Support)most);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckElements(PetscDS ds, PetscInt dim, PetscInt embed, Support *unsupported)
{
  PetscQuadrature first = NULL, own;
  PetscInt        numFields, size;
  PetscBool       flag;

  PetscFunctionBegin;
  PetscCall(PetscDSGetNumFields(ds, &numFields));
  PetscCall(PetscDSIsCohesive(ds, &flag));
  if (flag) *unsupported = UNSUPPORTED_COHESIVE;
  if (!numFields) *unsupported = UNSUPPORTED_FIELDS;
  if (2 * numFields > MAX_OPERANDS) *unsupported = UNSUPPORTED_FIELD_COUNT;
  for (PetscInt f = 0; f < numFields && !*unsupported; f++) {
    PetscObject  fe;
    PetscClassId id = 0;

    PetscCall(PetscDSGetDiscretization(ds, f, &fe));
    if (fe) PetscCall(PetscObjectGetClassId(fe, &id));
    if (id != PETSCFE_CLASSID) {
      *unsupported = id == PETSCFV_CLASSID ? UNSUPPORTED_VOLUMES : UNSUPPORTED_FIELDS;
      break;
    }
    PetscCall(PetscFEGetSpatialDimension((PetscFE)fe, &size));
    PetscCall(ElementIsSupported((PetscFE)fe, embed, &flag));
    if (size != dim || embed > 3 || !flag) *unsupported = UNSUPPORTED_ELEMENT;
    PetscCall(PetscDSGetJetDegree(ds, f, &size));
    if (size != 1) *unsupported = UNSUPPORTED_HESSIANS;
    PetscCall(PetscFEGetQuadrature((PetscFE)fe, &own));
    PetscCall(PetscQuadratureGetNumComponents(own, &size));
    if (!f) first = own;
    PetscCall(PetscQuadratureEqual(first, own, &flag));
    if (size != 1 || !flag) *unsupported = UNSUPPORTED_QUADRATURE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GetRotation(DM dm, const double **rotation)
{
  const PetscReal origin[3] = {0, 0, 0}; /* PETSc asks nowhere else */

  PetscFunctionBegin;
  *rotation = NULL;
  if (dm->transform) PetscCall(dm->transformGetMatrix(dm, origin, PETSC_TRUE, rotation, dm->transformCtx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc rotates only the first node on each mesh point. If that is all there is, the rotation moves to the
   coefficients. */
static PetscErrorCode CheckRotation(DM dm, PetscDS ds, Support *unsupported)
{
  const double *rotation;
  PetscInt      numFields, dim, embed;

  PetscFunctionBegin;
  PetscCall(GetRotation(dm, &rotation));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMGetCoordinateDim(dm, &embed));
  PetscCall(PetscDSGetNumFields(ds, &numFields));
  for (PetscInt f = 0; f < numFields && rotation; f++) {
    const PetscInt *numDof;
    PetscInt        components;
    PetscFE         fe;

    PetscCall(PetscDSGetDiscretization(ds, f, (PetscObject *)&fe));
    PetscCall(PetscFEGetNumComponents(fe, &components));
    PetscCall(PetscFEGetNumDof(fe, &numDof));
    for (PetscInt d = 0; d <= dim && components == embed; d++)
      if (numDof[d] && numDof[d] != embed) *unsupported = UNSUPPORTED_ROTATION;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckForm(DM dm, Support *unsupported)
{
  PetscSection anchors;
  PetscInt     numRegions, dim, embed, size = 0;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMGetCoordinateDim(dm, &embed));
  PetscCall(DMGetNumDS(dm, &numRegions));
  PetscCall(DMPlexGetAnchors(dm, &anchors, NULL));
  if (anchors) PetscCall(PetscSectionGetStorageSize(anchors, &size));
  if (size) *unsupported = UNSUPPORTED_ANCHORS;
  if (!numRegions) *unsupported = UNSUPPORTED_FIELDS;
  if (((DM_Plex *)dm->data)->printFEM) *unsupported = UNSUPPORTED_PRINTING;
  for (PetscInt r = 0; r < numRegions && !*unsupported; r++) {
    PetscInt numFields;
    PetscDS  ds;

    PetscCall(DMGetRegionNumDS(dm, r, NULL, NULL, &ds, NULL));
    PetscCall(PetscDSGetNumFields(ds, &numFields));
    if (!numFields && numRegions > 1) continue;
    PetscCall(PetscDSSetUp(ds));
    PetscCall(CheckElements(ds, dim, embed, unsupported));
    if (!*unsupported) PetscCall(CheckRotation(dm, ds, unsupported));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
