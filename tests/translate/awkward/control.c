/* Branches, calls and loops. */
#include "cases.h"
#include <alloca.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

int         model = 4, terms = 5;
const char *modelName = "power";

static double Law(double s)
{
  return modulus * exp(s);
}

double (*laws[])(double) = {Law, tanh, floor, fabs};

APART static double Choose(int k, const double u[])
{
  switch (k) {
  case 0:
    return u[0];
  case 1:
    return 2 * u[1];
  case 2:
    return exp(u[2]);
  case 3:
  case 7:
    return u[3] * u[4];
  case 4:
    return modulus;
  case 5:
    return sin(u[5]);
  case 6:
    return -u[6];
  default:
    return 0.5;
  }
}

CASE(SwitchOnGlobal, ARITHMETIC)
{
  for (int k = 0; k < terms; k++) f[k] = Choose(model + k, u);
  if (!strcmp(modelName, "power")) f[10] = u[0];
}

CASE(SwitchOnData, WHOLE)
{
  for (int d = 0; d < dim; d++) f[d] = Choose((int)(5 * u[10 + d]), u);
}

CASE(Pointers, ARITHMETIC)
{
  for (int k = 0; k < 4; k++) f[k] = laws[k](u[k]);
  f[4] = (u[0] > 0 ? laws[0] : laws[1])(u[1]);
}

CASE(PointersByData, WHOLE)
{
  f[0] = laws[(int)(u[0] + 2)](u[1]);
}

CASE(BranchOnParameters, ARITHMETIC)
{
  if (t > 0 && modulus < c[0]) f[0] = exp(u[0]);
  else f[1] = u[1];
}

CASE(LocalArrays, ARITHMETIC)
{
  double F[dim][dim], z[200] = {0}, *w = alloca(dim * sizeof *w);

  memcpy(F, u, sizeof F);
  for (int d = 0; d < dim; d++) w[d] = z[d] = F[d][0];
  memmove(z + 1, z, terms * sizeof *z);
  memcpy(f, z, terms * 4 * sizeof *z);
  memset(f + 2, 0, (terms - 4) * sizeof *f);
  f[30] = w[dim - 1];
}

CASE(Temporaries, ARITHMETIC)
{
  for (int k = 0; k < 100; k++) {
    double *volatile w = malloc(dim * sizeof *w), *volatile z = calloc(dim, sizeof *z);

    w[1] = u[k % 8];
    f[k % 4] += w[1] + z[2];
    free(w), free(z);
  }
}

CASE(SetWhereUsed, ARITHMETIC)
{
  volatile double v, unused = u[NUM_INPUTS + dim];

  if (u[0] > 0) v = u[1];
  f[1] = exp(u[2]);
  if (u[0] > 0) f[0] = v;
}

/* As PETSc's debug builds do. */
APART static double Recorded(double v)
{
  if (record.depth < 64) record.functions[record.depth] = __func__, record.lines[record.depth] = __LINE__;
  record.depth++;
  v = Law(v);
  if (--record.depth < 64 && record.check && record.functions[record.depth] != __func__) abort();
  return v;
}

CASE(RecordOfCalls, ARITHMETIC)
{
  f[0] = u[0] > 0 ? Recorded(u[1]) : Recorded(Recorded(-1));
}

CASE(NewtonBounded, LOOPS)
{
  double g = 0;

  for (int k = 0; k < 25; k++) {
    const double r = fabs(u[0]) - 3 * g - (1 - exp(-g));

    if (fabs(r) < 1e-13) break;
    g += r / (3 + exp(-g));
  }
  f[0] = g;
}

CASE(NewtonNested, LOOPS)
{
  double y = 1;

  for (int k = 0; k < 50 && fabs(y * y * y + y - u[0]) > 1e-13; k++) {
    double r = y * y * y + y - u[0], s = r / (3 * y * y + 1);

    for (int j = 0; j < 10 && fabs((y - s) * (y - s) * (y - s) + y - s - u[0]) > fabs(r); j++) s /= 2;
    y -= s;
  }
  f[0] = y;
}

CASE(ReturnMapping, LOOPS)
{
  double s[9], norm = 0, g = 0, r;
  int    k = 0;

  for (int d = 0; d < dim * dim; d++) s[d] = u[d], norm += s[d] * s[d];
  norm = sqrt(norm);
  if (norm > 3.3) do {
      if (k++ == 20 * terms) abort();
      r = norm - 3.3 - 2 * g - (1 - exp(-g));
      g += r / (2 + exp(-g));
      for (int d = 0; d < dim * dim; d++) s[d] = u[d] * (1 - 2 * g / norm);
    } while (fabs(r) > 1e-13);
  for (int d = 0; d < dim * dim; d++) f[d] = s[d];
}

/* Few enough passes to unroll, with an error after the last and a table inside. */
CASE(Hardening, LOOPS)
{
  double g = 0, r;
  int    k = 0;

  do {
    if (k++ == 30) abort();
    r = fabs(u[0]) - 3 * g - (1 - exp(-g)) - values[(int)(4 * fabs(g))] * 1e-14 + sin(g) * cos(g) / 9;
    g += r / (3 + exp(-g) - cos(2 * g) / 9);
  } while (fabs(r) > 1e-13);
  f[0] = g;
}

CASE(LengthsInMemory, ARITHMETIC)
{
  double v[terms];

  for (int k = 0; k < (int)(7.5 + c[0] / 10); k++) f[0] += sin(k * u[0]);
  for (int k = 0; k < terms; k++) v[k] = exp(u[k]);
  for (int k = 0; k < 3.5 + c[1] / 10; k++) f[1 + k] = Choose((int)(1.5 + t / 10), v);
}

APART static double Factorial(int n)
{
  return n < 2 ? 1 : sqrt(n * n * Factorial(n - 1));
}

CASE(Recursion, WHOLE)
{
  f[0] = Factorial((int)(5 * u[0]));
}

CASE(SeveralExits, LOOPS)
{
  double x = 0, y = 0, previous;

  for (int k = 0;; k++) {
    const double z = x * x - y * y + u[0] / 2;

    y = 2 * x * y + u[1] / 2, x = z;
    if (k && fabs(previous - x) < 1e-3) {
      f[0] = previous;
      return;
    }
    if (x * x + y * y > 4) {
      f[1] = k;
      break;
    }
    if (k == 40) goto end;
    if (k && y > 0) continue;
    previous = x;
  }
  f[2] = 1;
end:
  f[3] = 2;
}

CASE(LengthByData, LOOPS)
{
  for (int k = 0; k < (int)(20 * u[0]); k++) f[0] += u[1] / (k + 1);
  f[1] = __builtin_powi(1 + u[2] / 4, (int)(5 * u[3]));
}

CASE(LongSeries, LOOPS)
{
  for (int k = 1; k < 1000 * terms; k++) f[0] += sin(k * u[0]) / ((double)k * k);
}

CASE(EarlyExit, ARITHMETIC)
{
  for (int d = 0; d < dim * dim; d++) {
    if (u[d] < -1.5) break;
    f[d] = u[d + 1];
  }
}

/* Into the middle of a loop. */
CASE(Irreducible, WHOLE)
{
  double y = u[0] + 3;

  if (u[1] > 0) goto middle;
  while (y < 100) {
    y *= 1.5;
  middle:
    y += 1;
  }
  f[0] = y;
}

CASE(Jacobi, WHOLE)
{
  double A[3][3];

  for (int i = 0; i < dim; i++)
    for (int j = 0; j < dim; j++) A[i][j] = u[3 * i + j] + u[3 * j + i];
  for (int sweep = 0; sweep < 50 && fabs(A[0][1]) + fabs(A[0][2]) + fabs(A[1][2]) > 1e-14; sweep++)
    for (int p = 0; p < dim; p++)
      for (int q = p + 1; q < dim; q++) {
        if (A[p][q] == 0) continue;
        const double angle = atan2(2 * A[p][q], A[q][q] - A[p][p]) / 2, co = cos(angle), si = sin(angle);

        for (int k = 0; k < dim; k++) {
          const double x = A[k][p], y = A[k][q];

          A[k][p] = co * x - si * y, A[k][q] = si * x + co * y;
        }
        for (int k = 0; k < dim; k++) {
          const double x = A[p][k], y = A[q][k];

          A[p][k] = co * x - si * y, A[q][k] = si * x + co * y;
        }
      }
  f[0] = fmax(A[0][0], fmax(A[1][1], A[2][2]));
}
