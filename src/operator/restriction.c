#include "operator/restriction.h"
#include <petscbt.h>

static PetscErrorCode RestrictionClear(void *object)
{
  Restriction restriction = object;

  PetscFunctionBegin;
  PetscCall(Release(&restriction->domain));
  PetscCall(Release(&restriction->index));
  PetscCall(Release(&restriction->sums.tables));
  PetscCall(Release(&restriction->transforms));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int Shift(int index, int by)
{
  return index >= 0              ? index + by
         : index == INDEX_MASKED ? index
                                 : IndexEncode(IndexOffset(index) + by, IndexFlags(index));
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

/* One pass over the indices, which finds all that the struct says about them. */
typedef struct {
  Restriction        r;
  const IndexSource *source;
  int               *all;  /* the present cells with all their components, if only the first is kept */
  PetscBT            held; /* the entries before `exclusive` */
  int                hashBits;
  struct {
    PetscInt cell, place; /* 1 + the cell */
  } * hashed;             /* the entries of the present cell, unless they are known to be distinct */
} Inspection;

/* For an index that is coded, out of range, or so far held by no other cell. */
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

static PetscErrorCode InspectCell(Inspection *s, PetscInt cell, const int indices[])
{
  const int size = RestrictionSize(s->r), numOwned = (int)s->r->numOwned;
  int       exclusive = s->r->exclusive;

  PetscFunctionBeginHot;
  for (int k = 0; k < size; k++) {
    const int index = indices[k];

    if (PetscLikely((unsigned)index - exclusive < (unsigned)(numOwned - exclusive)) || index == INDEX_MASKED) continue;
    if (index >= 0 && index < exclusive && !PetscBTLookupSet(s->held, index)) continue;
    PetscCall(InspectRare(s, cell, index));
    exclusive = s->r->exclusive;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool HasRepeats(Inspection *s, PetscInt cell, const int indices[])
{
  for (int k = 0; k < RestrictionSize(s->r); k++) {
    if (indices[k] == INDEX_MASKED) continue;
    const PetscInt place = IndexPlace(indices[k], s->r->numOwned);
    size_t         at    = (uint64_t)place * 0x9e3779b97f4a7c15 >> (64 - s->hashBits);

    for (; s->hashed[at].cell == cell + 1; at = (at + 1) & (((size_t)1 << s->hashBits) - 1))
      if (s->hashed[at].place == place) return PETSC_TRUE;
    s->hashed[at].cell  = cell + 1;
    s->hashed[at].place = place;
  }
  return PETSC_FALSE;
}

static PetscBool ComponentsAreAdjacent(Restriction r, const int indices[])
{
  for (int c = 1; c < r->components; c++)
    for (int n = 0; n < r->numNodes; n++)
      if (indices[c * r->numNodes + n] != Shift(indices[n], c)) return PETSC_FALSE;
  return PETSC_TRUE;
}

/* Stops if one set of indices does not serve all components. */
static PetscErrorCode ListAndInspect(void *context, PetscInt first, PetscInt count, void *kept, PetscBool *stop)
{
  Inspection  *s    = context;
  Restriction  r    = s->r;
  const size_t size = (size_t)RestrictionSize(r), n = (size_t)r->numNodes;

  PetscFunctionBegin;
  if (r->indexSets < r->components && !s->all) PetscCall(PetscMalloc1(count * size, &s->all));
  int *indices = s->all ? s->all : kept;

  PetscCall(s->source->list(s->source->context, first, count, indices));
  for (PetscInt k = 0; k < count && !*stop; k++, indices += size) {
    PetscCall(InspectCell(s, first + k, indices));
    if (s->hashed && !r->repeats) r->repeats = HasRepeats(s, first + k, indices);
    if (s->all) *stop = !ComponentsAreAdjacent(r, indices);
    if (s->all) PetscCall(PetscArraycpy((int *)kept + k * n, indices, n));
  }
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
  if (!source->distinct) PetscCall(PetscCalloc1((size_t)1 << s.hashBits, &s.hashed));
  PetscCall(PetscBTCreate(r->exclusive, &s.held));
  status = DomainFill(r->domain, (size_t)indexSets * r->numNodes, sizeof(int), ListAndInspect, &s, &(int){INDEX_MASKED},
                      &r->index);
  while (held < r->exclusive && PetscBTLookup(s.held, held)) held++;
  r->exclusive = held;
  PetscCall(PetscBTDestroy(&s.held));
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

PetscErrorCode RestrictionListCells(Restriction r, PetscInt first, PetscInt count, int indices[])
{
  const size_t n = (size_t)r->numNodes;

  PetscFunctionBegin;
  PetscCall(DomainUnpackCells(r->domain, r->indexSets * n, sizeof(int), r->index, first, count, indices));
  /* spread out in place, from the back */
  for (size_t cell = (size_t)count; r->indexSets < r->components && cell-- > 0;)
    for (int c = r->components - 1; c >= 0; c--)
      for (size_t k = 0; k < n; k++) indices[(cell * r->components + c) * n + k] = Shift(indices[cell * n + k], c);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RestrictionCopyIndices(Restriction r, int *result[])
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc1(r->domain->numCells * RestrictionSize(r), result));
  PetscCall(RestrictionListCells(r, 0, (PetscInt)r->domain->numCells, *result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IndicesTranslate(size_t count, int indices[], PetscInt numOwned, const int table[], PetscBool *any)
{
  PetscFunctionBegin;
  *any = PETSC_FALSE;
  for (size_t k = 0; k < count; k++) {
    const int old = indices[k], index = old == INDEX_MASKED ? old : table[IndexPlace(old, numOwned)];

    indices[k] = index;
    if (index == INDEX_MASKED) continue;
    *any = PETSC_TRUE;
    if (!(IndexFlags(old) & INDEX_FLIPPED)) continue;
    PetscCheck(IndexOffset(index) <= INDEX_MAX_CODED, PETSC_COMM_SELF, PETSC_ERR_SUP,
               "A space with signs can have %d unknowns on a rank; use more ranks", INDEX_MAX_CODED);
    indices[k] = IndexEncode(IndexOffset(index), IndexFlags(index) ^ INDEX_FLIPPED);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
