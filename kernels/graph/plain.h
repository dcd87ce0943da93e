/* What printed graphs need of a dialect, for kernels that have none. */
#pragma once

#ifdef __CUDACC__
#define INLINE static __device__ __forceinline__
#else
#define INLINE static inline __attribute__((always_inline))
#endif

#ifdef REAL_IS_VECTOR
typedef double Real __attribute__((vector_size(8 * SIMD_WIDTH)));
#define LANE(x, lane)   (x)[lane]
#define FOR_LANES(lane) for (int lane = 0; lane < SIMD_WIDTH; lane++)
#else
typedef double Real;
#define LANE(x, lane)   (x)
#define FOR_LANES(lane) for (int lane = 0; lane < 1; lane++)
#endif

INLINE Real Splat(double x)
{
  const Real zero = {0};

  return x - zero;
}
