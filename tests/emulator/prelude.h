/* CUDA C++ for the host's compiler. As with NVRTC, there are no system headers. __CUDA_ARCH__ stays undefined. */
#pragma once

#include "module.h"

#define __CUDACC__     1
#define __CUDACC_RTC__ 1

/* A first pass only preprocesses, and finds the kernels by these two words. */
#if !defined(EMULATOR_SCAN)
#define __global__
#define __launch_bounds__(...)
#endif
#define __host__
#define __device__
#define __shared__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__    __attribute__((noinline))
#define __align__(n)    __attribute__((aligned(n)))

#define EMULATOR_EXPORT __attribute__((visibility("default")))

typedef __SIZE_TYPE__    size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;

extern "C" {
__align__(16) double ceedgen_shared[(MAX_SHARED_BYTES + SHARED_GUARD_BYTES) / sizeof(double)];
}
static EmulatedState emulatedState = {ceedgen_shared};

static const EmulatedIndex &threadIdx = emulatedState.thread, &blockDim = emulatedState.threads;
static const EmulatedIndex &blockIdx = emulatedState.block, &gridDim = emulatedState.blocks;

#define __syncthreads() emulatedState.barrier(__COUNTER__, __FILE__, __LINE__)

struct __align__(16) double2
{
  double x, y;
};
struct __align__(8) float2
{
  float x, y;
};
struct __align__(8) int2
{
  int x, y;
};
struct __align__(16) int4
{
  int x, y, z, w;
};

inline double2 make_double2(double x, double y)
{
  return {x, y};
}

/* Threads change only at barriers. */
template <class T, class U> inline T atomicAdd(T *address, U value)
{
  const T old = *address;

  *address += value;
  return old;
}

inline void atomicMax(int *address, int value)
{
  if (value > *address) *address = value;
}

template <class T> inline T __ldg(const T *address)
{
  return *address;
}
#define __ldcs __ldg
#define __ldcg __ldg

template <class T> inline void __stcs(T *address, T value)
{
  *address = value;
}
#define __stcg __stcs

extern "C" {
double sqrt(double), cbrt(double), fabs(double), floor(double), ceil(double), round(double), rint(double),
    trunc(double);
double exp(double), exp2(double), expm1(double), log(double), log2(double), log10(double), log1p(double);
double sin(double), cos(double), tan(double), asin(double), acos(double), atan(double), atan2(double, double);
double sinh(double), cosh(double), tanh(double), asinh(double), acosh(double), atanh(double);
double erf(double), erfc(double), tgamma(double), lgamma(double), ldexp(double, int), frexp(double, int *);
double pow(double, double), hypot(double, double), fmod(double, double), copysign(double, double);
double fmin(double, double), fmax(double, double), fma(double, double, double);
double fdim(double, double), remainder(double, double), nextafter(double, double), modf(double, double *);
double nearbyint(double), nan(const char *), exp10(double), j0(double), j1(double), y0(double), y1(double);
float  sqrtf(float), fabsf(float), expf(float), logf(float), sinf(float), cosf(float), powf(float, float);
long   labs(long), lround(double), lrint(double);
int    abs(int), printf(const char *, ...);
void  *memcpy(void *, const void *, size_t), *memset(void *, int, size_t);
}

inline double rsqrt(double x)
{
  return 1 / sqrt(x);
}
inline double __drcp_rn(double x)
{
  return 1 / x;
}
inline bool isnan(double x)
{
  return __builtin_isnan(x);
}
inline bool isinf(double x)
{
  return __builtin_isinf(x);
}
inline bool isfinite(double x)
{
  return __builtin_isfinite(x);
}
inline bool signbit(double x)
{
  return __builtin_signbit(x);
}
template <class T, class U> inline auto min(T a, U b)
{
  return a < b ? a : b;
}
template <class T, class U> inline auto max(T a, U b)
{
  return a > b ? a : b;
}

template <class Arguments> Arguments EmulatedParameter(void (*)(Arguments));

constexpr int EmulatedBound(int threads = MAX_THREADS, int = 0)
{
  return threads;
}

/* Appended to the text for each kernel; `bounds` is the bracket of its __launch_bounds__, or (). */
#define EMULATED_KERNEL(name, bounds, registers, localBytes) \
  typedef decltype(EmulatedParameter(name)) EmulatedArguments##name; \
  static_assert(sizeof(EmulatedArguments##name) <= MAX_PARAMETER_BYTES, "a kernel's parameters may have 4096 bytes"); \
  extern "C" { \
  EMULATOR_EXPORT EmulatedKernel emulated_##name = {&emulatedState, \
                                                    [](const void *a) { name(*(const EmulatedArguments##name *)a); }, \
                                                    sizeof(EmulatedArguments##name), \
                                                    EmulatedBound bounds, \
                                                    registers, \
                                                    localBytes}; \
  }
