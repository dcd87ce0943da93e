/* For the header that holds a pointwise function. It needs nothing of PETSc.

     #include <ceedgenpointwise.h>

     CEEDGEN_HELPER double Cube(double x) { return x * x * x; }

     CEEDGEN_FUNCTION(Reaction)(void *context, int Q, const double *const *in, double *const *out)
     {
       CEEDGEN_SIMD for (int i = 0; i < Q; i++) out[0][i] = Cube(in[0][i]);
       return 0;
     }

   Entry j of field k at point i is in[k][j * Q + i]. A program that includes such a header gets Reaction_loc, the
   argument of CeedGenFunctionCreate(). The header is read again at run time, and compiled into the kernels; the
   program's own copy of the function shows whether the two agree. */
#pragma once

#if !defined(CEEDGEN_Q) /* in the program */
#include "ceedgenhost.h"
#include <math.h>
#include <stdbool.h>

#if !defined(M_PI) /* strict C has none */
#define M_PI 3.14159265358979323846
#endif

#if !defined(CEEDGEN_DIM) /* in a kernel, it is the dimension of the cells */
#define CEEDGEN_DIM 3
#endif

#define CEEDGEN_HELPER __attribute__((unused)) static inline
#define CEEDGEN_FUNCTION(name) \
  __attribute__((unused)) static const char name##_loc[] = __FILE__ ":" #name; \
  CEEDGEN_REGISTER(name, name##_loc, ceedgen_host_##name) \
  CEEDGEN_HELPER int name
#define CEEDGEN_SIMD

#elif defined(__CUDACC_RTC__) /* in a CUDA kernel, where Q is 1 */
#define CEEDGEN_HELPER         static __forceinline__
#define CEEDGEN_FUNCTION(name) CEEDGEN_HELPER int name
#define CEEDGEN_SIMD

#else /* in a CPU kernel, where Q is the number of lanes */
/* Callers pull their helpers in: GCC refuses an always_inline function that is called through a pointer. */
#define CEEDGEN_HELPER         __attribute__((flatten)) static inline
#define CEEDGEN_FUNCTION(name) CEEDGEN_HELPER int name
/* "omp simd" would forbid a return from the loop. */
#if defined(__clang__)
#define CEEDGEN_SIMD _Pragma("clang loop vectorize(enable)")
#else
#define CEEDGEN_SIMD _Pragma("GCC ivdep")
#endif
#endif
