#include "operator/deterministic.h"

enum { BLOCK_THREADS = 256, CROWDED = 3, MOST_PASSES = 4 };

/* An entry is crowded if it is held CROWDED times or more, or by a crowded node; a node is if any of its entries is. */
typedef struct {
  size_t         count;
  Places         entries;
  int           *indices, *places, *turns; /* the last is each entry's turn in the sum */
  unsigned char *held, *crowded;           /* of the entries, and of the nodes */
} Census;

static PetscInt64 CountSlots(Restriction r)
{
  return r->domain->numBatches * r->domain->lanes * RestrictionSize(r);
}

/* Says whether it found more. */
static bool SpreadCrowds(Restriction r, Census *c)
{
  bool more = false;

  for (size_t k = 0, node = 0; k < c->count; k++, node = node + 1 < (size_t)r->numNodes ? node + 1 : 0) {
    if (c->indices[k] == INDEX_MASKED) continue;
    unsigned char *held = &c->held[PlacesFind(&c->entries, c->indices[k])];

    if ((*held == CROWDED) != c->crowded[node]) *held = CROWDED, c->crowded[node] = 1, more = true;
  }
  return more;
}

/* The nodes and the entries, crowded ones first. On a mesh the crowds stop spreading at once. */
static void Order(Restriction r, Census *c)
{
  for (size_t k = 0; k < c->count; k++) {
    if (c->indices[k] == INDEX_MASKED) continue;
    unsigned char *held = &c->held[PlacesFind(&c->entries, c->indices[k])];

    if (*held < CROWDED) ++*held;
  }
  for (int pass = 1; SpreadCrowds(r, c); pass++)
    if (pass == MOST_PASSES) memset(c->crowded, 1, r->numNodes);
  for (int crowded = 1, places = 0, turns = 0; crowded >= 0; crowded--) {
    for (int n = 0; n < r->numNodes; n++)
      if (c->crowded[n] == crowded) c->places[n] = places++;
    for (size_t e = 0; e < (size_t)c->entries.count; e++)
      if (c->held[e] && (c->held[e] == CROWDED) == crowded) c->turns[e] = turns++;
    r->sums.numEntries = turns;
    if (crowded) r->sums.crowdedNodes = places, r->sums.crowdedEntries = turns;
  }
}

/* The transpose of the indices: the entry and the slots of each turn, with a flipped slot as its complement. */
static PetscErrorCode Transpose(Restriction r, const Census *c)
{
  const size_t size = (size_t)RestrictionSize(r), lanes = (size_t)r->domain->lanes, turns = r->sums.numEntries;
  int         *tables;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(r->numNodes + 2 * turns + 2 + c->count, &tables));
  int *const entries = tables + r->numNodes, *const starts = entries + turns, *const slots = starts + turns + 2;

  PetscCall(PetscArraycpy(tables, c->places, r->numNodes));
  for (size_t e = 0; e < (size_t)c->entries.count; e++)
    if (c->held[e]) entries[c->turns[e]] = (int)PlacesGet(&c->entries, (PetscInt)e);
  for (size_t k = 0; k < c->count; k++)
    if (c->indices[k] != INDEX_MASKED) starts[c->turns[PlacesFind(&c->entries, c->indices[k])] + 2]++;
  for (size_t t = 0; t < turns; t++) starts[t + 2] += starts[t + 1];
  for (size_t k = 0; k < c->count; k++) { /* moves each start one place down */
    const size_t cell = k / size, node = cell / lanes * r->numNodes + c->places[k % r->numNodes];
    const int    index = c->indices[k],
              slot     = (int)((node * lanes + cell % lanes) * r->components + k % size / r->numNodes);

    if (index != INDEX_MASKED)
      slots[starts[c->turns[PlacesFind(&c->entries, index)] + 1]++] = IndexFlags(index) & INDEX_FLIPPED ? ~slot : slot;
  }
  PetscCall(BufferMove(r->domain->backend, (slots + starts[turns] - tables) * sizeof *tables, tables, &r->sums.tables));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUp(Restriction r)
{
  Census         c = {(size_t)r->domain->numCells * RestrictionSize(r)};
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(RestrictionCopyIndices(r, &c.indices));
  PetscCall(PlacesCreate(c.count, c.indices, r->numOwned, r->numGhosts, &c.entries));
  PetscCall(PetscCalloc4(r->numNodes, &c.places, c.entries.count, &c.turns, c.entries.count, &c.held, r->numNodes,
                         &c.crowded));
  Order(r, &c);
  status = Transpose(r, &c);
  PetscCall(PetscFree4(c.places, c.turns, c.held, c.crowded));
  PetscCall(PetscFree(c.entries.list));
  PetscCall(PetscFree(c.indices));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ContributionsCreate(Restriction r, Buffer *contributions)
{
  const PetscInt64 most = PetscMax(CountSlots(r), (PetscInt64)r->numOwned + r->numGhosts);

  PetscFunctionBegin;
  PetscCheck(most < INT_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "-mat_ceedgen_deterministic needs %" PetscInt64_FMT
             " values for the cells of this rank, and allows %d; use more ranks",
             most, INT_MAX - 1);
  if (!r->sums.tables) PetscCall(SetUp(r));
  if (!r->sums.kernel)
    PetscCall(r->domain->backend->compile("ceedgen_sum_contributions", "#include \"vector/sum.h\"\n", &r->sums.kernel));
  PetscCall(BufferCreate(r->domain->backend, CountSlots(r) * sizeof(double), NULL, contributions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ContributionsSum(Restriction r, Buffer contributions, PetscBool signs, PetscBool crowdedOnly, int stored,
                                double *owned, double *ghosts)
{
  const int *entries = (const int *)r->sums.tables->memory + r->numNodes, *starts = entries + r->sums.numEntries;
  const SumArguments arguments = {.count = crowdedOnly ? r->sums.crowdedEntries : r->sums.numEntries,
                                  stored,
                                  (int)r->numOwned,
                                  signs,
                                  entries,
                                  starts,
                                  starts + r->sums.numEntries + 2,
                                  contributions->memory,
                                  owned,
                                  ghosts};

  return r->domain->backend->launch(
      r->sums.kernel, (Grid){CeilDiv(arguments.count, BLOCK_THREADS), BLOCK_THREADS}, &arguments,
      (double)CountSlots(r) * (crowdedOnly ? r->sums.crowdedNodes : r->numNodes) / r->numNodes);
}
