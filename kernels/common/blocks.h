/* Point blocks of SIZE rows, kept as SIZE vectors: entry (r, c) of block b is columns[c][b SIZE + r]. */
#include "common/entrywise.h"

#ifdef __CUDACC__
#define FOR(i) _Pragma("unroll") for (int i = 0; i < SIZE; i++)
#else
#define FOR(i) _Pragma("GCC unroll 16") for (int i = 0; i < SIZE; i++)
#endif

/* Adds r, if there is one, to the diagonal, and inverts in place by Gauss and Jordan. Rows are exchanged by
   conditional moves, so that they stay in registers. */
KERNEL(InvertBlocks, BlockArguments)
{
  FOR_EACH (b, a.numBlocks) {
    double m[SIZE][2 * SIZE];

    FOR (r)
      FOR (c) m[r][c] = a.columns[c][b * SIZE + r] + (r == c && a.r ? a.r[b * SIZE + r] : 0), m[r][SIZE + c] = r == c;
    FOR (k) {
      FOR (r) {
        const int larger = r > k && m[r][k] * m[r][k] > m[k][k] * m[k][k];

        FOR (c)
          for (int half = c; half < 2 * SIZE; half += SIZE) {
            const double own = m[k][half], other = m[r][half];

            m[k][half] = larger ? other : own, m[r][half] = larger ? own : other;
          }
      }
      const double inverse = 1 / m[k][k];

      FOR (c) m[k][c] *= inverse, m[k][SIZE + c] *= inverse;
      FOR (r) {
        const double factor = r == k ? 0 : m[r][k];

        FOR (c) m[r][c] -= factor * m[k][c], m[r][SIZE + c] -= factor * m[k][SIZE + c];
      }
    }
    FOR (r)
      FOR (c) a.columns[c][b * SIZE + r] = m[r][SIZE + c];
  }
}

/* A Relaxation, as src/mat/mat.h describes it. All loads come before the stores, which might alias them. */
KERNEL(RelaxBlocks, BlockArguments)
{
  FOR_EACH (row, a.numBlocks * SIZE) {
    const long long first = row / SIZE * SIZE;
    const double    own = a.r[row], old = a.hasD ? a.d[row] : 0, start = a.hasX ? a.x[row] : 0;
    double          sum = 0;

    FOR (c) sum += (SIZE > 1 && a.transpose ? a.columns[row - first][first + c] : a.columns[c][row]) * a.r[first + c];
    sum = a.gain * sum + a.decay * old;
    if (a.keep) a.d[row] = sum;
    if (a.x) a.x[row] = start + (a.addsOld ? old : 0) + sum;
    if (a.copy) a.copy[row] = own;
  }
}
