#include "fe/basis.h"

static PetscErrorCode BasisClear(void *object)
{
  Basis basis = object;

  PetscFunctionBegin;
  for (int t = 0; t < NUM_BASIS_TABLES; t++) PetscCall(Release(&basis->copies[t]));
  PetscCall(Release(&basis->rule));
  PetscCall(PetscFree(basis->nodes));
  PetscCall(PetscFree(basis->table));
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

PetscErrorCode BasisSetLine(Basis basis, int count, const double line[])
{
  const int     Q      = basis->rule->lineLength;
  const double *points = basis->rule->points1D;

  PetscFunctionBegin;
  basis->nodes1D    = count;
  basis->symmetric  = Agree(count, line, line, PETSC_TRUE) && Agree(Q, points, points, PETSC_TRUE);
  basis->collocated = count == Q && Agree(Q, line, points, PETSC_FALSE);
  if (basis->rule->anywhere) {
    basis->grid     = count;
    basis->numModes = basis->numNodes;
    PetscCall(PetscMalloc1(count, &basis->gridLine));
    PetscCall(PetscArraycpy(basis->gridLine, line, count));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
