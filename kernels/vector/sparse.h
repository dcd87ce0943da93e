/* A product with compressed rows, and what a multigrid cycle does around it. */
#include "interface/loops.h"
#include "vector/loop.h"

#ifdef __CUDA_ARCH__
#define TEAM          a.team
#define ADD(to, what) atomicAdd(&(to), what)
#else
#define TEAM          1
#define ADD(to, what) ((to) += (what))
#endif

/* On a GPU, the last warp is filled up with threads that have no row. */
KERNEL(ceedgen_sparse, SparseArguments)
{
  FOR_EACH (thread, (a.numRows * TEAM + 31) / 32 * 32) {
    const int row = (int)thread / TEAM, member = (int)thread % TEAM, multiplies = row < a.numRows && a.x;
    const int first = multiplies ? a.starts[row] + member : 0, end = multiplies ? a.starts[row + 1] : 0;
    double    sum = 0;

    if (a.transpose) {
      for (int k = first; k < end; k += TEAM) ADD(a.y[a.columns[k]], a.values[k] * a.x[row]);
      continue;
    }
    for (int k = first; k < end; k += TEAM) sum += a.values[k] * a.x[a.columns[k]];
#ifdef __CUDA_ARCH__
    for (int apart = TEAM / 2; apart; apart /= 2) sum += __shfl_down_sync(~0U, sum, apart);
#endif
    if (member || row >= a.numRows) continue;
    sum      = a.gain * (a.factors ? a.factors[row] : 1) * ((a.b ? a.b[row] : 0) - sum);
    a.y[row] = sum + (a.ofX != 0 ? a.ofX * a.x[row] : 0) + (a.ofY != 0 ? a.ofY * a.y[row] : 0);
  }
}
