#include "plex/order.h"
#include "operator/fit.h"
#include "operator/tune.h"
#include "plex/cells.h"
#include "plex/coordinates.h"

enum {
  WINDOW      = 32,
  NUM_WINDOWS = 64,
  MOST_FACES  = 6,
  CURVE_BITS  = 17 /* for each direction: a double holds all three */
};

/* Whether few faces lie between cells that are close in the list. In a row of hexahedra, a third do. */
static PetscErrorCode AreScattered(DM dm, PetscInt count, const PetscInt cells[], PetscBool *scattered)
{
  PetscInt listed = 0, distinct = 0;

  PetscFunctionBegin;
  for (PetscInt64 w = 0; w < NUM_WINDOWS && count >= WINDOW; w++) {
    PetscInt faces[WINDOW * MOST_FACES], n = 0;

    for (int k = 0; k < WINDOW; k++) {
      const PetscInt  cell = cells[w * (count - WINDOW) / NUM_WINDOWS + k];
      const PetscInt *cone;
      PetscInt        size;

      PetscCall(DMPlexGetConeSize(dm, cell, &size));
      PetscCall(DMPlexGetCone(dm, cell, &cone));
      for (PetscInt f = 0; f < PetscMin(size, MOST_FACES); f++) faces[n++] = cone[f];
    }
    listed += n;
    PetscCall(PetscSortRemoveDupsInt(&n, faces));
    distinct += n;
  }
  *scattered = 8 * (listed - distinct) < listed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HasNodesBetweenVertices(DM dm, PetscBool *has)
{
  PetscInt     start, end, embed, size;
  PetscSection section;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepthStratum(dm, 0, &start, &end));
  PetscCall(DMGetCoordinateDim(dm, &embed));
  PetscCall(DMGetCoordinateSection(dm, &section));
  PetscCall(PetscSectionGetStorageSize(section, &size));
  *has = size > (PetscInt64)embed * (end - start);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves *outlines NULL unless the cells have one ordinary shape, and coordinates that kernels can read. */
static PetscErrorCode ReadOutlines(DM dm, PetscInt count, const PetscInt cells[], CellOutline *outlines[])
{
  PetscErrorCode  status = PETSC_SUCCESS;
  DMPolytopeType  type;
  CellCoordinates x;
  PetscInt        other;
  Rule            corners;

  PetscFunctionBegin;
  PetscCall(DMPlexGetCellType(dm, cells[0], &type));
  PetscCall(PlexFindOtherShape(dm, count, cells, type, &other));
  if (other >= 0 || !IsOrdinaryCell(type) || type == DM_POLYTOPE_PYRAMID) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(RuleCreateAtCorners((int)DMPolytopeTypeGetDim(type), PETSC_FALSE, &corners));
  PetscCall(PlexOpenCoordinates(dm, count, cells, corners, PETSC_FALSE, &x));
  PetscCall(Release(&corners));
  if (x.mesh) {
    PetscCall(PetscMalloc1(count, outlines));
    status = GeometryOutline(x.basis, x.embed, count, CellCoordinatesRead, &x, *outlines);
  }
  PetscCall(CellCoordinatesDestroy(&x));
  if (status) PetscCall(PetscFree(*outlines));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each cell's place on Morton's curve through a cube around them all. */
static void FindPlacesOnCurve(PetscInt count, const CellOutline outlines[], PetscReal keys[])
{
  const int cuts   = 1 << CURVE_BITS;
  double    low[3] = {PETSC_MAX_REAL, PETSC_MAX_REAL, PETSC_MAX_REAL}, extent = 0;

  for (PetscInt c = 0; c < count; c++)
    for (int e = 0; e < 3; e++) low[e] = fmin(low[e], outlines[c].center[e]);
  for (PetscInt c = 0; c < count; c++)
    for (int e = 0; e < 3; e++) extent = fmax(extent, outlines[c].center[e] - low[e]);
  for (PetscInt c = 0; c < count; c++) {
    PetscInt64 key = 0;

    for (int e = 0; e < 3; e++) {
      const int slab = (int)fmin(cuts * (outlines[c].center[e] - low[e]) / extent, cuts - 1); /* also of a NaN */

      for (int bit = 0; bit < CURVE_BITS; bit++) key |= (PetscInt64)(slab >> bit & 1) << (3 * bit + e);
    }
    keys[c] = (PetscReal)key;
  }
}

/* The cells that need more than the `plain` kind of geometry come last. */
static PetscErrorCode Order(PetscInt count, const PetscInt cells[], const CellOutline outlines[], PetscBool scattered,
                            int plain, PetscInt ordered[])
{
  PetscInt  *sequence, n = 0;
  PetscReal *keys;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(count, &keys, count, &sequence));
  for (PetscInt c = 0; c < count; c++) sequence[c] = c;
  if (scattered) {
    FindPlacesOnCurve(count, outlines, keys);
    PetscCall(PetscSortRealWithArrayInt(count, keys, sequence));
  }
  for (int last = 0; last < 2; last++)
    for (PetscInt c = 0; c < count; c++)
      if ((outlines[sequence[c]].kind > plain) == last) ordered[n++] = cells[sequence[c]];
  PetscCall(PetscFree2(keys, sequence));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Few cells fit the caches in any order, and would not repay a second set of kernels. */
PetscErrorCode PlexImproveOrder(DM dm, const Backend *backend, PetscInt count, const PetscInt cells[],
                                PetscInt *numFirst, PetscInt *ordered[])
{
  int            fewest    = backend->onDevice ? 20000 : 2000;
  PetscInt       straight  = 0;
  CellOutline   *outlines  = NULL;
  PetscBool      scattered = PETSC_FALSE, mayBeCurved = PETSC_FALSE;
  DMPolytopeType type;

  PetscFunctionBegin;
  *numFirst = count;
  *ordered  = NULL;
  PetscCall(Tune("-cells", 1, INT_MAX, &fewest));
  if (count < fewest) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AreScattered(dm, count, cells, &scattered));
  PetscCall(HasNodesBetweenVertices(dm, &mayBeCurved));
  if (scattered || mayBeCurved) PetscCall(ReadOutlines(dm, count, cells, &outlines));
  if (!outlines) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMPlexGetCellType(dm, cells[0], &type));
  /* A simplex with one curved edge can be multilinear too. */
  const int plain =
      DMPolytopeTypeGetNumVertices(type) == DMPolytopeTypeGetDim(type) + 1 ? GEOMETRY_AFFINE : GEOMETRY_MULTILINEAR;

  for (PetscInt c = 0; c < count; c++) straight += outlines[c].kind <= plain;
  if (straight > count / 2) *numFirst = straight;
  PetscCall(PetscInfo(dm, "Of %" PetscInt_FMT " cells, %" PetscInt_FMT " are curved; they are %s\n", count,
                      count - straight, scattered ? "sorted by position" : "in a good order"));
  if (scattered || *numFirst < count) {
    PetscCall(PetscMalloc1(count, ordered));
    PetscCall(Order(count, cells, outlines, scattered, *numFirst < count ? plain : GEOMETRY_MAPPED, *ordered));
  }
  PetscCall(PetscFree(outlines));
  PetscFunctionReturn(PETSC_SUCCESS);
}
