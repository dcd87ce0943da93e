/* The cells of a batch share most of their entries. A field that merges passes through shared memory in the order of
   its indices, as [rank][component]. So each run of equal indices costs one load or atomic addition, and adjacent
   threads have entries that are close in the vector. An item is a component of a run. */
#pragma once

enum { BATCH_THREADS = BATCH_CELLS * CELL_THREADS, ROUNDS = 4 /* whose loads are in flight together */ };

typedef struct {
  const int2 *runs;
  int         count, first;
} RunItems;

typedef struct {
  int   index, component, length;
  Real *values;
} RunItem;

INLINE RunItems ItemsOf(Cell cell, const Field *f)
{
  const FieldArguments *field = &cell.arguments->field[f->number];
  const int             first = __ldg(field->firstRuns + cell.batch), end = __ldg(field->firstRuns + cell.batch + 1);

  return {(const int2 *)field->runs + first, (end - first) * RunWidth(f), first * RunWidth(f)};
}

/* One past the last is masked and empty. */
INLINE RunItem ItemOf(Cell cell, const Field *f, RunItems items, unsigned item)
{
  const int  component = item % RunWidth(f);
  const int2 run       = item < items.count ? __ldg(items.runs + item / RunWidth(f)) : int2{INDEX_MASKED, 0};

  return {run.x, component, SpanLength(run.y), cell.sorted + f->sorted + SpanFirst(run.y) * RunWidth(f) + component};
}

#define FOR_ROUNDS(first, items) \
  NO_UNROLL for (int first = threadIdx.x % BATCH_THREADS; first < items.count; first += ROUNDS * BATCH_THREADS)

INLINE void GatherRuns(Cell cell, const Field *f, int unused)
{
  if (!f->merges) return;
  const RunItems items = ItemsOf(cell, f);

  FOR_ROUNDS(first, items)
  {
    RunItem item[ROUNDS];
    Real    value[ROUNDS];

    FOR (r, ROUNDS) item[r] = ItemOf(cell, f, items, first + r * BATCH_THREADS);
    FOR (r, ROUNDS) value[r] = ReadEntry(&cell.arguments->field[f->number], f->coded, item[r].index, item[r].component);
    FOR (r, ROUNDS)
      FOR (k, LONGEST_RUN)
        if (k < item[r].length) item[r].values[k * RunWidth(f)] = value[r];
  }
}

INLINE void ScatterRuns(Cell cell, const Field *f, int unused)
{
  if (!f->merges) return;
  const FieldArguments *field = &cell.arguments->field[f->number];
  const RunItems        items = ItemsOf(cell, f);

  FOR_ROUNDS(first, items)
  {
    RunItem item[ROUNDS];

    FOR (r, ROUNDS) item[r] = ItemOf(cell, f, items, first + r * BATCH_THREADS);
    FOR (r, ROUNDS) {
      Real sum = item[r].length ? item[r].values[0] : 0;

      FOR (k, LONGEST_RUN)
        if (k && k < item[r].length) sum += item[r].values[k * RunWidth(f)];
      const bool alone = StoreIfAlone(cell, f, item[r].index, item[r].component, sum);

      if (!DETERMINISTIC) AddEntry(field, f->coded, alone ? INDEX_MASKED : item[r].index, item[r].component, sum);
      else if (item[r].length) field->contributions[items.first + first + r * BATCH_THREADS] = sum;
    }
  }
}

INLINE void PrefetchRuns(Cell cell, const Field *f, int unused)
{
  if (!f->merges || threadIdx.x % BATCH_THREADS) return;
  const RunItems items = ItemsOf(cell, f);

  PrefetchArray(items.runs, items.count / RunWidth(f) * sizeof(int2));
  PrefetchArray(cell.arguments->field[f->number].ranks + cell.batch * f->indexSets * NodesOf(f) * BATCH_CELLS,
                f->indexSets * NodesOf(f) * BATCH_CELLS * sizeof(short));
}

INLINE void ProcessMerging(Cell cell, bool writes)
{
  OUTPUTS_OF(TENSOR | DENSE, PrefetchRuns, 0)
  INPUTS_OF(TENSOR | DENSE, GatherRuns, 0)
  __syncthreads();
  ProcessCell(cell);
  __syncthreads();
  if (!writes) return;
  OUTPUTS_OF(TENSOR | DENSE, ScatterRuns, 0)
}
