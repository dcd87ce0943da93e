/* One step of the implicit midpoint rule for a neo-Hookean solid of density 1, with P = mu (F - F^-T).

   The unknown u is the step's displacement on the mesh. A point that starts the step with the velocity V and the
   deformation gradient F has F + grad u F / 2 in the middle of it, and ends it with the velocity 2 u / dt - V.
   The functions are physical, so gradients are with respect to the positions at the start of the step. All points have
   one volume at rest, which is divided out. */
#pragma once

#include <ceedgenpointwise.h>

typedef struct {
  double mu, time, dt;       /* time: at the start of the step */
  double end, length, swing; /* the bar's first end and length at rest, and the amplitude of its strain */
} Parameters;

typedef struct {
  double at[3][3];
} Matrix;

/* The bar's first free mode: the displacement along it, and the first two derivatives of that in X. */
CEEDGEN_HELPER void Vibration(const Parameters *p, double time, double X, double w[3])
{
  const double k = M_PI / p->length, strain = p->swing * sin(sqrt(2 * p->mu) * k * time);

  w[0] = strain / k * cos(k * (X - p->end));
  w[1] = -strain * sin(k * (X - p->end));
  w[2] = -k * k * w[0];
}

/* The mode solves w_tt = 2 mu w_XX, and the solid has w_tt = mu (1 + 1 / (1 + w_X)^2) w_XX. This force, of second order
   in the strain, makes up the difference. */
CEEDGEN_HELPER double BodyForce(const Parameters *p, double X)
{
  double w[3];

  Vibration(p, p->time + p->dt / 2, X, w);
  return p->mu * (1 - 1 / ((1 + w[1]) * (1 + w[1]))) * w[2];
}

/* A field is [column][row], as a gradient is [direction][component]. Beyond its dimension the matrix is `rest` I. */
CEEDGEN_HELPER Matrix Read(int Q, int i, const double *field, double rest)
{
  Matrix A;

  for (int a = 0; a < 3; a++)
    for (int b = 0; b < 3; b++)
      A.at[a][b] = a < CEEDGEN_DIM && b < CEEDGEN_DIM ? field[(CEEDGEN_DIM * b + a) * Q + i] : a == b ? rest : 0;
  return A;
}

CEEDGEN_HELPER void Write(int Q, int i, Matrix A, double *field)
{
  for (int a = 0; a < CEEDGEN_DIM; a++)
    for (int b = 0; b < CEEDGEN_DIM; b++) field[(CEEDGEN_DIM * b + a) * Q + i] = A.at[a][b];
}

CEEDGEN_HELPER Matrix Combine(double s, Matrix A, double t, Matrix B)
{
  for (int a = 0; a < 3; a++)
    for (int b = 0; b < 3; b++) A.at[a][b] = s * A.at[a][b] + t * B.at[a][b];
  return A;
}

/* A B, or A B^T */
CEEDGEN_HELPER Matrix Multiply(Matrix A, Matrix B, bool transpose)
{
  Matrix C = {{{0}}};

  for (int a = 0; a < 3; a++)
    for (int b = 0; b < 3; b++)
      for (int k = 0; k < 3; k++) C.at[a][b] += A.at[a][k] * (transpose ? B.at[b][k] : B.at[k][b]);
  return C;
}

CEEDGEN_HELPER Matrix InverseTranspose(Matrix F)
{
  Matrix G;

  for (int a = 0; a < 3; a++) {
    const double *p = F.at[(a + 1) % 3], *q = F.at[(a + 2) % 3];

    for (int b = 0; b < 3; b++) G.at[a][b] = p[(b + 1) % 3] * q[(b + 2) % 3] - p[(b + 2) % 3] * q[(b + 1) % 3];
  }
  return Combine(1 / (F.at[0][0] * G.at[0][0] + F.at[0][1] * G.at[0][1] + F.at[0][2] * G.at[0][2]), G, 0, G);
}

/* F after this share of the step. */
CEEDGEN_HELPER Matrix Deform(Matrix F, double share, Matrix gradient)
{
  return Combine(1, F, share, Multiply(gradient, F, false));
}

/* v . (acceleration - force) + grad v F : P. In: u, grad u, F, V and the position at rest. Out: v and grad v. */
CEEDGEN_FUNCTION(Residual)(void *context, int Q, const double *const *in, double *const *out)
{
  const Parameters *p = (const Parameters *)context;

  for (int i = 0; i < Q; i++) {
    const Matrix F = Read(Q, i, in[2], 1), middle = Deform(F, 0.5, Read(Q, i, in[1], 0));

    for (int a = 0; a < CEEDGEN_DIM; a++) out[0][a * Q + i] = 2 * (in[0][a * Q + i] / p->dt - in[3][a * Q + i]) / p->dt;
    out[0][i] -= BodyForce(p, in[4][i]);
    Write(Q, i, Multiply(Combine(p->mu, middle, -p->mu, InverseTranspose(middle)), F, true), out[1]);
  }
  return 0;
}

/* dP = mu (dF + G dF^T G), where G = F^-T. In: du, grad du, F and grad u. Out: v and grad v. */
CEEDGEN_FUNCTION(Jacobian)(void *context, int Q, const double *const *in, double *const *out)
{
  const Parameters *p = (const Parameters *)context;

  for (int i = 0; i < Q; i++) {
    const Matrix F = Read(Q, i, in[2], 1), G = InverseTranspose(Deform(F, 0.5, Read(Q, i, in[3], 0)));
    const Matrix dF = Multiply(Read(Q, i, in[1], 0), F, false); /* over the whole step */
    const Matrix dP = Combine(p->mu / 2, dF, p->mu / 2, Multiply(Multiply(G, dF, true), G, false));

    for (int a = 0; a < CEEDGEN_DIM; a++) out[0][a * Q + i] = 2 * in[0][a * Q + i] / (p->dt * p->dt);
    Write(Q, i, Multiply(dP, F, true), out[1]);
  }
  return 0;
}

/* In: u, grad u, F, V and the position. Out: the last three at the end of the step, which may be in the same place. */
CEEDGEN_FUNCTION(Advance)(void *context, int Q, const double *const *in, double *const *out)
{
  const Parameters *p = (const Parameters *)context;

  for (int i = 0; i < Q; i++) {
    Write(Q, i, Deform(Read(Q, i, in[2], 1), 1, Read(Q, i, in[1], 0)), out[0]);
    for (int a = 0; a < CEEDGEN_DIM; a++) {
      out[1][a * Q + i] = 2 * in[0][a * Q + i] / p->dt - in[3][a * Q + i];
      out[2][a * Q + i] = in[4][a * Q + i] + in[0][a * Q + i];
    }
  }
  return 0;
}
