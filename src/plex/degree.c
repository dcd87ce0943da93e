#include "plex/degree.h"
#include "plex/cells.h"

PetscErrorCode PlexGetLagrangeDegree(DM dm, PetscInt *degree, const char **why)
{
  PetscDualSpace dual;
  PetscObject    fe;
  PetscClassId   id;
  PetscInt       numFields, form;
  PetscBool      flag;

  PetscFunctionBegin;
  *why = "a DM that is not a DMPlex";
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &flag));
  if (!flag) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetNumFields(dm, &numFields));
  *why = numFields ? "several fields at once; put it on each block of -pc_type fieldsplit" : "a DM without fields";
  if (numFields != 1) PetscFunctionReturn(PETSC_SUCCESS);
  *why = "a field that is not a Lagrange finite element";
  PetscCall(DMGetField(dm, 0, NULL, &fe));
  PetscCall(PetscObjectGetClassId(fe, &id));
  if (id != PETSCFE_CLASSID) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFEGetDualSpace((PetscFE)fe, &dual));
  PetscCall(PetscDualSpaceGetFormDegree(dual, &form));
  PetscCall(PetscObjectTypeCompare((PetscObject)dual, PETSCDUALSPACESUM, &flag));
  if (flag) PetscCall(PetscDualSpaceSumGetSubspace(dual, 0, &dual));
  PetscCall(PetscObjectTypeCompare((PetscObject)dual, PETSCDUALSPACELAGRANGE, &flag));
  if (form || !flag) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscDualSpaceGetOrder(dual, degree));
  PetscCall(PetscDualSpaceLagrangeGetContinuity(dual, &flag));
  *why = flag || *degree <= 1 ? NULL : "a discontinuous field";
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexHasWholeNodes(DM dm, PetscInt components, PetscBool *whole)
{
  PetscSection section;
  PetscInt     start, end, size, constrained;

  PetscFunctionBegin;
  *whole = PETSC_TRUE;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PetscSectionGetChart(section, &start, &end));
  for (PetscInt p = start; p < end && *whole && components > 1; p++) {
    PetscCall(PetscSectionGetDof(section, p, &size));
    PetscCall(PetscSectionGetConstraintDof(section, p, &constrained));
    *whole = !constrained || constrained == size;
  }
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)dm), whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The points on which one component is constrained. */
static PetscErrorCode ListConstrained(PetscSection section, PetscInt components, PetscInt component, IS *points)
{
  PetscInt start, end, count = 0, *list;

  PetscFunctionBegin;
  PetscCall(PetscSectionGetChart(section, &start, &end));
  PetscCall(PetscMalloc1(end - start, &list));
  for (PetscInt p = start; p < end; p++) {
    const PetscInt *indices = NULL;
    PetscInt        n, k = 0;

    PetscCall(PetscSectionGetConstraintDof(section, p, &n));
    if (n) PetscCall(PetscSectionGetConstraintIndices(section, p, &indices));
    while (k < n && indices[k] % components != component) k++;
    if (k < n) list[count++] = p;
  }
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, count, list, PETSC_COPY_VALUES, points));
  PetscCall(PetscFree(list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSection(DM dm, PetscFE fe, DMLabel label, DM lower)
{
  const PetscInt *numDof;
  PetscSection    section;
  PetscInt        components, *fields;
  IS             *which, *points;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PetscFEGetNumComponents(fe, &components));
  PetscCall(PetscFEGetNumDof(fe, &numDof));
  PetscCall(PetscCalloc3(components, &fields, components, &which, components, &points));
  for (PetscInt c = 0; c < components; c++) {
    PetscCall(ISCreateStride(PETSC_COMM_SELF, 1, c, 1, &which[c]));
    PetscCall(ListConstrained(section, components, c, &points[c]));
  }
  PetscCall(DMPlexCreateSection(lower, &label, &components, numDof, components, fields, which, points, NULL, &section));
  PetscCall(DMSetLocalSection(lower, section));
  PetscCall(PetscSectionDestroy(&section));
  for (PetscInt c = 0; c < components; c++) {
    PetscCall(ISDestroy(&which[c]));
    PetscCall(ISDestroy(&points[c]));
  }
  PetscCall(PetscFree3(fields, which, points));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexCreateLowerDegree(DM dm, PetscInt degree, DM *lower)
{
  DMPolytopeType type;
  PetscInt       components, dim;
  PetscBool      rotated;
  PetscFE        fe;
  DMLabel        label;

  PetscFunctionBegin;
  PetscCall(DMGetField(dm, 0, &label, (PetscObject *)&fe));
  PetscCall(PetscFEGetNumComponents(fe, &components));
  PetscCall(PetscFEGetSpatialDimension(fe, &dim));
  PetscCall(GetReferenceShape(fe, &type));
  PetscCall(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, dim, components, type, degree, PETSC_DETERMINE, &fe));
  PetscCall(DMClone(dm, lower));
  PetscCall(DMSetField(*lower, 0, label, (PetscObject)fe));
  PetscCall(DMCreateDS(*lower));
  PetscCall(CreateSection(dm, fe, label, *lower));
  PetscCall(DMHasBasisTransform(dm, &rotated));
  if (rotated) PetscCall(DMCopyTransform(dm, *lower));
  PetscCall(PetscFEDestroy(&fe));
  PetscFunctionReturn(PETSC_SUCCESS);
}
