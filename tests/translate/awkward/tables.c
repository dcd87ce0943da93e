/* Addresses that depend on data. */
#include "cases.h"
#include <math.h>
#include <stdlib.h>

typedef struct {
  int    law;
  float  ratio;
  double density, moduli[4];
} Rock;

static const double knots[8] = {-2, -1.1, -0.3, 0, 0.4, 0.9, 1.4, 2};
Rock                rocks[4], *byNumber[5];
double              grid[100];
int                 offsets[6] = {0, 2, 3, 6, 7, 11};

__attribute__((constructor)) static void SetUp(void)
{
  for (int k = 0; k < 4; k++) {
    rocks[k]         = (Rock){k % 2, k / 4.0f, k + 0.5, {k, 2 * k, 3 - k, 1}};
    byNumber[k + 1]  = malloc(sizeof(Rock));
    *byNumber[k + 1] = rocks[k];
  }
  for (int k = 0; k < 100; k++) grid[k] = -2 + 4 * k * k / (99.0 * 99);
}

CASE(Indexed, WHOLE)
{
  f[0] = knots[(int)(2 * u[0] + 4)], f[1] = values[(int)(20 * fabs(u[1]))], f[2] = heap[lround(10 * u[2]) + 20];
  f[3] = c[(int)(2 * u[3] + 4)] * u[(int)(u[4] + 2)], f[4] = (values + 100)[(int)(4 * u[5])];
}

CASE(LongTable, WHOLE)
{
  const double s = 127 * (u[0] + 2);
  const int    k = (int)s;

  f[0] = heap[k] + (s - k) * (heap[k + 1] - heap[k]);
}

CASE(Gathers, WHOLE)
{
  for (int d = 0; d < 8 * dim; d++) f[d] = u[d] > -1 ? values[(int)(10 * u[d] + 10)] : 3;
}

CASE(Structs, WHOLE)
{
  const Rock *rock = &rocks[(int)(u[0] + 2)];

  f[0] = rock->law ? rock->density * u[1] : rock->ratio, f[1] = rock->moduli[(int)(u[2] + 2)];
}

CASE(PointersToStructs, WHOLE)
{
  const Rock *rock = byNumber[(int)(u[0] + 3)];

  f[0] = rock->law ? rock->density * u[1] : rock->ratio, f[1] = rock->moduli[(int)(u[2] + 2)];
  f[2] = (u[3] > 0 ? byNumber[1] : &rocks[2])->density;
}

CASE(LocalTable, WHOLE)
{
  const double fixed[6] = {1, 5, 2, 8, 3, 7}, varying[4] = {u[1], c[0], 2 * u[2], modulus};
  double       sums[4] = {0};

  f[0] = fixed[(int)(u[0] + 3)] * varying[(int)(u[3] + 2)];
  for (int d = 0; d < dim * dim; d++) sums[(int)(u[d] + 2)] += u[d + 1];
  for (int k = 0; k < 4; k++) f[1 + k] = sums[k];
  f[10 + (int)(u[4] + 2)] = 1;
}

CASE(ShortSearch, ARITHMETIC)
{
  int k = 0;

  while (k < 6 && u[0] > knots[k + 1]) k++;
  f[0] = values[k] + (u[0] - knots[k]) * (values[k + 1] - values[k]);
}

CASE(LongSearch, WHOLE)
{
  const double *p = grid;

  while (p < grid + 98 && u[0] > p[1]) p++;
  f[0] = heap[p - grid] + u[0] - *p;
}

CASE(Bisection, WHOLE)
{
  int low = 0, high = 99;

  while (high - low > 1) {
    const int middle = (low + high) / 2;

    if (grid[middle] > u[0]) high = middle;
    else low = middle;
  }
  f[0] = values[low] + grid[high];
}

CASE(Pivoting, WHOLE)
{
  double A[3][4];

  for (int i = 0; i < dim; i++)
    for (int j = 0; j <= dim; j++) A[i][j] = u[4 * i + j] + 7 * ((i + 1) % 3 == j);
  for (int k = 0; k < dim; k++) {
    int p = k;

    for (int i = k + 1; i < dim; i++)
      if (fabs(A[i][k]) > fabs(A[p][k])) p = i;
    for (int j = 0; j <= dim; j++) {
      const double swapped = A[k][j];

      A[k][j] = A[p][j], A[p][j] = swapped;
    }
    for (int i = 0; i < dim; i++)
      for (int j = dim; i != k && j >= k; j--) A[i][j] -= A[i][k] / A[k][k] * A[k][j];
  }
  for (int i = 0; i < dim; i++) f[i] = A[i][dim] / A[i][i];
}

CASE(Sorting, WHOLE)
{
  for (int i = 0; i < dim + 1; i++) {
    int j = i;

    for (; j && f[j - 1] > u[i]; j--) f[j] = f[j - 1];
    f[j] = u[i];
  }
}

/* Two offsets that are not known differ. */
CASE(Slice, WHOLE)
{
  const int k = (int)(u[0] + 2);

  for (int j = offsets[k]; j < offsets[k + 1]; j++) f[j - offsets[k]] = u[j];
}
