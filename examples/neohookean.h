/* A compressible neo-Hookean solid: P = mu F + (lambda ln J - mu) F^-T, with F = I + grad u and J = det F.
   The functions are physical, so a gradient is [direction][component] in the coordinates of the body at rest. */
#pragma once

#include <ceedgenpointwise.h>

typedef struct {
  double mu, lambda;
  double load; /* the amplitude of the manufactured displacement */
} Parameters;

/* What the tangent needs of the deformation at a point. */
typedef struct {
  double G[3][3], logJ; /* G = F^-T */
} State;

enum { STATE_SIZE = 10 };

CEEDGEN_HELPER State Kinematics(double H[3][3])
{
  const double F[3][3] = {
      {1 + H[0][0], H[0][1], H[0][2]}, {H[1][0], 1 + H[1][1], H[1][2]}, {H[2][0], H[2][1], 1 + H[2][2]}};
  State  s;
  double J, inverse;

  for (int a = 0; a < 3; a++) {
    const double *p = F[(a + 1) % 3], *q = F[(a + 2) % 3];

    s.G[a][0] = p[1] * q[2] - p[2] * q[1];
    s.G[a][1] = p[2] * q[0] - p[0] * q[2];
    s.G[a][2] = p[0] * q[1] - p[1] * q[0];
  }
  J       = F[0][0] * s.G[0][0] + F[0][1] * s.G[0][1] + F[0][2] * s.G[0][2];
  inverse = 1 / J;
  for (int a = 0; a < 3; a++)
    for (int b = 0; b < 3; b++) s.G[a][b] *= inverse;
  s.logJ = log(J);
  return s;
}

CEEDGEN_HELPER void Stress(const Parameters *p, const State *s, double H[3][3], double P[3][3])
{
  for (int a = 0; a < 3; a++)
    for (int b = 0; b < 3; b++) P[a][b] = p->mu * (H[a][b] + (a == b)) + (p->lambda * s->logJ - p->mu) * s->G[a][b];
}

/* dP = mu dH + lambda (G : dH) G + (mu - lambda ln J) G dH^T G */
CEEDGEN_HELPER void Tangent(const Parameters *p, const State *s, double dH[3][3], double dP[3][3])
{
  double M[3][3], trace; /* M = G dH^T */

  for (int a = 0; a < 3; a++)
    for (int b = 0; b < 3; b++) M[a][b] = s->G[a][0] * dH[b][0] + s->G[a][1] * dH[b][1] + s->G[a][2] * dH[b][2];
  trace = M[0][0] + M[1][1] + M[2][2];
  for (int a = 0; a < 3; a++)
    for (int b = 0; b < 3; b++)
      dP[a][b] = p->mu * dH[a][b] + p->lambda * trace * s->G[a][b] +
                 (p->mu - p->lambda * s->logJ) * (M[a][0] * s->G[0][b] + M[a][1] * s->G[1][b] + M[a][2] * s->G[2][b]);
}

/* The manufactured displacement is u_a = load sin(Phase(a, x)), and Wavenumber(a, b) is dPhase(a, x) / dx_b. */
CEEDGEN_HELPER double Wavenumber(int a, int b)
{
  return a == b ? 1 : b == (a + 1) % 3 ? 2 : -0.5;
}

CEEDGEN_HELPER double Phase(int a, const double x[3])
{
  return a + Wavenumber(a, 0) * x[0] + Wavenumber(a, 1) * x[1] + Wavenumber(a, 2) * x[2];
}

CEEDGEN_HELPER void ExactGradient(const Parameters *p, const double x[3], double H[3][3])
{
  for (int a = 0; a < 3; a++)
    for (int b = 0; b < 3; b++) H[a][b] = p->load * cos(Phase(a, x)) * Wavenumber(a, b);
}

/* div P of the manufactured displacement, by the chain rule: dP / dx_d is the tangent applied to dH / dx_d. */
CEEDGEN_HELPER void ExactDivergence(const Parameters *p, const double x[3], double divergence[3])
{
  double H[3][3], dH[3][3], dP[3][3], u[3];
  State  s;

  ExactGradient(p, x, H);
  s = Kinematics(H);
  for (int a = 0; a < 3; a++) {
    u[a]          = p->load * sin(Phase(a, x));
    divergence[a] = 0;
  }
  for (int d = 0; d < 3; d++) {
    for (int a = 0; a < 3; a++)
      for (int b = 0; b < 3; b++) dH[a][b] = -u[a] * Wavenumber(a, b) * Wavenumber(a, d);
    Tangent(p, &s, dH, dP);
    for (int a = 0; a < 3; a++) divergence[a] += dP[a][d];
  }
}

/* H[a][b] = du_a / dx_b at point i, from a field. */
CEEDGEN_HELPER void ReadGradient(int Q, int i, const double *field, double H[3][3])
{
  for (int a = 0; a < 3; a++)
    for (int b = 0; b < 3; b++) H[a][b] = field[(3 * b + a) * Q + i];
}

CEEDGEN_HELPER void WriteGradient(int Q, int i, double H[3][3], double *field)
{
  for (int a = 0; a < 3; a++)
    for (int b = 0; b < 3; b++) field[(3 * b + a) * Q + i] = H[a][b];
}

/* (grad v, P) - (v, body force). In: grad u and x. Out: grad v, v and the state. */
CEEDGEN_FUNCTION(Residual)(void *context, int Q, const double *const *in, double *const *out)
{
  const Parameters *p = (const Parameters *)context;

  CEEDGEN_SIMD
  for (int i = 0; i < Q; i++) {
    const double x[3] = {in[1][i], in[1][Q + i], in[1][2 * Q + i]};
    double       H[3][3], P[3][3], divergence[3];
    State        s;

    ReadGradient(Q, i, in[0], H);
    s = Kinematics(H);
    Stress(p, &s, H, P);
    WriteGradient(Q, i, P, out[0]);
    ExactDivergence(p, x, divergence);
    for (int a = 0; a < 3; a++) out[1][a * Q + i] = divergence[a];
    WriteGradient(Q, i, s.G, out[2]);
    out[2][9 * Q + i] = s.logJ;
  }
  return 0;
}

/* -(v, traction) on faces. In: x and the normal. Out: v. */
CEEDGEN_FUNCTION(Traction)(void *context, int Q, const double *const *in, double *const *out)
{
  const Parameters *p = (const Parameters *)context;
  const double     *n = in[1];

  CEEDGEN_SIMD
  for (int i = 0; i < Q; i++) {
    const double x[3] = {in[0][i], in[0][Q + i], in[0][2 * Q + i]};
    double       H[3][3], P[3][3];
    State        s;

    ExactGradient(p, x, H);
    s = Kinematics(H);
    Stress(p, &s, H, P);
    for (int a = 0; a < 3; a++) out[0][a * Q + i] = -(P[a][0] * n[i] + P[a][1] * n[Q + i] + P[a][2] * n[2 * Q + i]);
  }
  return 0;
}

/* (grad v, dP). In: grad du and the state. Out: grad v. */
CEEDGEN_FUNCTION(Jacobian)(void *context, int Q, const double *const *in, double *const *out)
{
  const Parameters *p = (const Parameters *)context;

  CEEDGEN_SIMD
  for (int i = 0; i < Q; i++) {
    double dH[3][3], dP[3][3];
    State  s;

    ReadGradient(Q, i, in[0], dH);
    ReadGradient(Q, i, in[1], s.G);
    s.logJ = in[1][9 * Q + i];
    Tangent(p, &s, dH, dP);
    WriteGradient(Q, i, dP, out[0]);
  }
  return 0;
}
