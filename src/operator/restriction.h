/* Which entries of a vector each cell reads or adds to. Indices are coded as in interface/arguments.h. */
#pragma once

#include "interface/arguments.h"
#include "operator/domain.h"

/* As in FieldArguments. */
typedef struct {
  Buffer ranks, runs, firstRuns;
} SortedIndices;

PetscErrorCode SortedIndicesClear(SortedIndices *sorted);

typedef struct _n_Restriction {
  Shared     shared;
  Domain     domain;
  int        components, numNodes;
  int        indexSets;       /* 1 if the components of every node are adjacent, else `components` */
  int        coded;           /* the flags that occur */
  int        exclusive;       /* the entries before this one are each held exactly once */
  PetscBool  repeats;         /* some cell holds an entry twice */
  PetscInt64 firstGhostBatch; /* the batches before it touch no ghost */
  Buffer     index;
  Buffer     transforms;   /* [node][3] for each cell, a tridiagonal matrix that follows the gather; usually NULL */
  int        nodesChecked; /* whether every node is a block of the rows: 0 if unknown, else 1 or -1 */

  PetscInt numOwned, numGhosts;
  struct {
    Buffer tables; /* the places of the nodes, and the entries, starts and slots of SumArguments */
    int    crowdedNodes, crowdedEntries, numEntries;
    Kernel kernel;
  } sums;                        /* for deterministic.c, once needed */
  SortedIndices          sorted; /* for runs.c, likewise */
  struct _n_Restriction *ofRuns; /* likewise */
  struct _n_Restriction *single; /* for single.c, likewise */
} * Restriction;

/* Indices that are never stored all at once. `list` writes those of some cells; it is called for them in order, and may
   be made to start again from the first. */
typedef struct {
  PetscErrorCode (*list)(void *context, PetscInt first, PetscInt count, int indices[]);
  void     *context;
  PetscBool distinct; /* it is known that no cell holds an entry twice */
} IndexSource;

/* The indices, as [cell][component][node], refer to a vector with this many owned and ghost entries. */
PetscErrorCode RestrictionCreateFrom(Domain domain, int components, int numNodes, const IndexSource *source,
                                     PetscInt numOwned, PetscInt numGhosts, Restriction *result);

/* Each cell has entries of its own, and the vector is laid out as data for the cells. */
PetscErrorCode RestrictionCreateOwn(Domain domain, int components, int numNodes, Restriction *result);

/* The indices of some cells, of which the first begins a batch. */
PetscErrorCode RestrictionListCells(Restriction restriction, PetscInt first, PetscInt count, int indices[]);

/* A new host array like the one it was made from, for PetscFree(). */
PetscErrorCode RestrictionCopyIndices(Restriction restriction, int *result[]);

static inline int RestrictionSize(Restriction restriction)
{
  return restriction ? restriction->components * restriction->numNodes : 0;
}

static inline int IndexShift(int index, int by)
{
  return index >= 0              ? index + by
         : index == INDEX_MASKED ? index
                                 : IndexEncode(IndexOffset(index) + by, IndexFlags(index));
}

/* The place of an unmasked index in a list of the owned entries and then the ghosts. */
static inline PetscInt IndexPlace(int index, PetscInt numOwned)
{
  return IndexOffset(index) + (IndexFlags(index) & INDEX_GHOST ? numOwned : 0);
}

/* The places that some indices hold, numbered so that an array over them is never much longer than the indices are. */
typedef struct {
  PetscInt numOwned, count, *list; /* ascending; NULL stands for all places of the vector */
} Places;

/* The list is for PetscFree(). */
PetscErrorCode PlacesCreate(size_t count, const int indices[], PetscInt numOwned, PetscInt numGhosts, Places *places);

/* The number of an index's place; negative if it is masked or not listed. */
PetscInt PlacesFind(const Places *places, int index);

static inline PetscInt PlacesGet(const Places *places, PetscInt k)
{
  return places->list ? places->list[k] : k;
}

/* Replaces each index by table[its place], keeping its sign. Says whether any is left unmasked. */
PetscErrorCode IndicesTranslate(size_t count, int indices[], PetscInt numOwned, const int table[], PetscBool *any);
