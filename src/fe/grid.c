/* A basis that has to be evaluated anywhere, as a combination of the Lagrange polynomials of a tensor grid. */
#include "fe/basis.h"

enum { MAX_GRID = 12 };

static int Power(int base, int exponent)
{
  return (int)PetscPowInt(base, exponent);
}

void GridEvaluate(Basis basis, const double xi[], int count, const double values[], double results[])
{
  const int dim = basis->rule->dim, P = basis->grid, size = Power(P, dim);
  double    lines[3][2 * P];

  for (int d = 0; d < dim; d++) TabulateLagrange(P, basis->gridLine, 1, xi + d, lines[d]);
  for (int d = dim; d < 3; d++) lines[d][0] = 1, lines[d][P] = 0;
  for (double *result = results; result < results + 4 * count; result += 4, values += size) {
    result[0] = result[1] = result[2] = result[3] = 0;
    for (int line = 0; line < size / P; line++) {
      const double *y = lines[1] + line % P, *z = lines[2] + line / P;
      double        value = 0, slope = 0;

      for (int x = 0; x < P; x++)
        value += lines[0][x] * values[line * P + x], slope += lines[0][P + x] * values[line * P + x];
      result[0] += value * y[0] * z[0], result[1] += slope * y[0] * z[0];
      result[2] += value * y[P] * z[0], result[3] += value * y[0] * z[P];
    }
  }
}

static PetscErrorCode Sample(PetscFE fe, const Element *element)
{
  Basis           basis = element->basis;
  const int       dim = basis->rule->dim, size = Power(basis->grid, dim);
  PetscTabulation T;
  double         *points, weights[MAX_GRID];

  PetscFunctionBegin;
  PetscCall(PetscDTGaussQuadrature(basis->grid, -1, 1, basis->gridLine, weights));
  PetscCall(PetscMalloc1(size * dim, &points));
  for (int k = 0; k < size * dim; k++) points[k] = basis->gridLine[k / dim / Power(basis->grid, k % dim) % basis->grid];
  PetscCall(PetscFECreateTabulation(fe, 1, size, points, 0, &T));
  PetscCall(PetscFree(basis->onGrid));
  PetscCall(PetscMalloc1((size_t)basis->numNodes * size, &basis->onGrid));
  for (int n = 0; n < basis->numNodes; n++)
    for (int at = 0; at < size; at++)
      basis->onGrid[n * size + at] = T->T[0][(at * T->Nb + element->position[n]) * T->Nc];
  PetscCall(PetscTabulationDestroy(&T));
  PetscCall(PetscFree(points));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* At the points of its rule, which are not on any grid. */
static PetscBool GridIsExact(Basis basis)
{
  const int dim = basis->rule->dim, count = basis->rule->numPoints, size = Power(basis->grid, dim);

  for (int k = 0; k < count * basis->numNodes; k++) {
    double result[4];

    GridEvaluate(basis, basis->rule->points + k / basis->numNodes * dim, 1, basis->onGrid + k % basis->numNodes * size,
                 result);
    for (int channel = 0; channel <= dim; channel++)
      if (!(PetscAbsReal(result[channel] - basis->table[channel * count * basis->numNodes + k]) <= 1e-8))
        return PETSC_FALSE;
  }
  return PETSC_TRUE;
}

PetscErrorCode ElementFindGrid(PetscFE fe, const Element *element)
{
  Basis basis = element->basis;

  PetscFunctionBegin;
  if (basis->grid) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(MAX_GRID, &basis->gridLine));
  for (basis->grid = 1; basis->grid <= MAX_GRID && basis->width == 1; basis->grid++) {
    if (Power(basis->grid, basis->rule->dim) < basis->numNodes) continue;
    PetscCall(Sample(fe, element));
    if (GridIsExact(basis)) PetscFunctionReturn(PETSC_SUCCESS);
  }
  basis->grid = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}
