/* On a GPU: each row of a matrix adds up the rows that the cells have stored for it, in a fixed order. The threads of
   a row's team take adjacent entries. */
#include "vector/loop.h"

#ifdef __CUDA_ARCH__
#define TEAM      ROW_TEAM
#define TEAM_MASK (((1U << TEAM) - 1) << threadIdx.x % 32 / TEAM * TEAM)

/* A periodic cell can have a column twice, and those threads then take turns. A negative place adds nothing. */
INLINE void AddInTurn(double *values, int at, double value)
{
  int ahead = __popc(__match_any_sync(TEAM_MASK, at) & ((1U << threadIdx.x % 32) - 1));

  do {
    __syncwarp(TEAM_MASK);
    if (at >= 0 && !ahead) atomicAdd(values + at, value);
  } while (__any_sync(TEAM_MASK, at >= 0 && --ahead >= 0));
}
#else
#define TEAM 1

INLINE void AddInTurn(double *values, int at, double value)
{
  if (at >= 0) values[at] += value;
}
#endif

KERNEL(ceedgen_rows, RowSumArguments)
{
  FOR_EACH (thread, a.numRows * TEAM) {
    const MatrixRow row = a.rows[thread / TEAM], next = a.rows[thread / TEAM + 1];
    const int *columns = a.columns + row.column, length = (int)(next.value - row.value), member = (int)(thread % TEAM);
    const double *entries = a.entries + row.entry;
    double       *values  = a.values + row.value;

    for (int k = member; k < length; k += TEAM) values[k] = 0;
    for (long long k = row.cell; k < next.cell; k++) {
      const long long start = a.cellStarts[a.cells[k]];
      const int       width = (int)(a.cellStarts[a.cells[k] + 1] - start);

      for (int c = member; c - member < width; c += TEAM) {
        const int column = c < width ? a.cellColumns[start + c] : -1;
        int       at     = 0;

        for (int rest = length; rest > 1; rest -= rest / 2) at += columns[at + rest / 2] <= column ? rest / 2 : 0;
        AddInTurn(values, column < 0 ? -1 : at, column < 0 ? 0 : entries[c]);
      }
      entries += width;
    }
  }
}
