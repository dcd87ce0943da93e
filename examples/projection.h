#pragma once

#include <ceedgenpointwise.h>

/* In: the mesh's velocity, and the particle's mass and velocity.
   Out, each to be tested with the basis: mass times the mesh's velocity, the particle's momentum, and its mass. */
CEEDGEN_FUNCTION(Deposit)(void *context, int Q, const double *const *in, double *const *out)
{
  const double *mass = in[1];

  for (int c = 0; c < CEEDGEN_DIM; c++)
    for (int i = 0; i < Q; i++) {
      out[0][c * Q + i] = mass[i] * in[0][c * Q + i];
      out[1][c * Q + i] = mass[i] * in[2][c * Q + i];
      out[2][c * Q + i] = mass[i];
    }
  return 0;
}
