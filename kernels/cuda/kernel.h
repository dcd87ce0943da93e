/* The CUDA kernel: one group of threads for each piece of work, which is a batch, or a column of its element matrices.
 */
#include "cuda/dialect.h"
#if AT_POINTS
#include "pipeline/points.h"
#else
#include "pipeline/quadrature.h"
#include "cuda/prefetch.h"
#endif
#if SORTED_SIZE
#include "cuda/merge.h"
#endif

extern "C" __global__ void __launch_bounds__(BATCH_CELLS *CELL_THREADS *BLOCK_BATCHES, MIN_BLOCKS)
    KERNEL_NAME(const __grid_constant__ Arguments arguments)
{
  const int       group = BLOCK_BATCHES > 1 ? threadIdx.x / (BATCH_CELLS * CELL_THREADS) : 0;
  const long long slot = (long long)blockIdx.x * BLOCK_BATCHES + group, count = arguments.numBatches * NUM_COLUMNS;
  Cell            cell;

  extern __shared__ __align__(16) double ceedgen_shared[];

  cell.arguments = &arguments;
  cell.lane      = threadIdx.x % BATCH_CELLS;
  cell.thread    = threadIdx.x / BATCH_CELLS % CELL_THREADS;
  cell.live      = BLOCK_BATCHES == 1 || slot < count;
  cell.batch     = arguments.firstBatch + (cell.live ? slot : count - 1) / NUM_COLUMNS;
  cell.column    = (int)(slot % NUM_COLUMNS);
#if PRIVATE_SCRATCH
  Real scratch[SCRATCH_SIZE];
  cell.scratch = scratch;
#elif GLOBAL_SCRATCH
  cell.scratch = arguments.scratch + slot * SCRATCH_SIZE + cell.lane;
#else
  cell.scratch = (Real *)ceedgen_shared + group * SCRATCH_SIZE + cell.lane;
#endif
#if PLANES
  Real plane[PLANE_SIZE];
  cell.plane = plane;
#endif
  cell.spare = BATCH_CELLS > 1 && cell.batch * BATCH_CELLS + cell.lane >= arguments.numCells;
  if (cell.spare) cell.live = false, cell.lane = 0;
#if SORTED_SIZE
  cell.sorted = (Real *)ceedgen_shared + !(PRIVATE_SCRATCH || GLOBAL_SCRATCH) * BLOCK_BATCHES * SCRATCH_SIZE +
                group * SORTED_SIZE;
  ProcessMerging(cell, slot < count);
#else
  ProcessCell(cell);
#endif
}
