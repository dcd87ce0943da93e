/* What stands before a user's text, in place of the headers of C, PETSc and libCEED. The kernel's own names have
   ended by then; see conf/names. */
#pragma once

#include "ceedgenpointwise.h"

/* The C library. NVRTC has its functions, but none of its headers. */
#if !defined(__CUDACC_RTC__)
#include <assert.h>
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define CEEDGEN_CALLER      __attribute__((always_inline, flatten)) static inline
#define CEEDGEN_LONG_DOUBLE /* stands before such a member of a struct */
#else
#define CEEDGEN_LONG_DOUBLE static_assert(false, "the GPU has no long double, and would misread it; use double");
#define CEEDGEN_CALLER      static __forceinline__
#define restrict __restrict__
#define _Bool bool
#define _Static_assert static_assert
#define register
#pragma nv_diag_suppress 177, 222 /* unused helpers; the overflow in HUGE_VAL */

typedef signed char    int8_t;
typedef unsigned char  uint8_t;
typedef short          int16_t;
typedef unsigned short uint16_t;
typedef int            int32_t;
typedef unsigned       uint32_t;
typedef long           int64_t, intptr_t, ptrdiff_t;
typedef unsigned long  uint64_t, uintptr_t;

#ifndef NULL
#define NULL nullptr
#endif
#if !defined(offsetof) && defined(__CUDA_ARCH__)
#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))
#elif !defined(offsetof)
#define offsetof __builtin_offsetof
#endif
#ifndef assert
#define assert(condition) ((void)0)
#endif

#define CHAR_BIT    8
#define INT_MAX     0x7fffffff
#define INT_MIN     (-INT_MAX - 1)
#define UINT_MAX    0xffffffffU
#define LONG_MAX    0x7fffffffffffffffL
#define LONG_MIN    (-LONG_MAX - 1)
#define ULONG_MAX   0xffffffffffffffffUL
#define LLONG_MAX   0x7fffffffffffffffLL
#define LLONG_MIN   (-LLONG_MAX - 1)
#define INT32_MAX   INT_MAX
#define INT32_MIN   INT_MIN
#define UINT32_MAX  UINT_MAX
#define INT64_MAX   LONG_MAX
#define INT64_MIN   LONG_MIN
#define UINT64_MAX  ULONG_MAX
#define SIZE_MAX    ULONG_MAX
#define INT64_C(n)  n##L
#define UINT64_C(n) n##UL

#define DBL_EPSILON 0x1p-52
#define DBL_MIN     0x1p-1022
#define DBL_MAX     0x1.fffffffffffffp1023
#define FLT_EPSILON 0x1p-23F
#define FLT_MIN     0x1p-126F
#define FLT_MAX     0x1.fffffep127F
#define INFINITY    HUGE_VAL
#if __CUDACC_VER_MAJOR__ >= 13 /* an overflow is no constant, so cannot start a static variable */
#define HUGE_VAL __builtin_bit_cast(double, 0x7ff0000000000000ULL)
#define NAN      __builtin_bit_cast(double, 0x7ff8000000000000ULL)
#else
#define HUGE_VAL (1e300 * 1e300)
#define NAN      (HUGE_VAL * 0)
#endif

#define M_E        2.718281828459045
#define M_LOG2E    1.4426950408889634
#define M_LOG10E   0.4342944819032518
#define M_LN2      0.6931471805599453
#define M_LN10     2.302585092994046
#define M_PI       3.141592653589793
#define M_PI_2     1.5707963267948966
#define M_PI_4     0.7853981633974483
#define M_1_PI     0.3183098861837907
#define M_2_PI     0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2    1.4142135623730951
#define M_SQRT1_2  0.7071067811865476
#endif

/* PETSc. The types have the sizes that they have in the program, so that a context has one layout. */
#include "petscmacros.h"
#if defined(PETSC_USE_64BIT_INDICES)
typedef int64_t PetscInt;
#define PETSC_INT_MAX INT64_MAX
#else
typedef int            PetscInt;
#define PETSC_INT_MAX INT_MAX
#endif
typedef double    PetscReal, PetscScalar;
typedef bool      PetscBool;
typedef int       PetscErrorCode, PetscInt32;
typedef int64_t   PetscInt64;
typedef ptrdiff_t PetscCount;

#define PETSC_TRUE                 true
#define PETSC_FALSE                false
#define PETSC_SUCCESS              0
#define PETSC_INT_MIN              (-PETSC_INT_MAX - 1)
#define PETSC_PI                   M_PI
#define PETSC_SQRT2                M_SQRT2
#define PETSC_PHI                  1.618033988749895
#define PETSC_SMALL                1e-10
#define PETSC_MACHINE_EPSILON      DBL_EPSILON
#define PETSC_SQRT_MACHINE_EPSILON 0x1p-26
#define PETSC_MAX_REAL             DBL_MAX
#define PETSC_MIN_REAL             (-DBL_MAX)
#define PETSC_REAL_MIN             DBL_MIN
#define PETSC_INFINITY             (DBL_MAX / 4)
#define PETSC_NINFINITY            (-PETSC_INFINITY)
#define PETSC_RESTRICT             __restrict__
#define PetscPragmaSIMD            CEEDGEN_SIMD

/* 1 if the macro is empty or 1: only then does the pasted name bring a comma, which makes that 1 the second argument.
 */
#define PetscDefined(name)                 CEEDGEN_IS_ON(PETSC_##name)
#define CEEDGEN_IS_ON(value)               CEEDGEN_PASTE_ON(value)
#define CEEDGEN_PASTE_ON(value)            CEEDGEN_SPLIT(CEEDGEN_ON_##value 1, 0, 0)
#define CEEDGEN_SPLIT(...)                 CEEDGEN_SECOND(__VA_ARGS__)
#define CEEDGEN_SECOND(first, second, ...) second
#define CEEDGEN_ON_                        0,
#define CEEDGEN_ON_1                       0,

#define PetscFunctionBegin
#define PetscFunctionBeginUser
#define PetscFunctionReturn(code)       return code
#define PetscLikely(x)                  (x)
#define PetscUnlikely(x)                (x)
#define PETSC_STATIC_ARRAY_LENGTH(x)    (sizeof(x) / sizeof *(x))
#define PetscRealConstant(x)            (x)
#define PetscRealPart(x)                ((double)(x))
#define PetscImaginaryPart(x)           0.0
#define PetscConj(x)                    ((double)(x))
#define PetscSqr(x)                     ((x) * (x))
#define PetscMin(x, y)                  ((x) < (y) ? (x) : (y))
#define PetscMax(x, y)                  ((x) < (y) ? (y) : (x))
#define PetscClipInterval(x, low, high) PetscMax(low, PetscMin(x, high))
#define PetscAbs(x)                     ((x) < 0 ? -(x) : (x))
#define PetscAbsInt(x)                  PetscAbs(x)
#define PetscSign(x)                    (((x) > 0) - ((x) < 0))
#define PetscSignReal(x)                ((double)PetscSign(x))
#define PetscIsNanReal(x)               (isnan((double)(x)) != 0)
#define PetscIsInfReal(x)               (isinf((double)(x)) != 0)
#define PetscIsInfOrNanReal(x)          (!isfinite((double)(x)))
#define PetscIsNanScalar                PetscIsNanReal
#define PetscIsInfScalar                PetscIsInfReal
#define PetscIsInfOrNanScalar           PetscIsInfOrNanReal
#define PetscTGamma(x)                  tgamma((double)(x))
#define PetscLGamma(x)                  lgamma((double)(x))

#define PetscSqrtReal(x)        sqrt((double)(x))
#define PetscExpReal(x)         exp((double)(x))
#define PetscLogReal(x)         log((double)(x))
#define PetscSinReal(x)         sin((double)(x))
#define PetscCosReal(x)         cos((double)(x))
#define PetscTanReal(x)         tan((double)(x))
#define PetscAsinReal(x)        asin((double)(x))
#define PetscAcosReal(x)        acos((double)(x))
#define PetscAtanReal(x)        atan((double)(x))
#define PetscSinhReal(x)        sinh((double)(x))
#define PetscCoshReal(x)        cosh((double)(x))
#define PetscTanhReal(x)        tanh((double)(x))
#define PetscAsinhReal(x)       asinh((double)(x))
#define PetscAcoshReal(x)       acosh((double)(x))
#define PetscAtanhReal(x)       atanh((double)(x))
#define PetscAbsReal(x)         fabs((double)(x))
#define PetscCbrtReal(x)        cbrt((double)(x))
#define PetscLog2Real(x)        log2((double)(x))
#define PetscLog10Real(x)       log10((double)(x))
#define PetscErfReal(x)         erf((double)(x))
#define PetscFloorReal(x)       floor((double)(x))
#define PetscCeilReal(x)        ceil((double)(x))
#define PetscRintReal(x)        rint((double)(x))
#define PetscPowReal(x, y)      pow((double)(x), (double)(y))
#define PetscAtan2Real(x, y)    atan2((double)(x), (double)(y))
#define PetscHypotReal(x, y)    hypot((double)(x), (double)(y))
#define PetscFmodReal(x, y)     fmod((double)(x), (double)(y))
#define PetscCopysignReal(x, y) copysign((double)(x), (double)(y))

#define PetscSqrtScalar    PetscSqrtReal
#define PetscExpScalar     PetscExpReal
#define PetscLogScalar     PetscLogReal
#define PetscSinScalar     PetscSinReal
#define PetscCosScalar     PetscCosReal
#define PetscTanScalar     PetscTanReal
#define PetscAsinScalar    PetscAsinReal
#define PetscAcosScalar    PetscAcosReal
#define PetscAtanScalar    PetscAtanReal
#define PetscSinhScalar    PetscSinhReal
#define PetscCoshScalar    PetscCoshReal
#define PetscTanhScalar    PetscTanhReal
#define PetscAsinhScalar   PetscAsinhReal
#define PetscAcoshScalar   PetscAcoshReal
#define PetscAtanhScalar   PetscAtanhReal
#define PetscAbsScalar     PetscAbsReal
#define PetscPowScalar     PetscPowReal
#define PetscPowScalarReal PetscPowReal
#define PetscPowScalarInt  PetscPowRealInt

CEEDGEN_HELPER double PetscPowRealInt(double x, PetscInt n)
{
  double product = 1;

  if (n < 0) x = 1 / x;
  for (; n; n /= 2, x *= x)
    if (n % 2) product *= x;
  return product;
}

CEEDGEN_HELPER PetscInt PetscPowInt(PetscInt x, PetscInt n)
{
  PetscInt product = 1;

  for (; n > 0; n--) product *= x;
  return product;
}

/* libCEED */
typedef double      CeedScalar;
typedef int         CeedInt;
typedef signed char CeedInt8;
typedef ptrdiff_t   CeedSize;
typedef enum { CEED_SCALAR_FP32, CEED_SCALAR_FP64 } CeedScalarType;
typedef enum { CEED_NOTRANSPOSE, CEED_TRANSPOSE } CeedTransposeMode;
typedef enum { CEED_NORM_1, CEED_NORM_2, CEED_NORM_MAX } CeedNormType;
typedef enum {
  CEED_ERROR_UNSUPPORTED = -3,
  CEED_ERROR_BACKEND,
  CEED_ERROR_MAJOR,
  CEED_ERROR_SUCCESS,
  CEED_ERROR_MINOR,
  CEED_ERROR_DIMENSION,
  CEED_ERROR_INCOMPLETE,
  CEED_ERROR_INCOMPATIBLE,
  CEED_ERROR_ACCESS
} CeedErrorType;

#define CEED_RUNNING_JIT_PASS 1
#define CEED_SCALAR_IS_FP64
#define CEED_SCALAR_TYPE      CEED_SCALAR_FP64
#define CEED_EPSILON          1e-16
#define CEED_QFUNCTION(name)  CEEDGEN_FUNCTION(name)
#define CEED_QFUNCTION_HELPER CEEDGEN_HELPER
#define CEED_QFUNCTION_ATTR
#define CEED_QFUNCTION_HELPER_ATTR
#define CEED_Q_VLA     CEEDGEN_Q
#define CeedPragmaSIMD CEEDGEN_SIMD
#define CeedInt_FMT    "d"

CEEDGEN_HELPER CeedInt CeedIntMin(CeedInt x, CeedInt y)
{
  return PetscMin(x, y);
}

CEEDGEN_HELPER CeedInt CeedIntMax(CeedInt x, CeedInt y)
{
  return PetscMax(x, y);
}

CEEDGEN_HELPER CeedInt CeedIntPow(CeedInt x, CeedInt n)
{
  return (CeedInt)PetscPowInt(x, n);
}
