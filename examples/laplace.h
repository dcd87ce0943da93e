#include <ceedgenpointwise.h>

/* (grad v, grad u) = (v, f) at Q points. Entry j of field k at point i is in[k][j * Q + i]. */
CEEDGEN_FUNCTION(Poisson)(void *context, int Q, const double *const *in, double *const *out)
{
  for (int i = 0; i < CEEDGEN_DIM * Q; i++) out[0][i] = in[0][i];
  for (int i = 0; i < Q; i++) out[1][i] = CEEDGEN_DIM * M_PI * M_PI;
  for (int i = 0; i < CEEDGEN_DIM * Q; i++) out[1][i % Q] *= sin(M_PI * in[1][i]);
  return 0;
}
