#include "plex/degree.h"
#include "plex/cells.h"
#include "plex/closure.h"
#include <petscsf.h>

PetscErrorCode PlexGetFamily(DM dm, Family *family)
{
  PetscInt  numFields = 0;
  PetscBool plex;
  PetscFE   fe;

  PetscFunctionBegin;
  *family = (Family){FAMILY_OTHER};
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &plex));
  if (plex) PetscCall(DMGetNumFields(dm, &numFields));
  if (numFields != 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetField(dm, 0, NULL, (PetscObject *)&fe));
  PetscCall(FamilyOfElement(fe, family));
  PetscFunctionReturn(PETSC_SUCCESS);
}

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
  *why = numFields ? "several fields at once" : "a DM without fields";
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
  PetscInt     start, end;

  PetscFunctionBegin;
  *whole = PETSC_TRUE;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PetscSectionGetChart(section, &start, &end));
  for (PetscInt p = start; p < end && *whole && components > 1; p++)
    *whole = !CountConstrainedOn(section, p) || CountConstrainedOn(section, p) == CountOn(section, p);
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)dm), whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexCreateLowerElement(DM dm, PetscInt degree, PetscFE *fe)
{
  DMPolytopeType type;
  PetscInt       components, dim;
  PetscFE        given;

  PetscFunctionBegin;
  PetscCall(DMGetField(dm, 0, NULL, (PetscObject *)&given));
  PetscCall(PetscFEGetNumComponents(given, &components));
  PetscCall(PetscFEGetSpatialDimension(given, &dim));
  PetscCall(GetReferenceShape(given, &type));
  PetscCall(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, dim, components, type, degree, PETSC_DETERMINE, fe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The element's unknowns on each point where the DM has some. The chart spans only the depths that have any. */
static PetscErrorCode CreateBareSection(DM dm, PetscSection given, PetscInt dim, const PetscInt numDof[],
                                        PetscSection *section)
{
  PetscInt ranges[4][2] = {{0}}, chart[2], first = PETSC_INT_MAX, last = 0;

  PetscFunctionBegin;
  PetscCall(PetscSectionGetChart(given, &chart[0], &chart[1]));
  for (PetscInt d = 0; d <= dim; d++) {
    if (numDof[d]) PetscCall(DMPlexGetDepthStratum(dm, d, &ranges[d][0], &ranges[d][1]));
    ranges[d][0] = PetscMax(ranges[d][0], chart[0]), ranges[d][1] = PetscMin(ranges[d][1], chart[1]);
    if (ranges[d][0] < ranges[d][1]) first = PetscMin(first, ranges[d][0]), last = PetscMax(last, ranges[d][1]);
  }
  PetscCall(PetscSectionCreate(PETSC_COMM_SELF, section));
  PetscCall(PetscSectionSetChart(*section, PetscMin(first, last), last));
  for (PetscInt d = 0; d <= dim; d++)
    for (PetscInt p = ranges[d][0]; p < ranges[d][1]; p++)
      if (CountOn(given, p)) PetscCall(PetscSectionSetDof(*section, p, numDof[d]));
  PetscCall(PetscSectionSetUp(*section));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The PetscSF from which PETSc makes a global section, with the periodic images; NULL if it has no graph. */
static PetscErrorCode GetOwnerSF(DM dm, PetscSF *sf)
{
  PetscErrorCode (*periodic)(DM, PetscSF *);
  PetscInt numRoots;

  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)dm, "DMGetIsoperiodicPointSF_C", &periodic));
  PetscCall((periodic ? periodic : DMGetPointSF)(dm, sf));
  PetscCall(PetscSFGetGraph(*sf, &numRoots, NULL, NULL, NULL));
  if (numRoots < 0) *sf = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Numbers a point's entries from 0, and gives -1 to each component that the DM's section constrains there. */
static PetscErrorCode NumberPoint(PetscSection given, PetscInt point, PetscInt components, PetscInt size,
                                  PetscInt numbers[], PetscInt *count)
{
  const PetscInt  constrained = CountConstrainedOn(given, point);
  const PetscInt *indices;

  PetscFunctionBeginHot;
  for (PetscInt k = 0; k < size; k++) numbers[k] = k;
  *count = constrained ? 0 : size;
  if (!constrained) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSectionGetConstraintIndices(given, point, &indices));
  for (PetscInt c = 0; c < constrained; c++)
    for (PetscInt k = indices[c] % components; k < size; k += components) numbers[k] = -1;
  for (PetscInt k = 0; k < size; k++)
    if (numbers[k] >= 0) numbers[k] = (*count)++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The owned points take their numbers in the order of the chart, as in a global section. */
static PetscErrorCode NumberEntries(DM dm, PetscSection given, PetscInt components, LowerUnknowns *u,
                                    PetscInt numbers[])
{
  PetscInt        start, end, numPoints, numLeaves = 0, owned = 0, count = 0, *firsts;
  const PetscInt *leaves = NULL;
  PetscSF         sf;

  PetscFunctionBegin;
  PetscCall(GetOwnerSF(dm, &sf));
  PetscCall(PetscSectionGetChart(u->section, &start, &end));
  PetscCall(DMPlexGetChart(dm, NULL, &numPoints));
  PetscCall(PetscCalloc1(sf ? numPoints : end, &firsts));
  if (sf) PetscCall(PetscSFGetGraph(sf, NULL, &numLeaves, &leaves, NULL));
  for (PetscInt k = 0; k < numLeaves; k++) firsts[leaves ? leaves[k] : k] = -1;
  for (PetscInt p = start; p < end; p++) {
    const PetscInt size = CountOn(u->section, p);

    if (!size) continue;
    PetscCall(NumberPoint(given, p, components, size, numbers + u->section->atlasOff[p - start], &count));
    if (count && count < size) u->wholeNodes = PETSC_FALSE;
    if (!firsts[p]) firsts[p] = owned, owned += count;
  }
  PetscCall(PetscLayoutCreateFromSizes(PetscObjectComm((PetscObject)dm), owned, PETSC_DECIDE, 1, &u->layout));
  for (PetscInt p = start; p < end; p++) firsts[p] += u->layout->rstart;
  if (sf) PetscCall(PetscSFBcastBegin(sf, MPIU_INT, firsts, firsts, MPI_REPLACE));
  if (sf) PetscCall(PetscSFBcastEnd(sf, MPIU_INT, firsts, firsts, MPI_REPLACE));
  for (PetscInt p = start, k = 0; p < end; p++)
    for (PetscInt size = CountOn(u->section, p); size--; k++) numbers[k] += numbers[k] < 0 ? 0 : firsts[p];
  PetscCall(PetscFree(firsts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateLike(DM dm, PetscSection given, PetscInt dim, const PetscInt numDof[], PetscInt components,
                                 LowerUnknowns *u)
{
  PetscInt size, *numbers;

  PetscFunctionBegin;
  *u = (LowerUnknowns){.wholeNodes = PETSC_TRUE};
  PetscCall(CreateBareSection(dm, given, dim, numDof, &u->section));
  PetscCall(SectionGetSize(u->section, PETSC_FALSE, &size));
  PetscCall(PetscMalloc1(size, &numbers));
  PetscCall(NumberEntries(dm, given, components, u, numbers));
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, size, numbers, PETSC_OWN_POINTER, &u->numbers));
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)dm), &u->wholeNodes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LowerUnknownsCreate(DM dm, PetscFE fe, LowerUnknowns *u)
{
  PetscSection    given;
  PetscInt        components, dim;
  const PetscInt *numDof;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &given));
  PetscCall(PetscFEGetSpatialDimension(fe, &dim));
  PetscCall(PetscFEGetNumDof(fe, &numDof));
  PetscCall(PetscFEGetNumComponents(fe, &components));
  PetscCall(CreateLike(dm, given, dim, numDof, components, u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { ABSENT, FREE, CONSTRAINED };

/* Each point gets the most that it, or a point that has it in its closure on any rank, has in the DM's section. */
static PetscErrorCode MarkClosures(DM dm, PetscInt numPoints, int marks[])
{
  PetscSection given;
  PetscInt     depth, start, end, size;
  PetscSF      sf;
  int         *copy;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &given));
  for (PetscInt p = 0; p < numPoints; p++)
    marks[p] = CountConstrainedOn(given, p) ? CONSTRAINED : CountOn(given, p) ? FREE : ABSENT;
  PetscCall(DMPlexGetDepth(dm, &depth));
  for (; depth > 0; depth--) {
    PetscCall(DMPlexGetDepthStratum(dm, depth, &start, &end));
    for (PetscInt p = start; p < end; p++) {
      const PetscInt *cone;

      PetscCall(DMPlexGetConeSize(dm, p, &size));
      PetscCall(DMPlexGetCone(dm, p, &cone));
      for (PetscInt k = 0; k < size; k++) marks[cone[k]] = PetscMax(marks[cone[k]], marks[p]);
    }
  }
  PetscCall(GetOwnerSF(dm, &sf));
  if (!sf) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(numPoints, &copy));
  PetscCall(PetscArraycpy(copy, marks, numPoints));
  PetscCall(PetscSFReduceBegin(sf, MPI_INT, marks, copy, MPI_MAX));
  PetscCall(PetscSFReduceEnd(sf, MPI_INT, marks, copy, MPI_MAX));
  PetscCall(PetscArraycpy(marks, copy, numPoints));
  PetscCall(PetscSFBcastBegin(sf, MPI_INT, copy, marks, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(sf, MPI_INT, copy, marks, MPI_REPLACE));
  PetscCall(PetscFree(copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LowerUnknownsCreateOnClosure(DM dm, PetscInt dim, const PetscInt numDof[], PetscBool constrained,
                                            LowerUnknowns *u)
{
  PetscSection like;
  PetscInt     numPoints;
  int         *marks;

  PetscFunctionBegin;
  PetscCall(DMPlexGetChart(dm, NULL, &numPoints));
  PetscCall(PetscCalloc1(numPoints, &marks));
  PetscCall(MarkClosures(dm, numPoints, marks));
  PetscCall(PetscSectionCreate(PETSC_COMM_SELF, &like));
  PetscCall(PetscSectionSetChart(like, 0, numPoints));
  for (PetscInt p = 0; p < numPoints; p++) {
    PetscCall(PetscSectionSetDof(like, p, marks[p] != ABSENT));
    if (constrained && marks[p] == CONSTRAINED) PetscCall(PetscSectionSetConstraintDof(like, p, 1));
  }
  PetscCall(PetscSectionSetUp(like));
  for (PetscInt p = 0; p < numPoints && constrained; p++)
    if (marks[p] == CONSTRAINED) PetscCall(PetscSectionSetConstraintIndices(like, p, &(PetscInt){0}));
  PetscCall(PetscFree(marks));
  PetscCall(CreateLike(dm, like, dim, numDof, 1, u));
  PetscCall(PetscSectionDestroy(&like));
  u->wholeNodes = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LowerUnknownsDestroy(LowerUnknowns *u)
{
  PetscFunctionBegin;
  PetscCall(PetscSectionDestroy(&u->section));
  PetscCall(PetscLayoutDestroy(&u->layout));
  PetscCall(ISDestroy(&u->numbers));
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
  PetscBool rotated;
  PetscFE   fe;
  DMLabel   label;

  PetscFunctionBegin;
  PetscCall(DMGetField(dm, 0, &label, NULL));
  PetscCall(PlexCreateLowerElement(dm, degree, &fe));
  PetscCall(DMClone(dm, lower));
  PetscCall(DMSetField(*lower, 0, label, (PetscObject)fe));
  PetscCall(DMCreateDS(*lower));
  PetscCall(CreateSection(dm, fe, label, *lower));
  PetscCall(DMHasBasisTransform(dm, &rotated));
  if (rotated) PetscCall(DMCopyTransform(dm, *lower));
  PetscCall(PetscFEDestroy(&fe));
  PetscFunctionReturn(PETSC_SUCCESS);
}
