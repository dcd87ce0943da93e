/* Real_f() for the functions f of libm: an instruction, a vector function of glibc, or else a call for each lane. */
#pragma once

/* A GPU's compiler inlines each call. In a graph that has many, they go through ONE_COPY(). */
#ifdef __CUDACC__
template <auto function, class... Operands> static __device__ __noinline__ Real CallOneCopy(Operands... operands)
{
  return function(operands...);
}
#define ONE_COPY(function, ...) CallOneCopy<function>(__VA_ARGS__)
#define FROM_LIBM(declaration)  INLINE
#else
#define ONE_COPY(function, ...) function(__VA_ARGS__)
#define FROM_LIBM(declaration) \
  declaration; \
  static __attribute__((noinline, const, unused))
#endif

#define LANES_OF_ONE(f) FROM_LIBM(double f(double)) EACH_LANE(Real, Real_##f, (Real a), f(A_LANE))
#define LANES_OF_TWO(f) \
  FROM_LIBM(double f(double, double)) EACH_LANE(Real, Real_##f, (Real a, Real b), f(A_LANE, B_LANE))

/* If a Real is a register of x86-64: the start of the names of glibc's functions for it. */
#if defined(REAL_IS_VECTOR) && defined(__x86_64__)
#if SIMD_WIDTH == 8 && defined(__AVX512F__)
#define VECTOR_ABI "_ZGVeN8"
#elif SIMD_WIDTH == 4 && defined(__AVX2__)
#define VECTOR_ABI "_ZGVdN4"
#elif SIMD_WIDTH == 4 && defined(__AVX__)
#define VECTOR_ABI "_ZGVcN4"
#elif SIMD_WIDTH == 2
#define VECTOR_ABI "_ZGVbN2"
#endif
#endif

/* Any header of the C library gives its version. */
#ifdef VECTOR_ABI
#include <limits.h>
#endif
#define VECTOR_OF_ONE(f)      Real Real_##f(Real) __asm__(VECTOR_ABI "v_" #f) __attribute__((const));
#define VECTOR_OF_TWO(f)      Real Real_##f(Real, Real) __asm__(VECTOR_ABI "vv_" #f) __attribute__((const));
#define OF_GLIBC_22(ONE, TWO) ONE(exp) ONE(log) ONE(sin) ONE(cos) TWO(pow)
/* clang-format off */
#define OF_GLIBC_35(ONE, TWO) \
  ONE(cbrt) ONE(exp2) ONE(exp10) ONE(expm1) ONE(log2) ONE(log10) ONE(log1p) ONE(tan) ONE(asin) ONE(acos) ONE(atan) \
  ONE(sinh) ONE(cosh) ONE(tanh) ONE(asinh) ONE(acosh) ONE(atanh) ONE(erf) ONE(erfc) TWO(atan2) TWO(hypot)

#if defined(VECTOR_ABI) && __GLIBC_MINOR__ >= 22
OF_GLIBC_22(VECTOR_OF_ONE, VECTOR_OF_TWO)
#else
OF_GLIBC_22(LANES_OF_ONE, LANES_OF_TWO)
#endif
#if defined(VECTOR_ABI) && __GLIBC_MINOR__ >= 35
OF_GLIBC_35(VECTOR_OF_ONE, VECTOR_OF_TWO)
#else
OF_GLIBC_35(LANES_OF_ONE, LANES_OF_TWO)
#endif

LANES_OF_ONE(tgamma) LANES_OF_ONE(lgamma) LANES_OF_ONE(j0) LANES_OF_ONE(j1) LANES_OF_ONE(y0) LANES_OF_ONE(y1)
LANES_OF_ONE(round) LANES_OF_TWO(fmod) LANES_OF_TWO(remainder)
FROM_LIBM(double ldexp(double, int)) EACH_LANE(Real, Real_ldexp, (Real a, Word b),
  ldexp(A_LANE, (long long)B_LANE < -9999 ? -9999 : (long long)B_LANE > 9999 ? 9999 : (int)B_LANE))

#define INSTRUCTION(f, text, registers) \
  INLINE Real Real_##f(Real a) \
  { \
    Real result; \
\
    __asm__(text : "=" registers(result) : registers(a)); \
    return result; \
  }
#if defined(VECTOR_ABI) && SIMD_WIDTH == 8
#define ROUNDING(f, mode, name) INSTRUCTION(f, "vrndscalepd $" #mode ", %1, %0", "v")
INSTRUCTION(sqrt, "vsqrtpd %1, %0", "v")
#elif defined(VECTOR_ABI) && defined(__AVX__)
#define ROUNDING(f, mode, name) INSTRUCTION(f, "vroundpd $" #mode ", %1, %0", "x")
INSTRUCTION(sqrt, "vsqrtpd %1, %0", "x")
#elif defined(VECTOR_ABI)
#define ROUNDING(f, mode, name) LANES_OF_ONE(f)
INSTRUCTION(sqrt, "sqrtpd %1, %0", "x")
#elif defined(REAL_IS_VECTOR) && defined(__aarch64__) && SIMD_WIDTH == 2
#define ROUNDING(f, mode, name) INSTRUCTION(f, #name " %0.2d, %1.2d", "w")
INSTRUCTION(sqrt, "fsqrt %0.2d, %1.2d", "w")
#elif defined(__CUDACC__)
#define ROUNDING(f, mode, name) LANES_OF_ONE(f)
LANES_OF_ONE(sqrt)
#else
#define ROUNDING(f, mode, name) LANES_OF_ONE(f)
INLINE EACH_LANE(Real, Real_sqrt, (Real a), __builtin_sqrt(A_LANE))
#endif
ROUNDING(rint, 8, frintn) ROUNDING(floor, 9, frintm) ROUNDING(ceil, 10, frintp) ROUNDING(trunc, 11, frintz)
    /* clang-format on */
