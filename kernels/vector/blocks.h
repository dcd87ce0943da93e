/* Point blocks of BLOCK_SIZE rows, kept as a vector for each column: entry (r, c) of block b is
   columns[c][b BLOCK_SIZE + r]. */
#include "vector/loop.h"

#ifdef __CUDACC__
#define FOR(i) _Pragma("unroll") for (int i = 0; i < BLOCK_SIZE; i++)
#else
#define FOR(i) _Pragma("GCC unroll 16") for (int i = 0; i < BLOCK_SIZE; i++)
#endif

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

/* A Relaxation, as src/mat describes it; blocks without columns are 1. All loads come before the stores, which might
 * alias them. */
KERNEL(ceedgen_relax_blocks, BlockArguments)
{
  FOR_EACH (row, a.numBlocks * BLOCK_SIZE) {
    const long long first = row / BLOCK_SIZE * BLOCK_SIZE;
    const Number    own = a.r[row], old = a.hasD ? a.d[row] : 0, start = a.hasX ? a.x[row] : 0;
    Number          sum = BLOCK_SIZE > 1 || a.columns[0] ? 0 : own;

    if (BLOCK_SIZE > 1 || a.columns[0])
      FOR (c)
        sum += (BLOCK_SIZE > 1 && a.transpose ? a.columns[row - first][first + c] : a.columns[c][row]) * a.r[first + c];
    sum = (Number)a.gain * sum + (Number)a.decay * old;
    if (a.keep) a.d[row] = sum;
    if (a.x) a.x[row] = start + (a.addsOld ? old : 0) + sum;
    if (a.copy) a.copy[row] = own;
  }
}
