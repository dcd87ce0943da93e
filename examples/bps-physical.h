/* The pointwise functions of bps.c that see the physical cell, and so need no stored geometry. */
#pragma once

#include <ceedgenpointwise.h>

/* The program gives the kernels this with CeedGenFunctionAddDefine(). The value here only lets the host compile. */
#ifndef SIZE
#define SIZE 1 /* the number of values of u or v at a point */
#endif

/* The solution is a product of sines with these wavenumbers, so -div grad u = EIGENVALUE u. */
#define EIGENVALUE (2 * 2 + 3 * 3 + 4 * 4)

CEEDGEN_HELPER double Solution(int component, double x, double y, double z)
{
  return sin(2 * x + 0.3 + component) * sin(3 * y + 0.5) * sin(4 * z + 0.7);
}

/* The mass operator on values, and the Laplacian on gradients. */
CEEDGEN_FUNCTION(Identity)(void *context, int Q, const double *const *in, double *const *out)
{
  CEEDGEN_SIMD
  for (int i = 0; i < Q; i++)
    for (int j = 0; j < SIZE; j++) out[0][j * Q + i] = in[0][j * Q + i];
  return 0;
}

/* In: x. Out: v, which gets the solution times the number in the context. */
CEEDGEN_FUNCTION(Load)(void *context, int Q, const double *const *in, double *const *out)
{
  const double scale = *(const double *)context, *x = in[0];

  CEEDGEN_SIMD
  for (int i = 0; i < Q; i++)
    for (int c = 0; c < SIZE; c++) out[0][c * Q + i] = scale * Solution(c, x[i], x[Q + i], x[2 * Q + i]);
  return 0;
}

/* In: u, x and the volume. Out: the point's share of the integral. */
CEEDGEN_FUNCTION(SquaredError)(void *context, int Q, const double *const *in, double *const *out)
{
  const double *u = in[0], *x = in[1], *volume = in[2];

  CEEDGEN_SIMD
  for (int i = 0; i < Q; i++) {
    double sum = 0;

    for (int c = 0; c < SIZE; c++) {
      const double difference = u[c * Q + i] - Solution(c, x[i], x[Q + i], x[2 * Q + i]);

      sum += difference * difference;
    }
    out[0][i] = volume[i] * sum;
  }
  return 0;
}
