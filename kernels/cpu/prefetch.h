/* While a batch's lines are in the arithmetic units, each asks for its share of what comes next: the entries that this
   batch adds to, the entries and the stored data of the next batch, and the indices of the one after. */
#pragma once

enum { CACHE_LINE = 64, SAMPLE = 3 /* neighbouring indices mostly lie in one cache line, so every third will do */ };

INLINE void PrefetchShare(const void *array, int bytes, int line)
{
  const int share = (bytes + NUM_LINES - 1) / NUM_LINES;

  FOR (k, (share + CACHE_LINE - 1) / CACHE_LINE)
    __builtin_prefetch((const char *)array + line * share + k * CACHE_LINE, 0, 2);
}

INLINE void PrefetchField(Cell cell, const Field *f, int line, int reading)
{
  const int size = f->indexSets * NodesOf(f) * BATCH_CELLS, share = (size + NUM_LINES - 1) / NUM_LINES;

  if (share * NUM_LINES <= 2 * size) { /* within the next two batches */
    const FieldArguments *field = &cell.arguments->field[f->number];
    const int            *index = IndexOf(cell, f, 0, 0) + reading * size + line * share;

    if (WEIGHTS && reading)
      PrefetchShare((const Real *)field->weights + (cell.batch + 1) * f->components * NodesOf(f),
                    f->components * NodesOf(f) * sizeof(Real), line);
    if (reading) PrefetchShare(IndexOf(cell, f, 0, 0) + 2 * size, size * sizeof(int), line);
    FOR (k, (share + SAMPLE - 1) / SAMPLE)
      __builtin_prefetch((const void *)((unsigned long)field->data +
                                        sizeof(Number) * OwnedOffset(FLIPS * INDEX_FLIPPED, index[k * SAMPLE])),
                         0, 2);
  }
}

INLINE void PrefetchForLine(Cell cell, int line)
{
  if (ELEMENT_MATRIX || DIAGONAL) return;
  if (cell.batch + 2 >= cell.arguments->firstBatch + cell.arguments->numBatches) return;
  if (POLYNOMIAL_SIZE)
    PrefetchShare(Polynomial(cell) + POLYNOMIAL_SIZE * BATCH_CELLS, POLYNOMIAL_SIZE * sizeof(Real), line);
  INPUTS_OF(TENSOR | DENSE, PrefetchField, line, 1)
  OUTPUTS_OF(TENSOR | DENSE, PrefetchField, line, 0)
}

/* A point reads one vector from each component's array: too many streams for the hardware to follow. Where many
   vectors each fill a cache line, they arrive sooner if each request is for another component, if a loop spaces the
   requests, and if they go to the first level of the cache. */
INLINE void PrefetchStored(Cell cell, const Field *f, int turn)
{
  if (f->active) return;
  if (sizeof(Real) == CACHE_LINE && f->components > 8) {
    FOR_ITEMS (k, f->components)
      __builtin_prefetch((const Real *)StoredLanes(cell, f, k, turn) + NUM_POINTS * f->components);
  } else {
    const char *share = (const char *)((const Real *)StoredLanes(cell, f, 0, 0) + (NUM_POINTS + turn) * f->components);

    FOR (k, (int)(f->components * sizeof(Real) + CACHE_LINE - 1) / CACHE_LINE)
      __builtin_prefetch(share + k * CACHE_LINE, 0, 2);
  }
}

INLINE void PrefetchForPoint(Cell cell, int turn)
{
  if (!ELEMENT_MATRIX && !UNROLL_BLOCK) {
    INPUTS_OF(1 << FIELD_POINT, PrefetchStored, turn)
  }
}

INLINE void PrefetchForCell(Cell cell)
{
}
