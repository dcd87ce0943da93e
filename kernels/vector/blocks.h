/* Point blocks of BLOCK_SIZE rows, kept as a vector for each column: entry (r, c) of block b is
   columns[c][b BLOCK_SIZE + r]. */
#include "vector/loop.h"

#ifdef __CUDACC__
enum { CHUNK = 1 };
#define FOR(i) _Pragma("unroll") for (int i = 0; i < BLOCK_SIZE; i++)
#else
enum { CHUNK = 128 }; /* blocks at a time */
#define FOR(i) _Pragma("GCC unroll 16") for (int i = 0; i < BLOCK_SIZE; i++)
#endif

#define FOR_CHUNK(k) SIMD for (int k = 0; k < count; k++)

#ifndef SINGLE
/* Adds r, if there is one, to the diagonal, and inverts in place by Gauss and Jordan. Rows are exchanged by
   conditional moves, so that they stay in registers. */
KERNEL(ceedgen_invert_blocks, BlockArguments)
{
  FOR_EACH (b, a.numBlocks) {
    double m[BLOCK_SIZE][2 * BLOCK_SIZE];

    FOR (r)
      FOR (c)
        m[r][c]              = a.columns[c][b * BLOCK_SIZE + r] + (r == c && a.r ? a.r[b * BLOCK_SIZE + r] : 0),
        m[r][BLOCK_SIZE + c] = r == c;
    FOR (k) {
      FOR (r) {
        const int larger = r > k && m[r][k] * m[r][k] > m[k][k] * m[k][k];

        FOR (c)
          for (int half = c; half < 2 * BLOCK_SIZE; half += BLOCK_SIZE) {
            const double own = m[k][half], other = m[r][half];

            m[k][half] = larger ? other : own, m[r][half] = larger ? own : other;
          }
      }
      const double inverse = 1 / m[k][k];

      FOR (c) m[k][c] *= inverse, m[k][BLOCK_SIZE + c] *= inverse;
      FOR (r) {
        const double factor = r == k ? 0 : m[r][k];

        FOR (c) m[r][c] -= factor * m[k][c], m[r][BLOCK_SIZE + c] -= factor * m[k][BLOCK_SIZE + c];
      }
    }
    FOR (r)
      FOR (c) a.columns[c][b * BLOCK_SIZE + r] = m[r][BLOCK_SIZE + c];
  }
}
#endif

/* B r for one row. */
INLINE Number Precondition(const BlockArguments *a, int transpose, long long first, int row)
{
  Number sum = 0;

  FOR (c) sum += (transpose ? a->columns[row][first + c] : a->columns[c][first + row]) * a->r[first + c];
  return sum;
}

/* A Relaxation, as src/mat describes it, of `count` rows that have B r in `sums`. The loops have no branches, and all
   loads come before the stores, which might alias them. */
INLINE void Relax(const BlockArguments *a, long long first, int count, Number *sums)
{
  Number old[CHUNK * BLOCK_SIZE], x[CHUNK * BLOCK_SIZE];

  FOR_CHUNK (k) old[k] = x[k] = 0;
  if (a->hasD)
    FOR_CHUNK (k) old[k] = a->d[first + k];
  if (a->hasX)
    FOR_CHUNK (k) x[k] = a->x[first + k];
  if (a->addsOld)
    FOR_CHUNK (k) x[k] += old[k];
  FOR_CHUNK (k) sums[k] = (Number)a->gain * sums[k] + (Number)a->decay * old[k];
  if (a->copy)
    FOR_CHUNK (k) old[k] = a->r[first + k];
  if (a->keep)
    FOR_CHUNK (k) a->d[first + k] = sums[k];
  if (a->x)
    FOR_CHUNK (k) a->x[first + k] = x[k] + sums[k];
  if (a->copy)
    FOR_CHUNK (k) a->copy[first + k] = old[k];
}

/* Blocks without columns are 1. */
#ifdef __CUDACC__
KERNEL(ceedgen_relax_blocks, BlockArguments)
{
  FOR_EACH (row, a.numBlocks * BLOCK_SIZE) {
    const long long first = row / BLOCK_SIZE * BLOCK_SIZE;
    Number sum = a.columns[0] ? Precondition(&a, BLOCK_SIZE > 1 && a.transpose, first, (int)(row - first)) : a.r[row];

    Relax(&a, row, 1, &sum);
  }
}
#else
INLINE void RelaxBlocks(const BlockArguments *a, int transpose, long long first, int numBlocks)
{
  const int count = numBlocks * BLOCK_SIZE;
  Number    sums[CHUNK * BLOCK_SIZE];

  if (!a->columns[0])
    FOR_CHUNK (k) sums[k] = a->r[first + k];
  else
    SIMD for (int b = 0; b < numBlocks; b++) FOR (row) sums[b * BLOCK_SIZE + row] =
        Precondition(a, transpose, first + b * BLOCK_SIZE, row);
  Relax(a, first, count, sums);
}

KERNEL(ceedgen_relax_blocks, BlockArguments)
{
  for (long long b = 0; b < a.numBlocks; b += CHUNK) {
    const int count = a.numBlocks - b < CHUNK ? (int)(a.numBlocks - b) : CHUNK;

    if (BLOCK_SIZE > 1 && a.transpose) RelaxBlocks(&a, 1, b * BLOCK_SIZE, count);
    else RelaxBlocks(&a, 0, b * BLOCK_SIZE, count);
  }
}
#endif
