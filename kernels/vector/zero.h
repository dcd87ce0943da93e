/* Zeroes the part of a vector that some batches are the first to add to. A warp has a chunk. */
#include "interface/loops.h"
#include "vector/loop.h"
#include "cuda/overlap.h"

INLINE void NoteBatch(const ZeroArguments &a, long long k)
{
  const int index = a.indices[k], left = a.numBatches - (int)(k / a.batchSize);

  if (index == INDEX_MASKED || IndexFlags(index) & INDEX_GHOST) return;
  for (int chunk = IndexOffset(index) / ZERO_CHUNK; chunk <= (IndexOffset(index) + a.span - 1) / ZERO_CHUNK; chunk++)
    if (a.batchesLeft[chunk] < left) atomicMax(a.batchesLeft + chunk, left);
}

template <class Entry> INLINE void ZeroChunk(const ZeroArguments &a, long long thread)
{
  const long long chunk = a.firstChunk + thread / 32, first = chunk * ZERO_CHUNK + thread % 32;

  if (first >= a.count || a.batchesLeft[chunk] <= a.fewest || a.batchesLeft[chunk] > a.most) return;
#if __CUDA_ARCH__ >= 900
  if (a.input && thread % 32 == 0 && first + ZERO_CHUNK <= a.count) asm volatile("cp.async.bulk.prefetch.L2.global [%0], 8192;" : : "l"(__cvta_generic_to_global((const Entry *)a.input + first)));
#endif
  for (int k = 0; k < ZERO_CHUNK; k += 32)
    if (first + k < a.count) ((Entry *)a.vector)[first + k] = 0;
}

KERNEL(ceedgen_zero, ZeroArguments)
{
  const long long thread = (long long)blockIdx.x * blockDim.x + threadIdx.x;

  LetNextStart();
  if (!a.indices) a.single ? ZeroChunk<float>(a, thread) : ZeroChunk<double>(a, thread);
  else if (thread < a.count) NoteBatch(a, thread);
  if (!thread) WaitForPrevious();
}
