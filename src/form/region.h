/* Cells or facets of one shape with a quadrature, or material points in such cells. */
#pragma once

#include "operator/integral.h"
#include "plex/coordinates.h"
#include "plex/selection.h"

enum { MAX_GROUPS = 6 };

/* What one kernel runs over. The facets that are one face of their cells make a group; any other region has one. */
typedef struct {
  Domain     domain;
  Geometry   geometry;  /* once it is needed */
  Cloud      cloud;     /* of material points */
  int        face;      /* of the reference cell, or -1 */
  Buffer     normal;    /* of that face */
  PetscBool  onMesh;    /* its cells are a DM's, so all maps of one field of a DM agree on them */
  PetscInt   firstCell; /* among the cells of all groups */
  PetscInt64 firstSlot; /* likewise among the points, with those of spare lanes */

  /* Only with the facet geometry of PETSc's own integrals. */
  Geometry testGeometry; /* for the test functions of a residual */
  Buffer   surface;      /* at the points: the coordinates, the determinant and the normal */
} CellGroup;

/* Its maker sets what comes before the cells, and zeros the rest. A rank without cells has no group. */
typedef struct {
  const Backend *backend;
  DM             dm;         /* its maker holds it; may be NULL */
  int            dim, embed; /* the second is 0 without coordinates */
  BatchHint      hint;
  DMPolytopeType shape; /* of the cells; only facets and material points need it */

  PetscInt   numCells, *cells, *facets; /* in the mesh, group after group */
  PetscBool  onFaces, atPoints;
  int        pointsInCell, numGroups;
  PetscInt64 numPoints, numSlots;
  CellGroup  groups[MAX_GROUPS];
  Buffer     maps;     /* to locate material points, as in LocateArguments */
  Basis      mapBasis; /* that of the coordinates */
} Region;

#define FOR_GROUPS(group, region) \
  for (CellGroup *group = (region)->groups; group < (region)->groups + (region)->numGroups; group++)

/* NULL stands for 0, 1, 2, ... A rule for points anywhere makes it a region of material points, with none yet. */
PetscErrorCode RegionSetCells(Region *region, PetscInt count, const PetscInt cells[], Rule rule);

/* The quadrature has the dimension of what was selected. Cells may be given by their count alone. */
PetscErrorCode RegionSetSelection(Region *region, const Selection *selection, PetscQuadrature quadrature);

/* Counts one more field, which need not be a finite element. */
PetscErrorCode BatchHintAddField(PetscObject discretization, BatchHint *hint);

/* Sizes the batches anew if the hint exceeds the region's, for a region of cells that nothing has used yet. */
PetscErrorCode RegionRaiseBatchHint(Region *region, BatchHint hint);
PetscErrorCode RegionDestroy(Region *region);

/* Data at the points of a quadrature are stored group after group, each as [batch][value][point][lane]. This is the
   place of a value, with the cells counted within the group and the points as in its rule. */
static inline size_t CellGroupSlot(const CellGroup *group, size_t size, size_t cell, size_t value, size_t point)
{
  const size_t lanes = (size_t)group->domain->lanes, points = (size_t)group->domain->rule->numPoints;

  return group->firstSlot * size + ((cell / lanes * size + value) * points + point) * lanes + cell % lanes;
}

/* An error if the basis is on a rule for points anywhere, and cannot be evaluated at such points. */
PetscErrorCode CheckBasisAtPoints(Basis basis);
