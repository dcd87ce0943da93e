/* The pointwise functions that bps.h lacks, in the same dialect and layout. A tensor A[c][d], of component c and
   direction d, is entry 3 d + c of its field. */
#pragma once

#include "../bps.h"
#include "materials.h"

CEED_QFUNCTION_HELPER int CopyEntries(CeedInt count, const CeedScalar *from, CeedScalar *to)
{
  CeedPragmaSIMD
  for (CeedInt j = 0; j < count; j++) to[j] = from[j];
  return 0;
}

CEED_QFUNCTION(Copy1)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  return CopyEntries(Q, in[0], out[0]);
}

CEED_QFUNCTION(Copy3)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  return CopyEntries(3 * Q, in[0], out[0]);
}

CEED_QFUNCTION(Copy9)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  return CopyEntries(9 * Q, in[0], out[0]);
}

CEED_QFUNCTION(CopyBoth)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  CopyEntries(3 * Q, in[0], out[0]);
  return CopyEntries(3 * Q, in[1], out[1]);
}

/* Stores the upper triangle of weight J J^T / det J at point i, by rows, and returns weight / det J. */
CEED_QFUNCTION_HELPER CeedScalar StoreFluxMetric(CeedInt Q, CeedInt i, const CeedScalar *const *in, CeedScalar *G)
{
  const CeedScalar *J = in[0] + i;
  CeedScalar        C[3][3];
  const CeedScalar  scale = in[1][i] / Cofactors(Q, i, in[0], C);

  for (CeedInt a = 0, j = 0; a < 3; a++)
    for (CeedInt b = a; b < 3; b++, j++) {
      G[j * Q + i] = 0;
      for (CeedInt e = 0; e < 3; e++) G[j * Q + i] += scale * J[(3 * a + e) * Q] * J[(3 * b + e) * Q];
    }
  return scale;
}

/* In: the Jacobian (9) and the weight (1). Out: BuildDiffusion's metric for the values, and that of a flux (12). */
CEED_QFUNCTION(BuildMaxwell)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  BuildDiffusion(context, Q, in, out);
  for (CeedInt i = 0; i < Q; i++) StoreFluxMetric(Q, i, in, out[0] + 6 * Q);
  return 0;
}

/* In: the same. Out: the metric of a flux, and weight / det J (7). */
CEED_QFUNCTION(BuildGradDiv)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  for (CeedInt i = 0; i < Q; i++) out[0][6 * Q + i] = StoreFluxMetric(Q, i, in, out[0]);
  return 0;
}

CEED_QFUNCTION_HELPER void TimesMetric(CeedInt Q, CeedInt i, const CeedScalar *G, const CeedScalar *u, CeedScalar *v)
{
  const CeedScalar x = u[i], y = u[Q + i], z = u[2 * Q + i];

  v[0 * Q + i] = G[0 * Q + i] * x + G[1 * Q + i] * y + G[2 * Q + i] * z;
  v[1 * Q + i] = G[1 * Q + i] * x + G[3 * Q + i] * y + G[4 * Q + i] * z;
  v[2 * Q + i] = G[2 * Q + i] * x + G[4 * Q + i] * y + G[5 * Q + i] * z;
}

/* In: the values (3), the curl (3) and BuildMaxwell's factors. Out: the first two. */
CEED_QFUNCTION(Maxwell)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  CeedPragmaSIMD
  for (CeedInt i = 0; i < Q; i++) {
    TimesMetric(Q, i, in[2], in[0], out[0]);
    TimesMetric(Q, i, in[2] + 6 * Q, in[1], out[1]);
  }
  return 0;
}

/* In: the values (3), the divergence (1) and BuildGradDiv's factors. Out: the first two. */
CEED_QFUNCTION(GradDiv)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  CeedPragmaSIMD
  for (CeedInt i = 0; i < Q; i++) {
    TimesMetric(Q, i, in[2], in[0], out[0]);
    out[1][i] = in[2][6 * Q + i] * in[1][i];
  }
  return 0;
}

/* In: the Jacobian (9), the weight (1) and the coordinates (3). Out: BuildDiffusion's, times the conductivity (6). */
CEED_QFUNCTION(BuildConduction)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  const CeedScalar *x = in[2];

  BuildDiffusion(context, Q, in, out);
  for (CeedInt i = 0; i < Q; i++)
    for (CeedInt j = 0; j < 6; j++) out[0][j * Q + i] *= Conductivity(x[i], x[Q + i], x[2 * Q + i]);
  return 0;
}

/* In: the Jacobian (9) and the weight (1). Out: the geometry, which is weight det J and dxi_d / dx_e as [d][e] (10). */
CEED_QFUNCTION(BuildGeometry)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  for (CeedInt i = 0; i < Q; i++) {
    CeedScalar       C[3][3];
    const CeedScalar determinant = Cofactors(Q, i, in[0], C);

    out[0][i] = in[1][i] * determinant;
    for (CeedInt j = 0; j < 9; j++) out[0][(1 + j) * Q + i] = C[j / 3][j % 3] / determinant;
  }
  return 0;
}

CEED_QFUNCTION_HELPER void LoadTensor(CeedInt Q, CeedInt i, const CeedScalar *field, CeedScalar A[3][3])
{
  for (CeedInt c = 0; c < 3; c++)
    for (CeedInt d = 0; d < 3; d++) A[c][d] = field[(3 * d + c) * Q + i];
}

CEED_QFUNCTION_HELPER void StoreTensor(CeedInt Q, CeedInt i, CeedScalar A[3][3], CeedScalar *field)
{
  for (CeedInt c = 0; c < 3; c++)
    for (CeedInt d = 0; d < 3; d++) field[(3 * d + c) * Q + i] = A[c][d];
}

/* H[c][e] = sum_d du_c / dxi_d dxi_d / dx_e */
CEED_QFUNCTION_HELPER void LoadGradient(CeedInt Q, CeedInt i, const CeedScalar *du, const CeedScalar *geometry,
                                        CeedScalar H[3][3])
{
  CeedScalar reference[3][3], inverse[3][3];

  LoadTensor(Q, i, du, reference);
  LoadTensor(Q, i, geometry + Q, inverse);
  for (CeedInt c = 0; c < 3; c++)
    for (CeedInt e = 0; e < 3; e++) H[c][e] = Dot(reference[c], inverse[e]);
}

/* dv[c][d] = weight det J sum_e P[c][e] dxi_d / dx_e */
CEED_QFUNCTION_HELPER void StoreStress(CeedInt Q, CeedInt i, CeedScalar P[3][3], const CeedScalar *geometry,
                                       CeedScalar *dv)
{
  CeedScalar reference[3][3];

  for (CeedInt d = 0; d < 3; d++) {
    const CeedScalar *row = geometry + (1 + 3 * d) * Q + i, inverse[3] = {row[0], row[Q], row[2 * Q]};

    for (CeedInt c = 0; c < 3; c++) reference[c][d] = geometry[i] * Dot(P[c], inverse);
  }
  StoreTensor(Q, i, reference, dv);
}

/* In: grad u (9) and the geometry (10). Out: grad v (9). */
CEED_QFUNCTION(Hooke)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  const CeedScalar *du = in[0], *geometry = in[1];
  CeedScalar       *dv = out[0];

  CeedPragmaSIMD
  for (CeedInt i = 0; i < Q; i++) {
    CeedScalar H[3][3], stress[3][3];

    LoadGradient(Q, i, du, geometry, H);
    for (CeedInt c = 0; c < 3; c++) {
      for (CeedInt e = 0; e < 3; e++) stress[c][e] = LAME_MU * (H[c][e] + H[e][c]);
      stress[c][c] += LAME_LAMBDA * (H[0][0] + H[1][1] + H[2][2]);
    }
    StoreStress(Q, i, stress, geometry, dv);
  }
  return 0;
}

/* In: grad u (9) and the geometry (10). Out: grad u on the physical cell (9). */
CEED_QFUNCTION(BuildGradient)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  for (CeedInt i = 0; i < Q; i++) {
    CeedScalar H[3][3];

    LoadGradient(Q, i, in[0], in[1], H);
    StoreTensor(Q, i, H, out[0]);
  }
  return 0;
}

/* With F = I + grad u, J = det F and its cofactors C = J F^-T, the stress is P = mu F + k C / J, where
   k = lambda (J^2 - 1) / 2 - mu. So dP = mu dF + lambda (C : dF) C - k C dF^T C / J^2. */
CEED_QFUNCTION_HELPER void StressIncrement(CeedInt Q, CeedInt i, const CeedScalar *state, CeedScalar dF[3][3],
                                           CeedScalar dP[3][3])
{
  CeedScalar F[9], C[3][3], J2, scale, dJ = 0;

  for (CeedInt c = 0; c < 3; c++) {
    for (CeedInt e = 0; e < 3; e++) F[3 * c + e] = state[(3 * e + c) * Q + i];
    F[4 * c] += 1;
  }
  J2 = Cofactors(1, 0, F, C);
  J2 *= J2;
  scale = (LAME_LAMBDA * (J2 - 1) / 2 - LAME_MU) / J2;
  for (CeedInt c = 0; c < 3; c++) dJ += Dot(C[c], dF[c]);
  for (CeedInt c = 0; c < 3; c++) {
    const CeedScalar row[3] = {Dot(C[c], dF[0]), Dot(C[c], dF[1]), Dot(C[c], dF[2])};

    for (CeedInt e = 0; e < 3; e++)
      dP[c][e] = LAME_MU * dF[c][e] + LAME_LAMBDA * dJ * C[c][e] -
                 scale * (row[0] * C[0][e] + row[1] * C[1][e] + row[2] * C[2][e]);
  }
}

/* In: grad du (9), the geometry (10) and BuildGradient's (9). Out: grad v (9). */
CEED_QFUNCTION(NeoHooke)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  const CeedScalar *du = in[0], *geometry = in[1], *state = in[2];
  CeedScalar       *dv = out[0];

  CeedPragmaSIMD
  for (CeedInt i = 0; i < Q; i++) {
    CeedScalar dF[3][3], dP[3][3];

    LoadGradient(Q, i, du, geometry, dF);
    StressIncrement(Q, i, state, dF, dP);
    StoreStress(Q, i, dP, geometry, dv);
  }
  return 0;
}

/* In: grad du (9) and grad u (9). Out: grad v (9). All are on the physical cell. */
CEED_QFUNCTION(NeoHookePhysical)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out)
{
  CeedPragmaSIMD
  for (CeedInt i = 0; i < Q; i++) {
    CeedScalar dF[3][3], dP[3][3];

    LoadTensor(Q, i, in[0], dF);
    StressIncrement(Q, i, in[1], dF, dP);
    StoreTensor(Q, i, dP, out[0]);
  }
  return 0;
}
