/* The CUDA kernel: one group of threads for each piece of work, which is a batch, or a column of its element matrices.
 */
#include "cuda/dialect.h"
#if AT_POINTS
#include "common/points.h"
#else
#include "common/pipeline.h"
#include "cuda/prefetch.h"
#endif

extern "C" __global__ void __launch_bounds__(LANES *THREADS *GROUPS, MIN_BLOCKS)
    ENTRY(const __grid_constant__ Arguments arguments)
{
  const int       group = GROUPS > 1 ? threadIdx.x / (LANES * THREADS) : 0;
  const long long slot = (long long)blockIdx.x * GROUPS + group, count = arguments.numBatches * WORK_A_BATCH;
  Cell            cell;

  cell.arguments = &arguments;
  cell.lane      = threadIdx.x % LANES;
  cell.thread    = threadIdx.x / LANES % THREADS;
  cell.live      = GROUPS == 1 || slot < count;
  cell.batch     = arguments.firstBatch + (cell.live ? slot : count - 1) / WORK_A_BATCH;
  cell.column    = (int)(slot % WORK_A_BATCH);
#if PRIVATE_SCRATCH
  Real scratch[SCRATCH_SIZE];
  cell.scratch = scratch;
#elif GLOBAL_SCRATCH
  cell.scratch = arguments.scratch + slot * SCRATCH_SIZE + cell.lane;
#else
  extern __shared__ __align__(16) double shared[];
  cell.scratch = shared + group * SCRATCH_SIZE + cell.lane;
#endif
  cell.spare = LANES > 1 && cell.batch * LANES + cell.lane >= arguments.numCells;
  if (cell.spare) cell.live = false, cell.lane = 0;
  ProcessCell(cell);
}
