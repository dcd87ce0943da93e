#include "operator/restriction.h"
#include "sys/threads.h"
#include <petscbt.h>

PetscErrorCode SortedIndicesClear(SortedIndices *sorted)
{
  PetscFunctionBegin;
  PetscCall(Release(&sorted->ranks));
  PetscCall(Release(&sorted->runs));
  PetscCall(Release(&sorted->firstRuns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RestrictionClear(void *object)
{
  Restriction restriction = object;

  PetscFunctionBegin;
  PetscCall(Release(&restriction->domain));
  PetscCall(Release(&restriction->index));
  PetscCall(Release(&restriction->sums.tables));
  PetscCall(SortedIndicesClear(&restriction->sorted));
  PetscCall(Release(&restriction->ofRuns));
  PetscCall(Release(&restriction->transforms));
  PetscCall(Release(&restriction->single));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlacesCreate(size_t count, const int indices[], PetscInt numOwned, PetscInt numGhosts, Places *places)
{
  PetscFunctionBegin;
  *places = (Places){numOwned, numOwned + numGhosts};
  if (count >= (size_t)places->count / 32) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(count + 1, &places->list));
  places->count = 0;
  for (size_t k = 0; k < count; k++)
    if (indices[k] != INDEX_MASKED) places->list[places->count++] = IndexPlace(indices[k], numOwned);
  PetscCall(PetscSortRemoveDupsInt(&places->count, places->list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscInt PlacesFind(const Places *places, int index)
{
  PetscInt k = index == INDEX_MASKED ? -1 : IndexPlace(index, places->numOwned);

  if (k >= 0 && places->list && PetscFindInt(k, places->count, places->list, &k)) return -1;
  return k;
}

/* One pass over the indices, which finds all that the struct says about them. Threads do what concerns one cell. */
typedef struct {
  Restriction        r;
  const IndexSource *source;
  int               *kept, *all;    /* the present cells; the second with all components, if only the first is kept */
  int               *rare, *counts; /* of each: the indices that may be coded, out of range or held by no other cell */
  PetscBT            held;          /* the entries before `exclusive` */
  int                hashBits;
  PetscInt           first; /* of the present cells */
  struct Hashed {
    PetscInt cell, place; /* 1 + the cell */
  } * hashed;             /* for each slice: the entries of its cell, unless they are known to be distinct */
  PetscBool repeats[MAX_SLICES];
} Inspection;

/* That of an owned entry becomes its offset. */
static int WithoutSign(int index)
{
  return IndexFlags(index) == INDEX_FLIPPED ? IndexOffset(index) : index;
}

/* For an index of a ghost, one that is out of range, or one that was held by no other cell. */
static PetscErrorCode InspectRare(Inspection *s, PetscInt cell, int index)
{
  Restriction r = s->r;

  PetscFunctionBeginHot;
  PetscCheck(IndexOffset(index) < (IndexFlags(index) & INDEX_GHOST ? r->numGhosts : r->numOwned), PETSC_COMM_SELF,
             PETSC_ERR_ARG_OUTOFRANGE, "Cell %" PetscInt_FMT " refers to entry %d of a vector that has %" PetscInt_FMT,
             cell, IndexOffset(index), r->numOwned);
  if (IndexFlags(index) & ~r->coded & INDEX_GHOST) r->firstGhostBatch = cell / r->domain->lanes;
  r->coded |= IndexFlags(index);
  r->exclusive = (int)PetscMin(r->exclusive, IndexPlace(index, r->numOwned));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InspectCell(Inspection *s, PetscInt cell, int count, const int rare[])
{
  const int numOwned  = (int)s->r->numOwned;
  int       exclusive = s->r->exclusive;

  PetscFunctionBeginHot;
  for (int k = 0; k < count; k++) {
    const int index = WithoutSign(rare[k]);

    if (index != rare[k]) s->r->coded |= INDEX_FLIPPED;
    if (index >= 0 && (index < exclusive ? !PetscBTLookupSet(s->held, index) : index < numOwned)) continue;
    PetscCall(InspectRare(s, cell, index));
    exclusive = s->r->exclusive;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A sign is rare until it has been seen. */
static int ListRare(Restriction r, const int indices[], int rare[restrict])
{
  const unsigned exclusive = (unsigned)r->exclusive, shared = (unsigned)r->numOwned - exclusive;
  const int      signs = r->coded & INDEX_FLIPPED;
  int            count = 0;

  for (int k = 0, size = RestrictionSize(r); k < size; k++) {
    rare[count] = indices[k];
    count +=
        ((unsigned)(signs ? WithoutSign(indices[k]) : indices[k]) - exclusive >= shared) & (indices[k] != INDEX_MASKED);
  }
  return count;
}

static PetscBool HasRepeats(const Inspection *s, struct Hashed hashed[], PetscInt cell, const int indices[])
{
  for (int k = 0; k < RestrictionSize(s->r); k++) {
    if (indices[k] == INDEX_MASKED) continue;
    const PetscInt place = IndexPlace(indices[k], s->r->numOwned);
    size_t         at    = (uint64_t)place * 0x9e3779b97f4a7c15 >> (64 - s->hashBits);

    for (; hashed[at].cell == cell + 1; at = (at + 1) & (((size_t)1 << s->hashBits) - 1))
      if (hashed[at].place == place) return PETSC_TRUE;
    hashed[at] = (struct Hashed){cell + 1, place};
  }
  return PETSC_FALSE;
}

static PetscBool ComponentsAreAdjacent(Restriction r, const int indices[])
{
  for (int c = 1; c < r->components; c++)
    for (int n = 0; n < r->numNodes; n++)
      if (indices[c * r->numNodes + n] != IndexShift(indices[n], c)) return PETSC_FALSE;
  return PETSC_TRUE;
}

/* Returns false if one set of indices does not serve all components. */
static PetscBool InspectSlice(void *context, Slice slice)
{
  Inspection  *s    = context;
  Restriction  r    = s->r;
  const size_t size = (size_t)RestrictionSize(r), n = (size_t)r->numNodes;
  PetscBool   *repeats = &s->repeats[slice.number];

  FOR_IN_SLICE (k, slice) {
    const int *indices = (s->all ? s->all : s->kept) + k * size;

    s->counts[k] = ListRare(r, indices, s->rare + k * size);
    if (s->hashed && !*repeats &&
        HasRepeats(s, s->hashed + ((size_t)slice.number << s->hashBits), s->first + (PetscInt)k, indices))
      *repeats = PETSC_TRUE;
    if (s->all && !ComponentsAreAdjacent(r, indices)) return PETSC_FALSE;
    if (s->all) memcpy(s->kept + k * n, indices, n * sizeof *indices);
  }
  return PETSC_TRUE;
}

static PetscErrorCode ListAndInspect(void *context, PetscInt first, PetscInt count, void *kept, PetscBool *stop)
{
  Inspection  *s    = context;
  Restriction  r    = s->r;
  const size_t size = (size_t)RestrictionSize(r);

  PetscFunctionBegin;
  if (!s->rare) PetscCall(PetscMalloc2(count * size, &s->rare, count, &s->counts));
  if (r->indexSets < r->components && !s->all) PetscCall(PetscMalloc1(count * size, &s->all));
  s->first = first;
  s->kept  = kept;
  PetscCall(s->source->list(s->source->context, first, count, s->all ? s->all : kept));
  *stop = !ForSlices(count, (PetscCount)size, InspectSlice, s);
  for (int k = 0; k < MAX_SLICES; k++) r->repeats = r->repeats || s->repeats[k];
  for (PetscInt k = 0; k < count && !*stop; k++) PetscCall(InspectCell(s, first + k, s->counts[k], s->rare + k * size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillIndex(Restriction r, const IndexSource *source, int indexSets)
{
  Inspection     s = {r, source, .hashBits = 2};
  PetscErrorCode status;
  int            held = 0;

  PetscFunctionBegin;
  r->indexSets       = indexSets;
  r->exclusive       = (int)PetscMin(r->numOwned, r->domain->numCells * RestrictionSize(r));
  r->firstGhostBatch = r->domain->numBatches;
  r->coded           = 0;
  while (((PetscInt64)1 << s.hashBits) < (PetscInt64)4 * RestrictionSize(r)) s.hashBits++;
  if (!source->distinct)
    PetscCall(PetscCalloc1((size_t)CountSlices(r->domain->numCells, RestrictionSize(r)) << s.hashBits, &s.hashed));
  PetscCall(PetscBTCreate(r->exclusive, &s.held));
  status = DomainFill(r->domain, (size_t)indexSets * r->numNodes, sizeof(int), ListAndInspect, &s, &(int){INDEX_MASKED},
                      &r->index);
  while (held + 8 <= r->exclusive && (unsigned char)s.held[held / 8] == UCHAR_MAX) held += 8;
  while (held < r->exclusive && PetscBTLookup(s.held, held)) held++;
  r->exclusive = held;
  PetscCall(PetscBTDestroy(&s.held));
  PetscCall(PetscFree(s.hashed));
  PetscCall(PetscFree(s.all));
  PetscCall(PetscFree2(s.rare, s.counts));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RestrictionCreateFrom(Domain domain, int components, int numNodes, const IndexSource *source,
                                     PetscInt numOwned, PetscInt numGhosts, Restriction *result)
{
  PetscErrorCode status;
  Restriction    r;

  PetscFunctionBegin;
  PetscCall(SharedNew(RestrictionClear, &r));
  r->domain     = Retain(domain);
  r->components = components;
  r->numNodes   = numNodes;
  r->numOwned   = numOwned;
  r->numGhosts  = numGhosts;
  status        = FillIndex(r, source, 1);
  if (!status && !r->index) status = FillIndex(r, source, components);
  if (status) PetscCall(Release(&r));
  PetscCall(status);
  *result = r;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListOwnEntries(void *context, PetscInt first, PetscInt count, int indices[])
{
  const int lanes = ((int *)context)[0], width = ((int *)context)[1];

  for (int cell = (int)first; cell < first + count; cell++)
    for (int k = 0; k < width; k++) *indices++ = (cell / lanes * width + k) * lanes + cell % lanes;
  return PETSC_SUCCESS;
}

PetscErrorCode RestrictionCreateOwn(Domain domain, int components, int numNodes, Restriction *result)
{
  int sizes[2] = {domain->lanes, components * numNodes}, count;

  PetscFunctionBegin;
  PetscCall(PetscCIntCast(domain->numBatches * sizes[0] * sizes[1], &count));
  PetscCall(RestrictionCreateFrom(domain, components, numNodes, &(IndexSource){ListOwnEntries, sizes, PETSC_TRUE},
                                  count, 0, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From one set of indices for each cell to one for each component. */
typedef struct {
  Restriction r;
  int        *sets, *indices;
} Spreading;

static PetscBool SpreadSlice(void *context, Slice slice)
{
  const Spreading *s = context;
  const int        n = s->r->numNodes, components = s->r->components;

  FOR_IN_SLICE (cell, slice)
    for (int c = 0; c < components; c++)
      for (int k = 0; k < n; k++) s->indices[(cell * components + c) * n + k] = IndexShift(s->sets[cell * n + k], c);
  return PETSC_TRUE;
}

PetscErrorCode RestrictionListCells(Restriction r, PetscInt first, PetscInt count, int indices[])
{
  Spreading      s = {r, indices, indices};
  PetscErrorCode status;

  PetscFunctionBegin;
  if (r->indexSets < r->components) PetscCall(PetscMalloc1((size_t)count * r->numNodes, &s.sets));
  status =
      DomainUnpackCells(r->domain, (size_t)r->indexSets * r->numNodes, sizeof(int), r->index, first, count, s.sets);
  if (r->indexSets == r->components) PetscFunctionReturn(status);
  if (!status) (void)ForSlices(count, RestrictionSize(r), SpreadSlice, &s);
  PetscCall(PetscFree(s.sets));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RestrictionCopyIndices(Restriction r, int *result[])
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc1(r->domain->numCells * RestrictionSize(r), result));
  PetscCall(RestrictionListCells(r, 0, (PetscInt)r->domain->numCells, *result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  int       *indices;
  PetscInt   numOwned;
  const int *table;
  PetscBool  any[MAX_SLICES];
} Translation;

/* Returns false if an index cannot take its sign. */
static PetscBool TranslateSlice(void *context, Slice slice)
{
  Translation *t   = context;
  PetscBool    any = PETSC_FALSE;

  FOR_IN_SLICE (k, slice) {
    const int old = t->indices[k], index = old == INDEX_MASKED ? old : t->table[IndexPlace(old, t->numOwned)];

    t->indices[k] = index;
    if (index == INDEX_MASKED) continue;
    any = PETSC_TRUE;
    if (!(IndexFlags(old) & INDEX_FLIPPED)) continue;
    if (IndexOffset(index) > INDEX_MAX_CODED) return PETSC_FALSE;
    t->indices[k] = IndexFlip(index);
  }
  t->any[slice.number] = any;
  return PETSC_TRUE;
}

PetscErrorCode IndicesTranslate(size_t count, int indices[], PetscInt numOwned, const int table[], PetscBool *any)
{
  Translation t = {indices, numOwned, table};

  PetscFunctionBegin;
  PetscCheck(ForSlices((PetscCount)count, 1, TranslateSlice, &t), PETSC_COMM_SELF, PETSC_ERR_SUP,
             "A space with signs can have %d unknowns on a rank; use more ranks", INDEX_MAX_CODED);
  *any = PETSC_FALSE;
  for (int k = 0; k < MAX_SLICES; k++) *any = *any || t.any[k];
  PetscFunctionReturn(PETSC_SUCCESS);
}
