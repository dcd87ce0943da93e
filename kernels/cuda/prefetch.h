/* What a group asks for before it needs it. */
#pragma once

/* One instruction brings a whole array to the L2 cache. */
INLINE void PrefetchArray(const void *array, int bytes)
{
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 12
  if (bytes >= 16)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;"
                 :
                 : "l"(__cvta_generic_to_global(array) & ~15ULL), "r"(bytes & ~15));
#endif
}

INLINE void PrefetchIndices(Cell cell, const Field *f, int unused)
{
  if (!f->merges) PrefetchArray(IndexOf(cell, f, 0, 0), f->indexSets * NodesOf(f) * BATCH_CELLS * sizeof(int));
#if WEIGHTS
  const int size = f->components * NodesOf(f) * BATCH_CELLS;

  PrefetchArray(cell.arguments->field[f->number].weights + cell.batch * size, size * sizeof(Number));
#endif
}

INLINE void PrefetchStored(Cell cell, const Field *f, int unused)
{
  PrefetchArray(StoredLanes(cell, f, 0, 0), f->components * NUM_POINTS * BATCH_CELLS * sizeof(Number));
}

/* A batch starts by waiting for its indices and then for the values. So it asks for the indices and the polynomial of
   the batch that will take its place. */
INLINE void PrefetchForCell(Cell cell)
{
  if (!LOOK_AHEAD || threadIdx.x % (CELL_THREADS * BATCH_CELLS)) return;
  INPUTS_OF(PREFETCH_STORED ? 1 << FIELD_POINT : 0, PrefetchStored, 0)
  cell.batch += LOOK_AHEAD;
  if (cell.batch >= cell.arguments->firstBatch + cell.arguments->numBatches) return;
  INPUTS_OF(TENSOR | DENSE, PrefetchIndices, 0)
  PrefetchArray(Polynomial(cell), POLYNOMIAL_SIZE * BATCH_CELLS * sizeof(Number));
}

INLINE void PrefetchForLine(Cell cell, int line)
{
}

INLINE void PrefetchForPoint(Cell cell, int turn)
{
}
