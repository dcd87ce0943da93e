/* The pointwise functions of maxwell.c. They are physical, so the Piola maps are ceedgen's work. */
#pragma once

#include <ceedgenpointwise.h>

/* The program gives the kernels this with CeedGenFunctionAddDefine(). The value here only lets the host compile. */
#ifndef DERIVATIVES
#define DERIVATIVES 3 /* the size of the curl or the divergence */
#endif

/* The solution is E = a sin(k . x + 1). With M = a k^T - k a^T in H(curl), or M = (k . a) I in H(div), the source is
   (a + M k) sin(k . x + 1), and integration by parts leaves the flux M n cos(k . x + 1) on the boundary. */
typedef struct {
  double a[3], k[3], M[3][3];
} Wave;

CEEDGEN_HELPER double Phase(const Wave *wave, int Q, int i, const double *x)
{
  double phase = 1;

  for (int d = 0; d < CEEDGEN_DIM; d++) phase += wave->k[d] * x[d * Q + i];
  return phase;
}

/* (v, E) + (curl v, curl E), or the same with the divergence. */
CEEDGEN_FUNCTION(Definite)(void *context, int Q, const double *const *in, double *const *out)
{
  CEEDGEN_SIMD
  for (int i = 0; i < Q; i++) {
    for (int d = 0; d < CEEDGEN_DIM; d++) out[0][d * Q + i] = in[0][d * Q + i];
    for (int d = 0; d < DERIVATIVES; d++) out[1][d * Q + i] = in[1][d * Q + i];
  }
  return 0;
}

/* In: x. Out: v. */
CEEDGEN_FUNCTION(Source)(void *context, int Q, const double *const *in, double *const *out)
{
  const Wave *wave = (const Wave *)context;

  CEEDGEN_SIMD
  for (int i = 0; i < Q; i++) {
    const double sine = sin(Phase(wave, Q, i, in[0]));

    for (int d = 0; d < CEEDGEN_DIM; d++) {
      double amplitude = wave->a[d];

      for (int e = 0; e < CEEDGEN_DIM; e++) amplitude += wave->M[d][e] * wave->k[e];
      out[0][d * Q + i] = amplitude * sine;
    }
  }
  return 0;
}

/* -n x curl E, or n div E. In: x and the normal. Out: v. */
CEEDGEN_FUNCTION(Flux)(void *context, int Q, const double *const *in, double *const *out)
{
  const Wave *wave = (const Wave *)context;

  CEEDGEN_SIMD
  for (int i = 0; i < Q; i++) {
    const double cosine = cos(Phase(wave, Q, i, in[0]));

    for (int d = 0; d < CEEDGEN_DIM; d++) {
      double amplitude = 0;

      for (int e = 0; e < CEEDGEN_DIM; e++) amplitude += wave->M[d][e] * in[1][e * Q + i];
      out[0][d * Q + i] = amplitude * cosine;
    }
  }
  return 0;
}
