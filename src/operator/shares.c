#include "operator/shares.h"
#include "common/shares.h"

enum { THREADS = 256 };

static PetscInt64 CountSlots(Restriction r)
{
  return r->domain->numBatches * r->domain->lanes * RestrictionSize(r);
}

/* The transpose of the indices: the slots of each entry, with a flipped one as its complement. */
static PetscErrorCode Transpose(Restriction r)
{
  const size_t size = (size_t)RestrictionSize(r), lanes = (size_t)r->domain->lanes, count = r->domain->numCells * size;
  const size_t entries = (size_t)r->numOwned + r->numGhosts;
  const int    edge    = ShareEdge(r->numNodes);
  int         *indices, *starts, *slots;

  PetscFunctionBegin;
  PetscCall(RestrictionCopyIndices(r, &indices));
  PetscCall(PetscCalloc2(entries + 2, &starts, count, &slots));
  for (size_t k = 0; k < count; k++)
    if (indices[k] != INDEX_MASKED) starts[IndexPlace(indices[k], r->numOwned) + 2]++;
  for (size_t e = 0; e < entries; e++) starts[e + 2] += starts[e + 1];
  for (size_t k = 0; k < count; k++) { /* moves each start one place down */
    const size_t cell = k / size;
    const int    node = (int)(k % r->numNodes), place = (int)(k % size) - node + SharePlace(edge, node, 0);
    const int    slot = (int)((cell / lanes * size + place) * lanes + cell % lanes);

    if (indices[k] != INDEX_MASKED)
      slots[starts[IndexPlace(indices[k], r->numOwned) + 1]++] = IndexFlags(indices[k]) & INDEX_FLIPPED ? ~slot : slot;
  }
  PetscCall(BufferCreate(r->domain->backend, (entries + 1) * sizeof *starts, starts, &r->starts));
  PetscCall(BufferCreate(r->domain->backend, starts[entries] * sizeof *slots, slots, &r->slots));
  PetscCall(PetscFree2(starts, slots));
  PetscCall(PetscFree(indices));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SharesCreate(Restriction r, Buffer *shares)
{
  PetscFunctionBegin;
  PetscCheck(CountSlots(r) < INT_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "-mat_ceedgen_deterministic needs %" PetscInt64_FMT
             " values for the cells of this rank, and allows %d; use more ranks",
             CountSlots(r), INT_MAX - 1);
  if (!r->starts) PetscCall(Transpose(r));
  if (!r->sum) PetscCall(r->domain->backend->compile("SumShares", "#include \"cuda/sum.h\"\n", &r->sum));
  PetscCall(BufferCreate(r->domain->backend, CountSlots(r) * sizeof(double), NULL, shares));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SharesSum(Restriction r, Buffer shares, PetscBool signs, int stored, int unset, double *owned,
                         double *ghosts)
{
  const SumArguments arguments = {stored,
                                  (long long)r->numOwned + r->numGhosts,
                                  r->numOwned,
                                  unset,
                                  signs,
                                  r->starts->memory,
                                  r->slots->memory,
                                  shares->memory,
                                  owned,
                                  ghosts};

  return r->domain->backend->launch(r->sum, (Grid){CeilDiv(arguments.end - stored, THREADS), THREADS}, &arguments,
                                    (double)CountSlots(r));
}
