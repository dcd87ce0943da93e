/* Zeros that are written at once cost a pass over the vector, during which nothing is computed, and a second one to read
   them back. So a long vector gets them in pieces, each while the batches of the piece before are running, and they are
   still in the L2 cache when their turn comes:

     zeros 0, zeros 1, batches 0, zeros 2, batches 1, ..., zeros n-1, batches n-2, batches n-1

   From the third on, each kernel overlaps the one ahead. Zeros let the next kernel start at once, and end after the one
   ahead. The last block of some batches waits for the kernel ahead before it lets the next one start. So batches k
   start when zeros k have ended. */
#include "operator/zeroing.h"
#include "interface/loops.h"
#include "operator/loop.h"
#include "operator/tune.h"

enum { MOST_PIECES = 16 };

static size_t EntryBytes(Restriction r)
{
  return r->domain->isSingle ? sizeof(float) : sizeof(double);
}

/* Also finds whether the cells sweep through the vector. If the first few hold a bit of every chunk, nothing is gained. */
static PetscErrorCode FindBatchesLeft(Restriction r, PetscInt64 numChunks, int left[])
{
  const Backend      *backend = r->domain->backend;
  const int           size    = r->indexSets * r->numNodes * r->domain->lanes;
  const ZeroArguments a = {r->domain->numBatches * size, r->zeroing.batchesLeft->memory, r->index->memory, (int)r->domain->numBatches, size,
                           r->components / r->indexSets};
  PetscInt64          early = 0;

  PetscFunctionBegin;
  PetscCall(backend->zero(a.batchesLeft, numChunks * sizeof *left));
  PetscCall(LoopRun(backend, "zero", a.count, &a, 0));
  PetscCall(backend->download(left, a.batchesLeft, numChunks * sizeof *left));
  for (PetscInt64 chunk = 0; chunk < numChunks; chunk++) early += !left[chunk] || left[chunk] > 0.875 * a.numBatches;
  r->zeroing.pays = early <= numChunks / 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUp(Restriction r)
{
  const PetscInt64 numChunks = CeilDiv(r->numOwned, ZERO_CHUNK);
  PetscErrorCode   status;
  int             *left;

  PetscFunctionBegin;
  if (r->zeroing.batchesLeft) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BufferCreate(r->domain->backend, numChunks * sizeof *left, NULL, &r->zeroing.batchesLeft));
  PetscCall(PetscMalloc1(numChunks, &left));
  status = FindBatchesLeft(r, numChunks, left);
  PetscCall(PetscFree(left));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CountPieces(Restriction r, const Launch *launch, int *count)
{
  int kilobytes = 10000;

  PetscFunctionBegin;
  *count = 1;
  if (!r || !r->domain->backend->canOverlap) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Tune("-piece", 1, INT_MAX, &kilobytes));
  const double share = (double)launch->numBatches / (double)r->domain->numBatches;

  *count = (int)PetscMin(share * r->numOwned * (double)EntryBytes(r) / (1000.0 * kilobytes), PetscMin(launch->numBatches, MOST_PIECES));
  if (*count > 2) PetscCall(SetUp(r));
  if (*count <= 2 || !r->zeroing.pays) *count = 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt64 FirstOfPiece(const Launch *launch, int count, int piece)
{
  return launch->numBatches * piece / count;
}

/* The last piece takes all that is left. */
static PetscErrorCode ZeroPiece(Restriction r, const Launch *launch, int count, int piece)
{
  const PetscInt64    all = r->domain->numBatches;
  int prefetch = 0;
  PetscCall(Tune("-prefetch", 0, 1, &prefetch));
  const ZeroArguments a   = {r->numOwned,
                             r->zeroing.batchesLeft->memory,
                             .vector = launch->out,
                             r->domain->isSingle,
                             launch->exclusive / ZERO_CHUNK,
                           piece + 1 < count ? (int)(all - FirstOfPiece(launch, count, piece + 1)) : -1,
                             (int)(all - FirstOfPiece(launch, count, piece)), prefetch ? launch->in : NULL};
  Grid                grid = GridOfLoop(WARP * (CeilDiv(a.count, ZERO_CHUNK) - a.firstChunk));

  grid.overlaps = piece > 1;
  return LoopRunOn(r->domain->backend, "zero", grid, &a, 0);
}

PetscErrorCode IntegralRunFromZero(Integral integral, Task task, const Launch *launch, PetscInt size)
{
  Domain       domain = integral->is.domain;
  Restriction  r      = IntegralOnlyOutput(integral, task.kind == KERNEL_TRANSPOSE);
  const size_t bytes = domain->isSingle ? sizeof(float) : sizeof(double), stored = launch->exclusive / 64 * 64;
  int          count;

  PetscFunctionBegin;
  PetscCall(CountPieces(launch->numBatches ? r : NULL, launch, &count));
  if (count == 1) {
    PetscCall(domain->backend->zero((char *)launch->out + stored * bytes, (size - stored) * bytes));
    PetscFunctionReturn(IntegralRun(integral, task, launch));
  }
  PetscCall(IntegralCompile(integral, task));
  PetscCall(ZeroPiece(r, launch, count, 0));
  for (int k = 0; k < count; k++) {
    Launch piece = *launch;

    piece.firstBatch = FirstOfPiece(launch, count, k);
    piece.numBatches = FirstOfPiece(launch, count, k + 1) - piece.firstBatch;
    piece.overlaps   = PETSC_TRUE;
    if (k + 1 < count) PetscCall(ZeroPiece(r, launch, count, k + 1));
    PetscCall(IntegralRun(integral, task, &piece));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
