#include "operator/restriction.h"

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
  return index == INDEX_MASKED ? index : IndexEncode(IndexOffset(index) + by, IndexFlags(index));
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

/* Finds all that the struct says about the indices. */
static PetscErrorCode Inspect(Restriction r, const int indices[], PetscInt numOwned, PetscInt numGhosts)
{
  PetscInt *lastCell; /* 1 + the last cell that held each entry */
  Places    places;

  PetscFunctionBegin;
  PetscCall(PlacesCreate((size_t)r->domain->numCells * RestrictionSize(r), indices, numOwned, numGhosts, &places));
  PetscCall(PetscCalloc1(places.count, &lastCell));
  r->exclusive       = (int)numOwned;
  r->indexSets       = 1;
  r->firstGhostBatch = r->domain->numBatches;
  for (PetscInt cell = 0; cell < r->domain->numCells; cell++) {
    const int *own = indices + (size_t)cell * RestrictionSize(r);

    for (int c = 0; c < r->components; c++)
      for (int n = 0; n < r->numNodes; n++) {
        const int index = own[c * r->numNodes + n];

        if (c && index != Shift(own[n], c)) r->indexSets = r->components;
        if (index == INDEX_MASKED) continue;
        PetscCheck(IndexOffset(index) < (IndexFlags(index) & INDEX_GHOST ? numGhosts : numOwned), PETSC_COMM_SELF,
                   PETSC_ERR_ARG_OUTOFRANGE,
                   "Cell %" PetscInt_FMT " refers to entry %d of a vector that has %" PetscInt_FMT, cell,
                   IndexOffset(index), numOwned);
        if (IndexFlags(index) & ~r->coded & INDEX_GHOST) r->firstGhostBatch = cell / r->domain->lanes;
        r->coded |= IndexFlags(index);
        PetscInt *last = &lastCell[PlacesFind(&places, index)];

        if (*last == cell + 1) r->repeats = PETSC_TRUE;
        if (*last || index < 0) r->exclusive = (int)PetscMin(r->exclusive, IndexPlace(index, numOwned));
        *last = cell + 1;
      }
  }
  for (int k = 0; k < r->exclusive; k++)
    if (k == places.count || PlacesGet(&places, k) != k || !lastCell[k]) r->exclusive = k;
  PetscCall(PetscFree(places.list));
  PetscCall(PetscFree(lastCell));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RestrictionCreate(Domain domain, int components, int numNodes, const int indices[], PetscInt numOwned,
                                 PetscInt numGhosts, Restriction *result)
{
  const size_t   n = (size_t)numNodes;
  PetscErrorCode status;
  Restriction    r;
  int           *first = NULL;

  PetscFunctionBegin;
  PetscCall(SharedNew(RestrictionClear, &r));
  r->domain     = Retain(domain);
  r->components = components;
  r->numNodes   = numNodes;
  r->numOwned   = numOwned;
  r->numGhosts  = numGhosts;
  PetscCall(Inspect(r, indices, numOwned, numGhosts));
  if (r->indexSets < components) {
    PetscCall(PetscMalloc1(domain->numCells * n, &first));
    for (size_t cell = 0; cell < (size_t)domain->numCells; cell++)
      PetscCall(PetscArraycpy(first + cell * n, indices + cell * components * n, n));
  }
  status = DomainPack(domain, r->indexSets * n, sizeof(int), first ? first : indices, &(int){INDEX_MASKED}, &r->index);
  PetscCall(PetscFree(first));
  if (status) PetscCall(Release(&r));
  PetscCall(status);
  *result = r;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RestrictionCopyIndices(Restriction r, int *result[])
{
  const size_t n = (size_t)r->numNodes;
  int         *indices;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(r->domain->numCells * r->components * n, &indices));
  PetscCall(DomainUnpack(r->domain, r->indexSets * n, sizeof(int), r->index, indices));
  /* spread out in place, from the back */
  for (size_t cell = (size_t)r->domain->numCells; r->indexSets < r->components && cell-- > 0;)
    for (int c = r->components - 1; c >= 0; c--)
      for (size_t k = 0; k < n; k++) indices[(cell * r->components + c) * n + k] = Shift(indices[cell * n + k], c);
  *result = indices;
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
