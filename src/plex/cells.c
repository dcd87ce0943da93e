#include "plex/cells.h"
#include "plex/ownership.h"

PetscErrorCode PlexListPoints(DM dm, PetscInt depth, DMLabel label, PetscInt value, PetscInt *count, PetscInt *points[])
{
  const PetscInt *marked = NULL;
  PetscInt        start, end, candidates = 0;
  IS              stratum = NULL;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepthStratum(dm, depth, &start, &end));
  if (depth < 0) end = start;
  if (label) PetscCall(DMLabelGetStratumIS(label, value, &stratum));
  else candidates = end - start;
  if (stratum) PetscCall(ISGetLocalSize(stratum, &candidates));
  if (stratum) PetscCall(ISGetIndices(stratum, &marked));
  PetscCall(PetscMalloc1(candidates, points));
  *count = 0;
  for (PetscInt k = 0; k < candidates; k++) {
    const PetscInt point = marked ? marked[k] : start + k;

    if (point >= start && point < end) (*points)[(*count)++] = point;
  }
  if (stratum) PetscCall(ISRestoreIndices(stratum, &marked));
  PetscCall(ISDestroy(&stratum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexOrderCells(DM dm, PetscInt count, PetscInt cells[])
{
  PetscInt *outer, numInner = 0, numOuter = 0;
  Ownership ownership;

  PetscFunctionBegin;
  PetscCall(OwnershipGet(dm, &ownership));
  PetscCall(PetscMalloc1(count, &outer));
  for (PetscInt k = 0; k < count; k++) {
    if (PetscBTLookup(ownership->outer, cells[k])) outer[numOuter++] = cells[k];
    else cells[numInner++] = cells[k];
  }
  PetscCall(PetscArraycpy(cells + numInner, outer, numOuter));
  PetscCall(PetscFree(outer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GetReferenceShape(PetscFE fe, DMPolytopeType *shape)
{
  PetscDualSpace dual;
  DM             reference;

  PetscFunctionBegin;
  PetscCall(PetscFEGetDualSpace(fe, &dual));
  PetscCall(PetscDualSpaceGetDM(dual, &reference));
  PetscCall(DMPlexGetCellType(reference, 0, shape));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexFindOtherShape(DM dm, PetscInt count, const PetscInt points[], DMPolytopeType shape, PetscInt *other)
{
  PetscFunctionBegin;
  *other = -1;
  for (PetscInt k = 0; k < count && *other < 0; k++) {
    DMPolytopeType type;

    PetscCall(DMPlexGetCellType(dm, points[k], &type));
    if (DMPolytopeTypeGetNumVertices(type) != DMPolytopeTypeGetNumVertices(shape)) *other = points[k];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RuleCreateFromQuadrature(PetscQuadrature quadrature, Rule *rule)
{
  const PetscReal *points, *weights;
  PetscInt         dim, count;

  PetscFunctionBegin;
  PetscCall(PetscQuadratureGetData(quadrature, &dim, NULL, &count, &points, &weights));
  PetscCall(RuleCreate((int)dim, (int)count, points, weights, PETSC_TRUE, rule));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexGetOrdinaryCells(DM dm, PetscInt *start, PetscInt *end)
{
  DMPolytopeType type;

  PetscFunctionBegin;
  PetscCall(DMPlexGetHeightStratum(dm, 0, start, end));
  for (; *start < *end; ++*start) {
    PetscCall(DMPlexGetCellType(dm, *start, &type));
    if (IsOrdinaryCell(type)) break;
  }
  for (; *start < *end; --*end) {
    PetscCall(DMPlexGetCellType(dm, *end - 1, &type));
    if (IsOrdinaryCell(type)) break;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
