/* Lists of mesh points, and their shapes. */
#pragma once

#include "fe/rule.h"
#include <petscdmplex.h>

/* The points of a depth that have this value in the label; all of them if there is no label. For PetscFree(). */
PetscErrorCode PlexListPoints(DM dm, PetscInt depth, DMLabel label, PetscInt value, PetscInt *count,
                              PetscInt *points[]);

/* Moves the cells that touch a point of another rank to the end, keeping the order otherwise. */
PetscErrorCode PlexOrderCells(DM dm, PetscInt count, PetscInt cells[]);

/* The type of the element's reference cell. */
PetscErrorCode GetReferenceShape(PetscFE fe, DMPolytopeType *shape);

/* The first of the points that does not have this shape, or -1. Tensor-product cells count as their plain kind. */
PetscErrorCode PlexFindOtherShape(DM dm, PetscInt count, const PetscInt points[], DMPolytopeType shape,
                                  PetscInt *other);

PetscErrorCode RuleCreateFromQuadrature(PetscQuadrature quadrature, Rule *rule);

/* The range of DMPlexGetSimplexOrBoxCells(), which sorts and hashes the types of all points in each call. */
PetscErrorCode PlexGetOrdinaryCells(DM dm, PetscInt *start, PetscInt *end);

static inline PetscBool IsOrdinaryCell(DMPolytopeType type)
{
  return !DMPolytopeTypeIsHybrid(type) && type != DM_POLYTOPE_FV_GHOST;
}
