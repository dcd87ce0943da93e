#include "operator/restriction.h"
#include "sys/threads.h"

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

/* What one slice of the cells has shown so far. */
typedef struct {
  int       exclusive, coded; /* as in the Restriction */
  PetscBool repeats;
  PetscInt  firstGhostCell;
  PetscInt  badCell; /* the first with an index out of range, or -1 */
  int       badIndex;
} Findings;

/* One pass over the indices, which finds all that the struct says about them. */
typedef struct {
  Restriction        r;
  const IndexSource *source;
  int               *kept, *all; /* the present cells; the second with all components, if only the first is kept */
  PetscInt           first;      /* of the present cells */
  int                slices, hashBits;
  unsigned char     *held; /* a bit for each entry; it counts only before `exclusive` */
  struct Hashed {
    PetscInt cell, place; /* 1 + the cell */
  } * hashed;             /* for each slice: the entries of its cell, unless they are known to be distinct */
  Findings findings[MAX_SLICES];
} Inspection;

/* Returns whether the entry was held before. */
static PetscBool Hold(const Inspection *s, int entry)
{
  unsigned char *const byte = s->held + entry / CHAR_BIT, bit = (unsigned char)(1 << entry % CHAR_BIT);

  if (s->slices > 1) return (__atomic_fetch_or(byte, bit, __ATOMIC_RELAXED) & bit) != 0;
  if (*byte & bit) return PETSC_TRUE;
  *byte |= bit;
  return PETSC_FALSE;
}

static void InspectCell(const Inspection *s, PetscInt cell, const int indices[], Findings *f)
{
  const int numOwned = (int)s->r->numOwned, size = RestrictionSize(s->r);
  int       exclusive = f->exclusive;

  for (int k = 0; k < size; k++) {
    const int index = indices[k];

    if ((index >= exclusive && index < numOwned) || index == INDEX_MASKED) continue;
    const int offset = IndexOffset(index), flags = IndexFlags(index);

    f->coded |= flags;
    if (offset >= (flags & INDEX_GHOST ? s->r->numGhosts : numOwned)) {
      if (f->badCell < 0) f->badCell = cell, f->badIndex = index;
    } else if (flags & INDEX_GHOST) f->firstGhostCell = PetscMin(f->firstGhostCell, cell);
    else if (offset < exclusive && Hold(s, offset)) exclusive = offset;
  }
  f->exclusive = exclusive;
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
  Findings     f = {r->exclusive, .firstGhostCell = PETSC_INT_MAX, .badCell = -1};

  FOR_IN_SLICE (k, slice) {
    const int     *indices = (s->all ? s->all : s->kept) + k * size;
    const PetscInt cell    = s->first + (PetscInt)k;

    if (s->all && !ComponentsAreAdjacent(r, indices)) return PETSC_FALSE;
    if (s->all) memcpy(s->kept + k * n, indices, n * sizeof *indices);
    InspectCell(s, cell, indices, &f);
    if (s->hashed && !r->repeats && !f.repeats)
      f.repeats = HasRepeats(s, s->hashed + ((size_t)slice.number << s->hashBits), cell, indices);
  }
  s->findings[slice.number] = f;
  return PETSC_TRUE;
}

static PetscErrorCode AddFindings(Restriction r, const Findings *f)
{
  PetscFunctionBegin;
  PetscCheck(f->badCell < 0, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "Cell %" PetscInt_FMT " refers to entry %d of a vector that has %" PetscInt_FMT, f->badCell,
             IndexOffset(f->badIndex), r->numOwned);
  r->exclusive = PetscMin(r->exclusive, f->exclusive);
  r->coded |= f->coded;
  r->repeats = r->repeats || f->repeats;
  if (f->coded & INDEX_GHOST) r->firstGhostBatch = PetscMin(r->firstGhostBatch, f->firstGhostCell / r->domain->lanes);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListAndInspect(void *context, PetscInt first, PetscInt count, void *kept, PetscBool *stop)
{
  Inspection *s    = context;
  Restriction r    = s->r;
  const int   size = RestrictionSize(r);

  PetscFunctionBegin;
  if (r->indexSets < r->components && !s->all) PetscCall(PetscMalloc1((size_t)count * size, &s->all));
  s->first  = first;
  s->kept   = kept;
  s->slices = CountSlices(count, size);
  PetscCall(s->source->list(s->source->context, first, count, s->all ? s->all : kept));
  *stop = !ForSlices(count, size, InspectSlice, s);
  for (int k = 0; k < s->slices && !*stop; k++) PetscCall(AddFindings(r, &s->findings[k]));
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
  PetscCall(PetscCalloc1(r->exclusive / CHAR_BIT + 1, &s.held));
  status = DomainFill(r->domain, (size_t)indexSets * r->numNodes, sizeof(int), ListAndInspect, &s, &(int){INDEX_MASKED},
                      &r->index);
  while (held + CHAR_BIT <= r->exclusive && s.held[held / CHAR_BIT] == UCHAR_MAX) held += CHAR_BIT;
  while (held < r->exclusive && s.held[held / CHAR_BIT] >> held % CHAR_BIT & 1) held++;
  r->exclusive = held;
  PetscCall(PetscFree(s.held));
  PetscCall(PetscFree(s.hashed));
  PetscCall(PetscFree(s.all));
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
