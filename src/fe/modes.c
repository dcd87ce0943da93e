/* A basis that is no tensor product is a combination of modes, which are the orthogonal polynomials of its cell,
   so that no digits are lost at any degree.

   A mode is a product of one factor s^n P_n(t / s) for each direction d, where P_n is a Jacobi polynomial of the weight
   (1 - x)^alpha and t = 1 + x_d - s. Along a line, s = 1 and alpha = 0. In a simplex, s = 1 - sum (1 + x_e) / 2 over
   the later directions e, and alpha = d + twice the degrees of the earlier factors. The recurrence of the factors never
   divides by s, which is zero at a vertex. Modes are numbered with the last direction fastest. */
#include "fe/modes.h"
#include <petscdmplex.h>

enum { MAX_ORDER = 32 };

int SimplexDimension(DMPolytopeType shape)
{
  if (shape == DM_POLYTOPE_TETRAHEDRON) return 3;
  return shape == DM_POLYTOPE_TRIANGLE || shape == DM_POLYTOPE_TRI_PRISM || shape == DM_POLYTOPE_TRI_PRISM_TENSOR ? 2
                                                                                                                  : 0;
}

static int CountModes(int dim, int simplex, int order)
{
  int count = 1;

  for (int d = 0; d < dim; d++) count = d < simplex ? count * (order + d) / (d + 1) : count * order;
  return count;
}

/* P_(n+1) = (c[0] x + c[1]) P_n - c[2] P_(n-1) */
static void FindRecurrence(int alpha, int n, double c[3])
{
  const double m = 2 * n + alpha, divisor = 2.0 * (n + 1) * (n + alpha + 1);

  c[0] = (m + 1) * (m + 2) / divisor;
  c[1] = alpha ? (m + 1) * alpha * alpha / (m * divisor) : 0;
  c[2] = n ? 2.0 * n * (n + alpha) * (m + 2) / (m * divisor) : 0;
}

/* Appends the modes that begin with `head`, a product of factors of this total degree. All are [value, gradient]. */
static double *AddModes(Basis basis, const double xi[], int d, int degree, const double head[4], double *mode)
{
  const int     collapsed = d < basis->simplex, count = basis->grid - collapsed * degree;
  const double *c    = basis->recurrence + 3 * basis->grid * collapsed * (2 * degree + d);
  double        s[4] = {1}, t[4], now[4], old[4] = {0};

  for (int e = d + 1; e < basis->simplex; e++) s[0] -= (1 + xi[e]) / 2, s[1 + e] = -0.5;
  for (int k = 0; k < 4; k++) t[k] = (k ? k == 1 + d : 1 + xi[d]) - s[k], now[k] = head[k];
  for (int n = 0; n < count; n++, c += 3) {
    const double a = c[0] * t[0] + c[1] * s[0], b = c[2] * s[0];

    if (d + 1 < basis->rule->dim) mode = AddModes(basis, xi, d + 1, degree + n, now, mode);
    else memcpy(mode, now, sizeof now), mode += 4;
    for (int k = 3; k >= 0 && n + 1 < count; k--) {
      const double next =
          a * now[k] - b * s[0] * old[k] + (k ? (c[0] * t[k] + c[1] * s[k]) * now[0] - 2 * b * s[k] * old[0] : 0);

      old[k] = now[k], now[k] = next;
    }
  }
  return mode;
}

void ModesEvaluate(Basis basis, const double xi[], int count, const double values[], double results[])
{
  double modes[4 * basis->numModes];

  memset(results, 0, 4 * sizeof *results * count);
  AddModes(basis, xi, 0, 0, (const double[4]){1}, modes);
  for (int c = 0; c < count; c++)
    for (int k = 0; k < 4 * basis->numModes; k++)
      results[4 * c + k % 4] += modes[k] * values[c * basis->numModes + k / 4];
}

/* Gauss and Jacobi's rule in collapsed coordinates, which is exact for the product of two modes. */
static PetscErrorCode FindRule(Basis basis, int count, double points[], double weights[])
{
  const int dim = basis->rule->dim, P = basis->grid;
  double    x[3][MAX_ORDER], w[3][MAX_ORDER];

  PetscFunctionBegin;
  for (int d = 0; d < dim; d++)
    PetscCall(PetscDTGaussJacobiQuadrature(P, -1, 1, d < basis->simplex ? d : 0, 0, x[d], w[d]));
  for (int q = 0; q < count; q++) {
    double s = 1;

    weights[q] = 1;
    for (int d = dim - 1, rest = q; d >= 0; d--, rest /= P) {
      points[q * dim + d] = (1 + x[d][rest % P]) * s - 1;
      weights[q] *= w[d][rest % P];
      if (d < basis->simplex) s *= (1 - x[d][rest % P]) / 2;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the projection of a function's `misses` at the points to its coefficients, and takes it out of them. One mode
   after the other, so that the rule's rounding errors do not count. */
static void Project(int numModes, int count, const double modes[], const double duals[], double misses[],
                    double coefficients[])
{
  for (size_t m = 0; m < (size_t)numModes; m++) {
    double sum = 0;

    for (int q = 0; q < count; q++) sum += duals[m * count + q] * misses[q];
    for (int q = 0; q < count; q++) misses[q] -= sum * modes[m * count + q];
    coefficients[m] += sum;
  }
}

static PetscErrorCode Expand(Basis basis, PetscFE fe, const int position[])
{
  const int       dim = basis->rule->dim, P = basis->grid, count = (int)PetscPowInt(P, dim);
  const size_t    M = (size_t)basis->numModes;
  PetscTabulation T;
  double         *points, *weights, *modes, *duals, *misses, *atPoint;

  PetscFunctionBegin;
  PetscCall(PetscFree2(basis->inModes, basis->recurrence));
  PetscCall(PetscCalloc2(basis->numNodes * M, &basis->inModes, RecurrenceSize(P), &basis->recurrence));
  for (size_t k = 0; k < (size_t)RecurrenceSize(P) / 3; k++)
    FindRecurrence((int)k / P, (int)k % P, basis->recurrence + 3 * k);
  PetscCall(PetscMalloc6(count * dim, &points, count, &weights, M * count, &modes, M * count, &duals, count, &misses,
                         4 * M, &atPoint));
  PetscCall(FindRule(basis, count, points, weights));
  for (size_t q = 0; q < (size_t)count; q++) {
    AddModes(basis, points + q * dim, 0, 0, (const double[4]){1}, atPoint);
    for (size_t m = 0; m < M; m++) modes[m * count + q] = atPoint[4 * m];
  }
  for (size_t first = 0; first < M * count; first += count) {
    double square = 0;

    for (int q = 0; q < count; q++) square += weights[q] * modes[first + q] * modes[first + q];
    for (int q = 0; q < count; q++) duals[first + q] = weights[q] * modes[first + q] / square;
  }
  PetscCall(PetscFECreateTabulation(fe, 1, count, points, 0, &T));
  for (int n = 0; n < basis->numNodes; n++) {
    for (size_t q = 0; q < (size_t)count; q++) misses[q] = T->T[0][(q * T->Nb + position[n]) * T->Nc];
    for (int pass = 0; pass < 2; pass++) Project((int)M, count, modes, duals, misses, basis->inModes + n * M);
  }
  PetscCall(PetscTabulationDestroy(&T));
  PetscCall(PetscFree6(points, weights, modes, duals, misses, atPoint));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* At the points of its rule, which are not those of the projection. */
static PetscErrorCode CheckExpansion(Basis basis, PetscBool *exact)
{
  const size_t dim = (size_t)basis->rule->dim, count = (size_t)basis->rule->numPoints, N = (size_t)basis->numNodes;
  double      *results, error = 0, size = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(4 * N, &results));
  for (size_t q = 0; q < count; q++) {
    ModesEvaluate(basis, basis->rule->points + q * dim, (int)N, basis->inModes, results);
    for (size_t k = 0; k < (1 + dim) * N; k++) {
      const double expected = basis->table[(k / N * count + q) * N + k % N];

      error += PetscAbsReal(results[4 * (k % N) + k / N] - expected), size += PetscAbsReal(expected);
    }
  }
  *exact = error <= 1e-8 * size;
  PetscCall(PetscFree(results));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BasisFindModes(Basis basis, PetscFE fe, const int position[])
{
  PetscBool      exact = PETSC_FALSE;
  PetscDualSpace dual;
  DMPolytopeType shape;
  DM             cell;

  PetscFunctionBegin;
  if (basis->grid || basis->width > 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFEGetDualSpace(fe, &dual));
  PetscCall(PetscDualSpaceGetDM(dual, &cell));
  PetscCall(DMPlexGetCellType(cell, 0, &shape));
  basis->simplex = SimplexDimension(shape);
  /* Bubbles, or a prism with a degree for each part, need higher modes than the number of nodes suggests. */
  for (int tries = 0; !exact && basis->grid < MAX_ORDER && (basis->grid < 12 || tries < 4);) {
    basis->numModes = CountModes(basis->rule->dim, basis->simplex, ++basis->grid);
    if (basis->numModes < basis->numNodes) continue;
    tries++;
    PetscCall(Expand(basis, fe, position));
    PetscCall(CheckExpansion(basis, &exact));
  }
  if (!exact) basis->grid = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}
