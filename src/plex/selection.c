#include "plex/selection.h"
#include "plex/cells.h"
#include "plex/facets.h"
#include "plex/ownership.h"
#include <petscsf.h>

/* Whether the residual of a natural condition leaves out the facets that other ranks own. */
#define RESIDUAL_SKIPS_FOREIGN_FACETS PETSC_VERSION_GE(3, 25, 0)

/* A facet that is offered to the rank of its first cell. */
typedef struct {
  PetscInt group, value, point; /* as that rank numbers it; -1 once it has been taken */
  PetscInt selection, facet, rank;
} Offer;

typedef struct {
  DM              dm;
  Ownership       ownership;
  PetscInt        count;
  Selection      *selections;
  PetscSegBuffer *candidates; /* for each selection */
} Search;

static PetscBool GoesWithFirstCell(const Selection *s)
{
  return s->onFaces && s->label && !s->side && !s->likePETSc;
}

static PetscErrorCode AddCandidate(const Search *search, PetscInt selection, PetscInt point)
{
  PetscInt *slot;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferGetInts(search->candidates[selection], 1, &slot));
  *slot = point;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lists a selection's points on this rank. *between becomes true if a facet's cells have different owners. */
static PetscErrorCode ListPoints(const Search *search, Selection *s, PetscInt *count, PetscInt *points[],
                                 PetscBool *between)
{
  Ownership o = search->ownership;
  PetscInt  depth;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepth(search->dm, &depth));
  PetscCall(PlexListPoints(search->dm, depth - s->onFaces, s->label, s->value, count, points));
  for (PetscInt k = 0; k < *count; k++) {
    const PetscInt point = (*points)[k], at = point - o->firstFacet;

    if (PetscBTLookup(o->foreign, point)) s->shared = PETSC_TRUE;
    if (GoesWithFirstCell(s) && o->near && o->near[at].rank != o->far[at].rank) *between = PETSC_TRUE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int CompareOffers(const void *first, const void *second)
{
  const Offer *a = first, *b = second;

  return a->group != b->group ? (a->group > b->group) - (a->group < b->group)
                              : (a->value > b->value) - (a->value < b->value);
}

/* Takes the offers for which this rank has a selection. */
static PetscErrorCode TakeOffers(const Search *search, PetscInt count, Offer offers[])
{
  size_t numWanted = 0;
  Offer *wanted;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(search->count + 1, &wanted));
  for (PetscInt k = 0; k < search->count; k++) {
    const Selection *s = &search->selections[k];

    if (GoesWithFirstCell(s)) wanted[numWanted++] = (Offer){s->group, s->value, .selection = k};
  }
  qsort(wanted, numWanted, sizeof *wanted, CompareOffers);
  for (PetscInt k = 0; k < count; k++) {
    const Offer *match = bsearch(&offers[k], wanted, numWanted, sizeof *wanted, CompareOffers);

    if (!match) continue;
    PetscCall(AddCandidate(search, match->selection, offers[k].point));
    offers[k].point = -1;
  }
  PetscCall(PetscFree(wanted));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A program may name only the label values that a rank has. Then an offer comes back, and the facet stays here. */
static PetscErrorCode Exchange(const Search *search, PetscInt count, Offer offers[])
{
  const PetscInt *numReceived;
  PetscSFNode    *targets;
  MPI_Datatype    type;
  Offer          *received;
  PetscSF         sf;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(count, &targets));
  for (PetscInt k = 0; k < count; k++) targets[k] = (PetscSFNode){.rank = offers[k].rank, .index = 0};
  PetscCall(PetscSFCreate(PetscObjectComm((PetscObject)search->dm), &sf));
  PetscCall(PetscSFSetGraph(sf, 1, count, NULL, PETSC_OWN_POINTER, targets, PETSC_OWN_POINTER));
  PetscCall(PetscSFComputeDegreeBegin(sf, &numReceived));
  PetscCall(PetscSFComputeDegreeEnd(sf, &numReceived));
  PetscCall(PetscMalloc1(*numReceived, &received));
  PetscCallMPI(MPI_Type_contiguous(sizeof(Offer) / sizeof(PetscInt), MPIU_INT, &type));
  PetscCallMPI(MPI_Type_commit(&type));
  PetscCall(PetscSFGatherBegin(sf, type, offers, received));
  PetscCall(PetscSFGatherEnd(sf, type, offers, received));
  PetscCall(TakeOffers(search, *numReceived, received));
  PetscCall(PetscSFScatterBegin(sf, type, received, offers));
  PetscCall(PetscSFScatterEnd(sf, type, received, offers));
  for (PetscInt k = 0; k < count; k++)
    if (offers[k].point >= 0) PetscCall(AddCandidate(search, offers[k].selection, offers[k].facet));
  PetscCall(PetscSFDestroy(&sf));
  PetscCallMPI(MPI_Type_free(&type));
  PetscCall(PetscFree(received));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeps each listed point as a candidate, or offers it to another rank. */
static PetscErrorCode Deal(const Search *search, const PetscInt counts[], PetscInt *const points[])
{
  MPI_Comm       comm      = PetscObjectComm((PetscObject)search->dm);
  Ownership      o         = search->ownership;
  PetscInt       numOffers = 0;
  PetscSegBuffer offers;
  PetscMPIInt    rank;
  PetscBool      none;
  Offer         *offer;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCall(PetscSegBufferCreate(sizeof(Offer), 64, &offers));
  for (PetscInt n = 0; n < search->count; n++) {
    Selection *s = &search->selections[n];

    PetscCall(PetscSegBufferCreate(sizeof(PetscInt), counts[n] + 1, &search->candidates[n]));
    for (const PetscInt *point = points[n]; point < points[n] + counts[n]; point++) {
      const RankPoint to = GoesWithFirstCell(s) && o->near ? o->near[*point - o->firstFacet] : (RankPoint){rank};

      if (to.rank == rank) PetscCall(AddCandidate(search, n, *point));
      else {
        PetscCall(PetscSegBufferGet(offers, 1, &offer));
        *offer    = (Offer){s->group, s->value, to.point, n, *point, to.rank};
        s->shared = PETSC_TRUE;
        numOffers++;
      }
    }
  }
  none = !numOffers;
  PetscCall(OnAllRanks(comm, &none));
  PetscCall(PetscSegBufferExtractInPlace(offers, &offer));
  if (!none) PetscCall(Exchange(search, numOffers, offer));
  PetscCall(PetscSegBufferDestroy(&offers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With a side, a facet goes with each owned cell on that side. */
static PetscErrorCode SelectFacet(DM dm, Ownership o, PetscInt facet, Selection *s)
{
  PetscInt  size, first = 0;
  PetscBool inner;

  PetscFunctionBegin;
  PetscCall(DMPlexGetSupportSize(dm, facet, &size));
  if (!size && !PetscBTLookup(o->joined, facet)) s->orphan = facet;
  inner = size > 1 || PetscBTLookup(o->joined, facet);
  if (!s->likePETSc) PetscCall(OwnershipGetSide(dm, o, facet, &first));
  else if (RESIDUAL_SKIPS_FOREIGN_FACETS && PetscBTLookup(o->foreign, facet)) first = -1;
  for (PetscInt k = first; k >= 0 && k < PetscMin(size, s->side ? 2 : first + 1); k++) {
    PetscBool taken = s->label || !inner;
    PetscInt  cell, face;

    PetscCall(PlexGetFacetCell(dm, facet, k, &cell, &face));
    if (s->side) PetscCall(DMLabelStratumHasPoint(s->side, s->sideValue, cell, &taken));
    if (!taken || (s->side && PetscBTLookup(o->foreign, cell))) continue;
    s->twoSided          = s->twoSided || (inner && !s->side);
    s->points[s->count]  = facet;
    s->cells[s->count]   = cell;
    s->sides[s->count]   = k;
    s->faces[s->count++] = face;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Select(DM dm, Ownership o, PetscSegBuffer candidates, Selection *s)
{
  const size_t sides = !s->onFaces ? 0 : s->side ? 2 : 1;
  PetscInt     count, *points;
  PetscCount   size;

  PetscFunctionBegin;
  s->orphan = -1;
  PetscCall(PetscSegBufferGetSize(candidates, &size));
  PetscCall(PetscIntCast(size, &count));
  PetscCall(PetscSegBufferExtractInPlace(candidates, &points));
  if (GoesWithFirstCell(s)) PetscCall(PetscSortRemoveDupsInt(&count, points));
  PetscCall(PetscMalloc4(PetscMax(sides, 1) * count, &s->points, sides * count, &s->cells, sides * count, &s->faces,
                         sides * count, &s->sides));
  for (PetscInt k = 0; k < count; k++) {
    if (s->onFaces) PetscCall(SelectFacet(dm, o, points[k], s));
    else if (s->likePETSc || !PetscBTLookup(o->foreign, points[k])) s->points[s->count++] = points[k];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SelectionFillAll(DM dm, PetscInt count, Selection selections[])
{
  MPI_Comm  comm    = PetscObjectComm((PetscObject)dm);
  Search    search  = {dm, NULL, count, selections};
  PetscBool onCells = PETSC_TRUE, between = PETSC_FALSE, within;
  PetscInt *counts, **points;

  PetscFunctionBegin;
  PetscCall(OwnershipGet(dm, &search.ownership));
  for (PetscInt n = 0; n < count; n++) onCells = onCells && !selections[n].onFaces;
  PetscCall(OnAllRanks(comm, &onCells));
  if (!onCells) PetscCall(OwnershipFindFacets(dm, search.ownership));
  PetscCall(PetscMalloc3(count, &counts, count, &points, count, &search.candidates));
  for (PetscInt n = 0; n < count; n++) PetscCall(ListPoints(&search, &selections[n], &counts[n], &points[n], &between));
  within = !between;
  if (!onCells) PetscCall(OnAllRanks(comm, &within));
  if (!within) PetscCall(OwnershipOrderFacets(dm, search.ownership));
  PetscCall(Deal(&search, counts, points));
  for (PetscInt n = 0; n < count; n++) {
    PetscCall(Select(dm, search.ownership, search.candidates[n], &selections[n]));
    PetscCall(PetscSegBufferDestroy(&search.candidates[n]));
    PetscCall(PetscFree(points[n]));
  }
  PetscCall(PetscFree3(counts, points, search.candidates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SelectionDestroy(Selection *s)
{
  PetscFunctionBegin;
  PetscCall(PetscFree4(s->points, s->cells, s->faces, s->sides));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SelectionSetFirst(DM dm, const Selection *s, PetscBool first)
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < s->count; k++) {
    const PetscInt *support;
    PetscInt        other;

    if (!s->sides[k]) continue;
    PetscCall(DMPlexGetSupport(dm, s->points[k], &support));
    if ((support[0] == s->cells[k]) == first) continue;
    other = support[first ? 0 : s->sides[k]];
    PetscCall(DMPlexInsertSupport(dm, s->points[k], first ? 0 : s->sides[k], s->cells[k]));
    PetscCall(DMPlexInsertSupport(dm, s->points[k], first ? s->sides[k] : 0, other));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
