/* For a printed graph that stands in the place of a user's function, with its parameters as the context. */
#pragma once

#define SIMD_WIDTH CEEDGEN_Q
#include "graph/operations.h"

#define GRAPH_FUNCTION INLINE int ceedgen_function(void *context, int Q, const double *const *in, double *const *out)
#define parameter      ((const double *)context)

/* Arrays stay in registers only if the loops over them are unrolled. */
#if defined(__CUDACC__) || defined(__clang__)
#define EACH_ENTRY(k) _Pragma("unroll") for (int k = 0; k < size; k++)
#else
#define EACH_ENTRY(k) _Pragma("GCC unroll 1024") for (int k = 0; k < size; k++)
#endif

INLINE void ReadField(const double *field, int size, Real *values)
{
  EACH_ENTRY(k) values[k] = ((const Real *)field)[k];
}

INLINE void WriteField(double *field, int size, const Real *values)
{
  EACH_ENTRY(k)((Real *)field)[k] = values[k];
}
