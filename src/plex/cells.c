#include "plex/cells.h"
#include "plex/ownership.h"
#include <petsc/private/dmlabelimpl.h>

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

/* Exchanges the depth label's set of all cells with another one. */
static PetscErrorCode SwapCells(DM dm, IS *cells)
{
  PetscInt depth, index;
  DMLabel  depths;
  IS       other = *cells;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepth(dm, &depth));
  PetscCall(DMPlexGetDepthLabel(dm, &depths));
  PetscCall(DMLabelGetValueIndex(depths, depth, &index));
  *cells                = depths->points[index];
  depths->points[index] = other;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A label that is read-only keeps its sorted lists. */
PetscErrorCode PlexFreezeLabels(DM dm, IS *cells)
{
  PetscInt count, depth, *points;
  DMLabel  types, depths;

  PetscFunctionBegin;
  *cells = NULL;
  PetscCall(DMPlexGetDepth(dm, &depth));
  PetscCall(DMPlexGetDepthLabel(dm, &depths));
  if (depth < 0 || depths->readonly) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMPlexGetCellTypeLabel(dm, &types));
  if (types->readonly) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt k = 0; k < types->numStrata; k++)
    PetscCall(DMLabelGetStratumBounds(types, types->stratumValues[k], NULL, NULL));
  PetscCall(PlexListPoints(dm, depth, depths, depth, &count, &points));
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, count, points, PETSC_OWN_POINTER, cells));
  PetscCall(ISSetInfo(*cells, IS_SORTED, IS_LOCAL, PETSC_TRUE, PETSC_TRUE));
  PetscCall(SwapCells(dm, cells));
  types->readonly = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexThawLabels(DM dm, IS *cells)
{
  DMLabel types;

  PetscFunctionBegin;
  if (!*cells) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMPlexGetCellTypeLabel(dm, &types));
  types->readonly = PETSC_FALSE;
  PetscCall(SwapCells(dm, cells));
  PetscCall(ISDestroy(cells));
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
