/* The bake-off problems in 3D, with stored geometric factors. This is libCEED's dialect, which ceedgen takes unchanged:
   the benchmark gives this one text to both. Gradients are on the reference cell, in the layout [direction][component],
   and entry j of a field at point i is at [j * Q + i]. */
#pragma once

#include <ceed/types.h>

/* From J[d][e] = dx_e / dxi_d at point i, sets C[d][e] = det J dxi_d / dx_e, and returns det J. */
CEED_QFUNCTION_HELPER CeedScalar Cofactors(CeedInt Q, CeedInt i, const CeedScalar *jacobian, CeedScalar C[3][3])
{
  CeedScalar J[3][3];

  for (CeedInt d = 0; d < 3; d++)
    for (CeedInt e = 0; e < 3; e++) J[d][e] = jacobian[(3 * d + e) * Q + i];
  for (CeedInt d = 0; d < 3; d++) {
    const CeedScalar *a = J[(d + 1) % 3], *b = J[(d + 2) % 3];

    C[d][0] = a[1] * b[2] - a[2] * b[1];
    C[d][1] = a[2] * b[0] - a[0] * b[2];
    C[d][2] = a[0] * b[1] - a[1] * b[0];
  }
  return J[0][0] * C[0][0] + J[0][1] * C[0][1] + J[0][2] * C[0][2];
}

CEED_QFUNCTION_HELPER CeedScalar Dot(const CeedScalar a[3], const CeedScalar b[3])
{
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* In: the Jacobian (9) and the weight (1). Out: weight det J (1). */
CEED_QFUNCTION(BuildMass)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  const CeedScalar *jacobian = in[0], *weight = in[1];
  CeedScalar       *factor = out[0];

  CeedPragmaSIMD
  for (CeedInt i = 0; i < Q; i++) {
    CeedScalar C[3][3];

    factor[i] = weight[i] * Cofactors(Q, i, jacobian, C);
  }
  return 0;
}

/* In: the Jacobian (9) and the weight (1). Out: the upper triangle of G = weight C C^T / det J, by rows (6). */
CEED_QFUNCTION(BuildDiffusion)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  const CeedScalar *jacobian = in[0], *weight = in[1];
  CeedScalar       *G = out[0];

  CeedPragmaSIMD
  for (CeedInt i = 0; i < Q; i++) {
    CeedScalar       C[3][3];
    const CeedScalar scale = weight[i] / Cofactors(Q, i, jacobian, C);

    G[0 * Q + i] = scale * Dot(C[0], C[0]);
    G[1 * Q + i] = scale * Dot(C[0], C[1]);
    G[2 * Q + i] = scale * Dot(C[0], C[2]);
    G[3 * Q + i] = scale * Dot(C[1], C[1]);
    G[4 * Q + i] = scale * Dot(C[1], C[2]);
    G[5 * Q + i] = scale * Dot(C[2], C[2]);
  }
  return 0;
}

/* In: u (1) and the factor of BuildMass (1). Out: v (1). */
CEED_QFUNCTION(Mass)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  const CeedScalar *u = in[0], *factor = in[1];
  CeedScalar       *v = out[0];

  CeedPragmaSIMD
  for (CeedInt i = 0; i < Q; i++) v[i] = factor[i] * u[i];
  return 0;
}

/* In: u (3) and the factor of BuildMass (1). Out: v (3). */
CEED_QFUNCTION(Mass3)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  const CeedScalar *u = in[0], *factor = in[1];
  CeedScalar       *v = out[0];

  CeedPragmaSIMD
  for (CeedInt i = 0; i < Q; i++) {
    const CeedScalar w = factor[i];

    for (CeedInt c = 0; c < 3; c++) v[c * Q + i] = w * u[c * Q + i];
  }
  return 0;
}

/* In: grad u (3) and the factors of BuildDiffusion (6). Out: grad v (3). */
CEED_QFUNCTION(Diffusion)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  const CeedScalar *du = in[0], *G = in[1];
  CeedScalar       *dv = out[0];

  CeedPragmaSIMD
  for (CeedInt i = 0; i < Q; i++) {
    const CeedScalar g[6] = {G[i], G[Q + i], G[2 * Q + i], G[3 * Q + i], G[4 * Q + i], G[5 * Q + i]};
    const CeedScalar x = du[i], y = du[Q + i], z = du[2 * Q + i];

    dv[0 * Q + i] = g[0] * x + g[1] * y + g[2] * z;
    dv[1 * Q + i] = g[1] * x + g[3] * y + g[4] * z;
    dv[2 * Q + i] = g[2] * x + g[4] * y + g[5] * z;
  }
  return 0;
}

/* In: grad u (9) and the factors of BuildDiffusion (6). Out: grad v (9). */
CEED_QFUNCTION(Diffusion3)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  const CeedScalar *du = in[0], *G = in[1];
  CeedScalar       *dv = out[0];

  CeedPragmaSIMD
  for (CeedInt i = 0; i < Q; i++) {
    const CeedScalar g[6] = {G[i], G[Q + i], G[2 * Q + i], G[3 * Q + i], G[4 * Q + i], G[5 * Q + i]};

    for (CeedInt c = 0; c < 3; c++) {
      const CeedScalar x = du[c * Q + i], y = du[(3 + c) * Q + i], z = du[(6 + c) * Q + i];

      dv[(0 + c) * Q + i] = g[0] * x + g[1] * y + g[2] * z;
      dv[(3 + c) * Q + i] = g[1] * x + g[3] * y + g[4] * z;
      dv[(6 + c) * Q + i] = g[2] * x + g[4] * y + g[5] * z;
    }
  }
  return 0;
}
