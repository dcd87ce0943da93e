#include "plex/selection.h"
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
static PetscErrorCode SelectFacet(DM dm, PetscInt facet, PetscBT foreign, PetscBT joined, Selection *s)
{
  PetscInt size;

  PetscFunctionBegin;
  PetscCall(DMPlexGetSupportSize(dm, facet, &size));
  for (PetscInt k = 0; k < PetscMin(size, s->side ? 2 : 1); k++) {
    const PetscBool inner = size > 1 || PetscBTLookup(joined, facet);
    PetscBool       taken = s->label || !inner;
    PetscInt        cell, face;

    PetscCall(PlexGetFacetCell(dm, facet, k, &cell, &face));
    if (s->side) PetscCall(DMLabelStratumHasPoint(s->side, s->sideValue, cell, &taken));
    if (!taken || PetscBTLookup(foreign, s->side ? cell : facet)) continue;
    s->twoSided          = s->twoSided || (inner && !s->side);
    s->points[s->count]  = facet;
    s->cells[s->count]   = cell;
    s->faces[s->count++] = face;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SelectionFill(DM dm, Selection *s)
{
  const size_t sides = s->onFaces ? 2 : 0;
  PetscInt     depth, end, count, *candidates;
  PetscBT      foreign, joined;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepth(dm, &depth));
  PetscCall(DMPlexGetChart(dm, NULL, &end));
  PetscCall(PlexListPoints(dm, depth - s->onFaces, s->label, s->value, &count, &candidates));
  PetscCall(PetscBTCreate(end, &foreign));
  PetscCall(PetscBTCreate(end, &joined));
  PetscCall(MarkPoints(dm, s->onFaces, foreign, joined));
  PetscCall(PetscMalloc3(PetscMax(sides, 1) * count, &s->points, sides * count, &s->cells, sides * count, &s->faces));
  for (PetscInt k = 0; k < count; k++) {
    if (s->onFaces) PetscCall(SelectFacet(dm, candidates[k], foreign, joined, s));
    else if (!PetscBTLookup(foreign, candidates[k])) s->points[s->count++] = candidates[k];
  }
  PetscCall(PetscBTDestroy(&foreign));
  PetscCall(PetscBTDestroy(&joined));
  PetscCall(PetscFree(candidates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SelectionDestroy(Selection *s)
{
  PetscFunctionBegin;
  PetscCall(PetscFree3(s->points, s->cells, s->faces));
  PetscFunctionReturn(PETSC_SUCCESS);
}
