/* Kernels that are one loop over independent entries, for both back ends. Their arguments are `a`. */
#pragma once

#include "interface/arguments.h"

#ifdef __CUDACC__
#define SIMD
#define INLINE             static __device__ __forceinline__
#define KERNEL(name, Type) extern "C" __global__ void name(const __grid_constant__ Type a)
#define FOR_EACH(i, count) \
  for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x, once = 1; once && i < (count); once = 0)
#else
#define SIMD   _Pragma("omp simd") /* before a loop whose rounds are independent */
#define INLINE static inline __attribute__((always_inline))
#define KERNEL(name, Type) \
  static void Run_##name(const Type a); \
  void        name(const Type *a) \
  { \
    Run_##name(*a); \
  } \
  static void Run_##name(const Type a)
#define FOR_EACH(i, count) for (long long i = 0; i < (count); i++)
#endif
