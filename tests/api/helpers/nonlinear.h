/* Nonlinear functions of a scalar field u, with the inputs u, grad u and a coefficient, and the outputs v and grad v.
 */
#pragma once

#include <ceedgenpointwise.h>

enum { LAW_SMOOTH, LAW_ROOT, LAW_NEWTON, LAW_BISECTION, LAW_SPECIAL_CASE, LAW_TABLE, LAW_REFUSES };

typedef struct {
  double scale, table[3];
  int    law;
} Material;

/* The y with y + y^3 = x. For x = 0 the loop ends before its first pass. */
CEEDGEN_HELPER double InvertByNewton(double x)
{
  double y = 0;

  while (fabs(y + y * y * y - x) > 1e-13) y -= (y + y * y * y - x) / (1 + 3 * y * y);
  return y;
}

CEEDGEN_HELPER double InvertByBisection(double x)
{
  double low = -4, high = 4.1;

  while (high - low > 1e-13 * (1 + x * x)) {
    const double y = (low + high) / 2;

    if (y + y * y * y < x) low = y;
    else high = y;
  }
  return low;
}

/* The flux is k grad u, and the source s; both may depend on u and on square = |grad u|^2. */
CEEDGEN_FUNCTION(Balance)(void *context, int Q, const double *const *in, double *const *out)
{
  const Material *m = (const Material *)context;

  for (int i = 0; i < Q; i++) {
    const double u = in[0][i], c = in[2][i], square = in[1][i] * in[1][i] + in[1][Q + i] * in[1][Q + i];
    double       k = 1, s = u;

    if (m->law == LAW_SMOOTH) k = pow(1 + square, 0.3) + c * c, s = sinh(u) * c;
    if (m->law == LAW_ROOT) k = 1 + sqrt(square);
    if (m->law == LAW_NEWTON) s = InvertByNewton(u);
    if (m->law == LAW_BISECTION) s = InvertByBisection(u);
    if (m->law == LAW_SPECIAL_CASE) s = u == 0 ? 0 : u * (tanh(fabs(u)) / fabs(u));
    if (m->law == LAW_TABLE) s = u * u * m->table[(int)(1.4 * (c + 1))];
    if (m->law == LAW_REFUSES && u > 5) return 1;
    out[0][i] = m->scale * s;
    for (int d = 0; d < 2; d++) out[1][d * Q + i] = k * in[1][d * Q + i];
  }
  return 0;
}

/* By hand. In: du, grad du, the coefficient, u and grad u. */
CEEDGEN_FUNCTION(Tangent)(void *context, int Q, const double *const *in, double *const *out)
{
  const Material *m = (const Material *)context;

  for (int i = 0; i < Q; i++) {
    const double u = in[3][i], c = in[2][i], square = in[4][i] * in[4][i] + in[4][Q + i] * in[4][Q + i];
    const double along = in[4][i] * in[1][i] + in[4][Q + i] * in[1][Q + i], y = InvertByNewton(u);
    double       k = 1, dk = 0, ds = 1; /* dk is by square / 2 */

    if (m->law == LAW_SMOOTH) k = pow(1 + square, 0.3) + c * c, dk = 0.6 * pow(1 + square, -0.7), ds = cosh(u) * c;
    if (m->law == LAW_ROOT) k = 1 + sqrt(square), dk = square > 0 ? 1 / sqrt(square) : 0;
    if (m->law == LAW_NEWTON || m->law == LAW_BISECTION) ds = 1 / (1 + 3 * y * y);
    if (m->law == LAW_SPECIAL_CASE) ds = 1 - tanh(u) * tanh(u);
    if (m->law == LAW_TABLE) ds = 2 * u * m->table[(int)(1.4 * (c + 1))];
    out[0][i] = m->scale * ds * in[0][i];
    for (int d = 0; d < 2; d++) out[1][d * Q + i] = k * in[1][d * Q + i] + dk * along * in[4][d * Q + i];
  }
  return 0;
}

/* On facets. In: u. Out: v. */
CEEDGEN_FUNCTION(Radiation)(void *context, int Q, const double *const *in, double *const *out)
{
  for (int i = 0; i < Q; i++) out[0][i] = in[0][i] * in[0][i] * in[0][i] * in[0][i];
  return 0;
}

/* In: x. Out: v. */
CEEDGEN_FUNCTION(Load)(void *context, int Q, const double *const *in, double *const *out)
{
  for (int i = 0; i < Q; i++) out[0][i] = -10 * in[0][i];
  return 0;
}
