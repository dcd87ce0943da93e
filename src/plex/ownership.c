#include "plex/ownership.h"
#include "plex/facets.h"
#include <petscsf.h>

static PetscErrorCode OwnershipClear(void *object)
{
  Ownership o = object;

  PetscFunctionBegin;
  PetscCall(PetscBTDestroy(&o->foreign));
  PetscCall(PetscBTDestroy(&o->outer));
  PetscCall(PetscBTDestroy(&o->joined));
  PetscCall(PetscFree2(o->near, o->far));
  o->ordered = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MarkStar(DM dm, PetscInt point, PetscBT marked)
{
  const PetscInt *support;
  PetscInt        size;

  PetscFunctionBegin;
  if (PetscBTLookupSet(marked, point)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMPlexGetSupportSize(dm, point, &size));
  PetscCall(DMPlexGetSupport(dm, point, &support));
  for (PetscInt s = 0; s < size; s++) PetscCall(MarkStar(dm, support[s], marked));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindOwners(DM dm, void *object)
{
  Ownership       o = object;
  const PetscInt *leaves;
  PetscInt        numLeaves, end;
  PetscSF         sf;

  PetscFunctionBegin;
  PetscCall(OwnershipClear(o));
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, NULL, &numLeaves, &leaves, NULL));
  PetscCall(DMPlexGetChart(dm, NULL, &end));
  PetscCall(PetscBTCreate(PetscMax(end, 0), &o->foreign));
  PetscCall(PetscBTCreate(PetscMax(end, 0), &o->outer));
  for (PetscInt k = 0; k < numLeaves; k++) {
    PetscCall(PetscBTSet(o->foreign, leaves ? leaves[k] : k));
    PetscCall(MarkStar(dm, leaves ? leaves[k] : k, o->outer));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OwnershipGet(DM dm, Ownership *o)
{
  PetscFunctionBegin;
  PetscCall(SharedGetOn(dm, "CeedGenOwnership", OwnershipClear, o));
  PetscCall(SignatureRefresh(PETSC_COMM_SELF, dm, SignTopology, &(*o)->signature, FindOwners, *o));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OwnershipGetSide(DM dm, Ownership o, PetscInt facet, PetscInt *side)
{
  const PetscInt *support;

  PetscFunctionBegin;
  PetscCall(DMPlexGetSupport(dm, facet, &support));
  PetscCall(DMPlexGetSupportSize(dm, facet, side));
  for (PetscInt k = 0; k < *side; k++) {
    if (PetscBTLookup(o->foreign, support[k])) continue;
    *side = k;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  *side = -1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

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

/* Gives every copy of a mesh point the reduction of all the copies' values. */
static PetscErrorCode Combine(DM dm, MPI_Datatype type, MPI_Op op, void *values)
{
  PetscSF sf;

  PetscFunctionBegin;
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFReduceBegin(sf, type, values, values, op));
  PetscCall(PetscSFReduceEnd(sf, type, values, values, op));
  PetscCall(PetscSFBcastBegin(sf, type, values, values, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(sf, type, values, values, MPI_REPLACE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The lowest or the highest rank that owns a cell of each facet. Without any cell, a facet stays where it is. */
static PetscErrorCode FindRanks(DM dm, Ownership o, PetscInt numFacets, PetscBool lowest, RankPoint found[])
{
  PetscInt    end, side;
  PetscMPIInt rank;
  RankPoint  *all;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(PetscObjectComm((PetscObject)dm), &rank));
  PetscCall(DMPlexGetChart(dm, NULL, &end));
  PetscCall(PetscCalloc1(PetscMax(end, 0), &all));
  for (PetscInt f = o->firstFacet; f < o->firstFacet + numFacets; f++) {
    PetscCall(OwnershipGetSide(dm, o, f, &side));
    all[f] = side >= 0 ? (RankPoint){rank, f} : (RankPoint){lowest ? PETSC_INT_MAX : -1, -1};
  }
  PetscCall(Combine(dm, MPIU_2INT, lowest ? MPI_MINLOC : MPI_MAXLOC, all));
  for (PetscInt k = 0, f = o->firstFacet; k < numFacets; k++, f++)
    found[k] = all[f].point < 0 ? (RankPoint){rank, f} : all[f];
  PetscCall(PetscFree(all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OwnershipFindFacets(DM dm, Ownership o)
{
  MPI_Comm    comm  = PetscObjectComm((PetscObject)dm);
  PetscBool   found = o->joined != NULL;
  PetscInt    end, numRoots;
  PetscMPIInt size;
  PetscSF     sf;

  PetscFunctionBegin;
  PetscCall(OnAllRanks(comm, &found));
  if (found) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscBTDestroy(&o->joined));
  PetscCall(PetscFree2(o->near, o->far));
  o->ordered = PETSC_FALSE;
  PetscCall(DMPlexGetChart(dm, NULL, &end));
  PetscCall(PetscBTCreate(PetscMax(end, 0), &o->joined));
  PetscCall(MarkSeams(dm, o->joined));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, &numRoots, NULL, NULL, NULL));
  if (size == 1 || numRoots < 0) PetscFunctionReturn(PETSC_SUCCESS);
  o->firstFacet = end;
  if (end > 0) PetscCall(DMPlexGetHeightStratum(dm, 1, &o->firstFacet, &end));
  PetscCall(PetscMalloc2(end - o->firstFacet + 1, &o->near, end - o->firstFacet + 1, &o->far));
  PetscCall(FindRanks(dm, o, end - o->firstFacet, PETSC_TRUE, o->near));
  PetscCall(FindRanks(dm, o, end - o->firstFacet, PETSC_FALSE, o->far));
  for (PetscInt k = 0; k < end - o->firstFacet; k++)
    if (o->near[k].rank != o->far[k].rank) PetscCall(PetscBTSet(o->joined, o->firstFacet + k));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On one rank, a facet's first cell is the one with the lower number. Distribution keeps that order only within a rank.
   Between ranks, each of these tells it on some meshes, and the facets within the ranks show which does on this one:
   - the cells' former numbers, if the DM has kept its migration SF;
   - their positions, in a box;
   - the facet's orientation, which DMPlexInterpolate() takes from the first cell. */
enum { BY_NUMBER, BY_POSITION, BY_ORIENTATION, NUM_CLUES };

/* Of a facet's cell, or of one cell less those of the other. */
typedef struct {
  double number, centre[3], reversed;
} Clues;

static PetscErrorCode AddCentre(DM dm, PetscInt cell, double sign, double centre[3])
{
  const PetscScalar *array;
  PetscScalar       *x;
  PetscInt           dim, embed, size;
  PetscBool          localized;
  Vec                coordinates;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMGetCoordinateDim(dm, &embed));
  PetscCall(DMGetCoordinatesLocalNoncollective(dm, &coordinates));
  PetscCall(DMPlexGetConeSize(dm, cell, &size));
  if (!coordinates || embed > 3 || size != 2 * dim) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMPlexGetCellCoordinates(dm, cell, &localized, &size, &array, &x));
  for (PetscInt k = 0; k < size; k++) centre[k % embed] += sign * x[k] * embed / size;
  PetscCall(DMPlexRestoreCellCoordinates(dm, cell, &localized, &size, &array, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddClues(DM dm, PetscInt facet, PetscInt side, double sign, Clues *clues)
{
  const PetscSFNode *origins = NULL;
  const PetscInt    *orientations, *leaves = NULL;
  PetscInt           cell, face, end, numLeaves = -1;
  PetscSF            migration;

  PetscFunctionBegin;
  PetscCall(PlexGetFacetCell(dm, facet, side, &cell, &face));
  PetscCall(DMPlexGetChart(dm, NULL, &end));
  PetscCall(DMPlexGetMigrationSF(dm, &migration));
  if (migration) PetscCall(PetscSFGetGraph(migration, NULL, &numLeaves, &leaves, &origins));
  if (origins && numLeaves == end && (!leaves || leaves[cell] == cell))
    clues->number += sign * (ldexp((double)origins[cell].rank, 32) + (double)origins[cell].index);
  PetscCall(AddCentre(dm, cell, sign, clues->centre));
  PetscCall(DMPlexGetConeOrientation(dm, cell, &orientations));
  clues->reversed += sign * (orientations[face] < 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Negative if the clue puts the cell that was added before the one that was subtracted. */
static double Compare(const Clues *difference, int clue)
{
  double longest = 0;

  for (int e = 0; e < 3; e++)
    if (fabs(difference->centre[e]) > fabs(longest)) longest = difference->centre[e];
  return clue == BY_NUMBER ? difference->number : clue == BY_POSITION ? longest : difference->reversed;
}

/* counts[clue] are the facets that it was tried on, and those where it failed. */
static PetscErrorCode TryClues(DM dm, Ownership o, PetscInt facet, double counts[][2])
{
  const PetscInt *support;
  PetscInt        size;
  Clues           clues = {0};

  PetscFunctionBegin;
  PetscCall(DMPlexGetSupportSize(dm, facet, &size));
  PetscCall(DMPlexGetSupport(dm, facet, &support));
  if (!size || size > 2 || PetscBTLookup(o->joined, facet) || PetscBTLookup(o->foreign, support[0]))
    PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt side = 0; side < size; side++) PetscCall(AddClues(dm, facet, side, side ? -1 : 1, &clues));
  for (int clue = size == 2 ? 0 : BY_ORIENTATION; clue < NUM_CLUES; clue++) {
    counts[clue][0]++;
    counts[clue][1] += size == 2 ? !(Compare(&clues, clue) < 0) : clues.reversed;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Refinement spoils a clue on some facets inside the former cells, hence the margin. Former numbers that no facet
   contradicts need no other support. */
static int ChooseClue(double counts[][2])
{
  double least = 0.25;
  int    best  = -1;

  if (!counts[BY_NUMBER][1]) return BY_NUMBER;
  for (int clue = BY_POSITION; clue < NUM_CLUES; clue++)
    if (counts[clue][1] < least * counts[clue][0]) least = counts[clue][1] / counts[clue][0], best = clue;
  return best;
}

PetscErrorCode OwnershipOrderFacets(DM dm, Ownership o)
{
  MPI_Comm     comm                 = PetscObjectComm((PetscObject)dm);
  double       counts[NUM_CLUES][2] = {{0}};
  PetscInt     end, lastFacet = o->firstFacet, side;
  PetscMPIInt  rank;
  MPI_Datatype type;
  Clues       *clues;
  int          clue;

  PetscFunctionBegin;
  if (o->ordered) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCall(DMGetCoordinatesLocalSetUp(dm));
  PetscCall(DMGetCellCoordinatesLocalSetUp(dm));
  PetscCall(DMPlexGetChart(dm, NULL, &end));
  if (end > 0) PetscCall(DMPlexGetHeightStratum(dm, 1, NULL, &lastFacet));
  PetscCall(PetscCalloc1(PetscMax(end, 0), &clues));
  for (PetscInt f = o->firstFacet, k = 0; f < lastFacet; f++, k++) {
    PetscCall(TryClues(dm, o, f, counts));
    if ((o->near[k].rank == rank) == (o->far[k].rank == rank)) continue;
    PetscCall(OwnershipGetSide(dm, o, f, &side));
    PetscCall(AddClues(dm, f, side, o->near[k].rank == rank ? 1 : -1, &clues[f]));
  }
  PetscCallMPI(MPI_Type_contiguous(sizeof *clues / sizeof(double), MPIU_REAL, &type));
  PetscCallMPI(MPI_Type_commit(&type));
  PetscCall(Combine(dm, type, MPI_SUM, clues));
  PetscCallMPI(MPI_Type_free(&type));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, counts, 2 * NUM_CLUES, MPI_DOUBLE, MPI_SUM, comm));
  clue = ChooseClue(counts);
  for (PetscInt f = o->firstFacet, k = 0; f < lastFacet && clue >= 0; f++, k++) {
    const RankPoint lower = o->near[k];

    if (Compare(&clues[f], clue) > 0) o->near[k] = o->far[k], o->far[k] = lower;
  }
  PetscCall(PetscFree(clues));
  o->ordered = PETSC_TRUE;
  if (clue < 0)
    PetscCall(WarnOnce(comm,
                       "the mesh does not show which cell of a facet between ranks came first, so the lower rank's "
                       "is taken; if the side matters, use -dm_distribute_save_sf or DMPlexSetMigrationSF()"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
