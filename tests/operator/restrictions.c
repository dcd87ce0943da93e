/* What a restriction finds out about its indices, against a count of each entry's holders. */
// run: serial 1 cpu
// run: threads 1 cpu,emulator,gpu -ceedgen_tune_slices 5
#include "mat/choice.h"
#include "operator/restriction.h"
#include "support/main.h"
#include "support/random.h"

enum { CELLS = 40000, NODES = 32, ENTRIES = CELLS * NODES, GHOSTS = 50 }; /* more than the host lists at once */

static PetscErrorCode List(void *all, PetscInt first, PetscInt count, int indices[])
{
  return PetscArraycpy(indices, (int *)all + first * NODES, count * NODES);
}

/* A permutation of the entries, with a few places changed. */
static void Draw(TestRandom *random, int changes, int indices[])
{
  for (int k = 0; k < ENTRIES; k++) {
    const PetscInt other = TestRandomBelow(random, k + 1);

    indices[k]     = indices[other];
    indices[other] = k;
  }
  while (changes--) {
    const int at = (int)TestRandomBelow(random, ENTRIES), ghost = (int)TestRandomBelow(random, GHOSTS);
    const int choices[] = {indices[TestRandomBelow(random, ENTRIES)], indices[at ^ 1], IndexFlip(indices[at]),
                           INDEX_MASKED, IndexEncode(ghost, INDEX_GHOST)};

    indices[at] = choices[TestRandomBelow(random, LENGTH(choices))];
  }
}

static PetscErrorCode Compare(Restriction r, const int indices[])
{
  PetscInt64 firstGhostBatch = r->domain->numBatches;
  PetscBool  repeats         = PETSC_FALSE;
  int        coded = 0, exclusive = 0, *holders, *lastCells;

  PetscFunctionBeginUser;
  PetscCall(PetscCalloc2(ENTRIES + GHOSTS, &holders, ENTRIES + GHOSTS, &lastCells));
  for (int k = 0; k < ENTRIES; k++) {
    if (indices[k] == INDEX_MASKED) continue;
    const PetscInt place = IndexPlace(indices[k], ENTRIES);

    if (holders[place]++ && lastCells[place] == k / NODES) repeats = PETSC_TRUE;
    if (place >= ENTRIES) firstGhostBatch = PetscMin(firstGhostBatch, k / NODES / r->domain->lanes);
    lastCells[place] = k / NODES;
    coded |= IndexFlags(indices[k]);
  }
  while (exclusive < ENTRIES && holders[exclusive] == 1) exclusive++;
  PetscCall(PetscFree2(holders, lastCells));
  EXPECT(r->exclusive == exclusive, "%d entries are exclusive, and not %d", r->exclusive, exclusive);
  EXPECT_TRUE(r->coded == coded);
  EXPECT_TRUE(r->repeats == repeats);
  EXPECT_TRUE(r->firstGhostBatch == firstGhostBatch);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(Domain domain, int indices[])
{
  const IndexSource source = {List, indices};
  TestRandom        random = {7};
  Restriction       r;

  PetscFunctionBeginUser;
  for (int trial = 0; trial < 24; trial++) {
    Draw(&random, (trial + 2) / 3, indices);
    PetscCall(RestrictionCreateFrom(domain, 1, NODES, &source, ENTRIES, GHOSTS, &r));
    PetscCall(Compare(r, indices));
    PetscCall(Release(&r));
  }
  indices[39000 * NODES] = ENTRIES + 1;
  indices[30000 * NODES] = ENTRIES;
  EXPECT_ERROR(RestrictionCreateFrom(domain, 1, NODES, &source, ENTRIES, GHOSTS, &r), "Cell 30000 ", "entry 1280000 ");
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Backend *backend;
  CeedGenBackend choice;
  char           why[900];
  PetscInt      *cells;
  Domain         domain;
  Rule           rule;
  int           *indices;

  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(RecallBackendChoice(NULL, &choice));
  PetscCall(ChooseBackend(PETSC_COMM_WORLD, choice, &backend, why, sizeof why));
  EXPECT(backend, "%s", why);
  PetscCall(PetscCalloc2(CELLS, &cells, ENTRIES, &indices));
  PetscCall(RuleCreateInside(3, &rule));
  PetscCall(DomainCreate(backend, rule, CELLS, cells, (BatchHint){1}, &domain));
  PetscCall(Check(domain, indices));
  PetscCall(Release(&domain));
  PetscCall(Release(&rule));
  PetscCall(PetscFree2(cells, indices));
  return PetscFinalize();
}
