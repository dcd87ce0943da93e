#include "fe/basis.h"
#include "interface/arguments.h"

static PetscErrorCode BasisClear(void *object)
{
  Basis basis = object;

  PetscFunctionBegin;
  for (int t = 0; t < NUM_BASIS_TABLES; t++) PetscCall(Release(&basis->copies[t]));
  PetscCall(Release(&basis->rule));
  PetscCall(Release(&basis->reduced));
  PetscCall(PetscFree(basis->nodes));
  PetscCall(PetscFree(basis->table));
  PetscCall(PetscFree(basis->functions));
  PetscCall(PetscFree(basis->gridLine));
  PetscCall(PetscFree2(basis->inModes, basis->recurrence));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BasisCreate(Rule rule, int numNodes, Basis *basis)
{
  PetscFunctionBegin;
  PetscCall(SharedNew(BasisClear, basis));
  (*basis)->rule        = Retain(rule);
  (*basis)->numNodes    = numNodes;
  (*basis)->width       = 1;
  (*basis)->derivatives = rule->dim;
  PetscFunctionReturn(PETSC_SUCCESS);
}

int CountDerivatives(int dim, int map, int width)
{
  return map == MAP_IDENTITY ? width * dim : map == MAP_COVARIANT && dim == 3 ? 3 : 1;
}

static PetscErrorCode ReduceDense(Basis whole, Basis reduced)
{
  const int    dim  = whole->rule->dim;
  const size_t size = (size_t)whole->rule->numPoints * whole->numNodes;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1((dim + reduced->derivatives) * size, &reduced->table));
  PetscCall(PetscArraycpy(reduced->table, whole->table, dim * size));
  for (size_t k = 0; k < size; k++) {
    double g[3][3] = {{0}};

    for (int v = 0; v < dim * dim; v++) g[v / dim][v % dim] = whole->table[(dim + v) * size + k];
    for (int i = 0; i < reduced->derivatives; i++) {
      const int a = dim == 3 ? (i + 1) % 3 : 0, b = (a + 1) % 3;

      reduced->table[(dim + i) * size + k] =
          whole->map == MAP_COVARIANT ? g[b][a] - g[a][b] : g[0][0] + g[1][1] + g[2][2];
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The kernel forms the divergence or the curl from the same 1D tables. */
static PetscErrorCode ReduceStaggered(Basis whole, Basis reduced)
{
  const int size = 2 * whole->rule->lineLength * (2 * whole->nodes1D - 1);

  PetscFunctionBegin;
  reduced->nodes1D   = whole->nodes1D;
  reduced->symmetric = whole->symmetric;
  PetscCall(PetscMalloc1(size, &reduced->table));
  PetscCall(PetscArraycpy(reduced->table, whole->table, size));
  PetscCall(PetscMalloc1(whole->numNodes, &reduced->functions));
  PetscCall(PetscArraycpy(reduced->functions, whole->functions, whole->numNodes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BasisGetReduced(Basis basis, Basis *reduced)
{
  PetscFunctionBegin;
  if ((*reduced = basis->reduced)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BasisCreate(basis->rule, basis->numNodes, reduced));
  basis->reduced          = *reduced;
  (*reduced)->map         = basis->map;
  (*reduced)->width       = basis->width;
  (*reduced)->derivatives = CountDerivatives(basis->rule->dim, basis->map, basis->width);
  PetscCall((basis->functions ? ReduceStaggered : ReduceDense)(basis, *reduced));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void TabulateLagrange(int numNodes, const double nodes[], int numPoints, const double points[], double table[])
{
  for (int q = 0; q < numPoints; q++)
    for (int n = 0; n < numNodes; n++) {
      double value = 1, derivative = 0;

      for (int m = 0; m < numNodes; m++) {
        if (m == n) continue;
        derivative = (derivative * (points[q] - nodes[m]) + value) / (nodes[n] - nodes[m]);
        value *= (points[q] - nodes[m]) / (nodes[n] - nodes[m]);
      }
      table[q * numNodes + n]               = value;
      table[(numPoints + q) * numNodes + n] = derivative;
    }
}

static PetscBool Agree(int n, const double a[], const double b[], PetscBool mirrored)
{
  for (int i = 0; i < n; i++)
    if (PetscAbsReal(mirrored ? a[i] + b[n - 1 - i] : a[i] - b[i]) > 2e-15) return PETSC_FALSE;
  return PETSC_TRUE;
}

PetscBool LineIsSymmetric(int count, const double line[])
{
  return Agree(count, line, line, PETSC_TRUE);
}

PetscErrorCode BasisSetLine(Basis basis, int count, const double line[])
{
  const int     Q      = basis->rule->lineLength;
  const double *points = basis->rule->points1D;

  PetscFunctionBegin;
  basis->nodes1D    = count;
  basis->symmetric  = LineIsSymmetric(count, line) && LineIsSymmetric(Q, points);
  basis->collocated = count == Q && Agree(Q, line, points, PETSC_FALSE);
  if (basis->rule->anywhere) {
    basis->grid     = count;
    basis->numModes = basis->numNodes;
    PetscCall(PetscMalloc1(count, &basis->gridLine));
    PetscCall(PetscArraycpy(basis->gridLine, line, count));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
