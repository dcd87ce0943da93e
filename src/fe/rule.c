#include "fe/rule.h"

/* Reference coordinates that PETSc computes in different ways agree to this. */
static const double sameCoordinate = 1e-13;

static int Locate(int length, const double line[], double x)
{
  for (int i = 0; i < length; i++)
    if (PetscAbsReal(line[i] - x) <= sameCoordinate) return i;
  return -1;
}

PetscErrorCode FindTensorGrid(int dim, int count, const double points[], int *length, double line[], int place[])
{
  PetscBool *taken;
  int        n = 0;

  PetscFunctionBegin;
  *length = 0;
  for (int p = 0; p < count; p++)
    if (Locate(n, line, points[(size_t)p * dim]) < 0) line[n++] = points[(size_t)p * dim];
  if (PetscPowInt64(n, dim) != count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSortReal(n, line));
  PetscCall(PetscCalloc1(count, &taken));
  *length = n;
  for (int p = 0; p < count && *length; p++) {
    place[p] = 0;
    for (int d = dim - 1; d >= 0 && *length; d--) {
      const int i = Locate(n, line, points[p * dim + d]);

      if (i < 0) *length = 0;
      else place[p] = place[p] * n + i;
    }
    if (taken[place[p]]) *length = 0;
    taken[place[p]] = PETSC_TRUE;
  }
  PetscCall(PetscFree(taken));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The 1D weights are proportional to the sums over the other directions. */
static PetscBool FactorWeights(Rule rule, int n, const double weights[], const int place[])
{
  double total = 0;

  for (int i = 0; i < n; i++) rule->weights1D[i] = 0;
  for (int p = 0; p < rule->numPoints; p++) rule->weights1D[place[p] % n] += weights[p], total += weights[p];
  if (!(total > 0)) return PETSC_FALSE;
  for (int i = 0; i < n; i++) rule->weights1D[i] *= PetscPowReal(total, 1.0 / rule->dim) / total;
  for (int p = 0; p < rule->numPoints; p++) {
    double product = 1;

    for (int d = 0, rest = place[p]; d < rule->dim; d++, rest /= n) product *= rule->weights1D[rest % n];
    if (!(PetscAbsReal(product - weights[p]) <= 1e-13 * PetscAbsReal(weights[p]))) return PETSC_FALSE;
  }
  return PETSC_TRUE;
}

static PetscErrorCode RuleFindTensor(Rule rule, const double points[], const double weights[])
{
  int *place, n;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(rule->numPoints, &place));
  PetscCall(FindTensorGrid(rule->dim, rule->numPoints, points, &n, rule->points1D, place));
  if (n && FactorWeights(rule, n, weights, place)) {
    rule->tensor     = PETSC_TRUE;
    rule->lineLength = n;
    for (int p = 0; p < rule->numPoints; p++) {
      int number = 0;

      for (int d = 0, rest = place[p]; d < rule->dim; d++, rest /= n) number = number * n + rest % n;
      rule->origin[number] = p;
    }
  }
  PetscCall(PetscFree(place));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RuleClear(void *object)
{
  Rule rule = object;

  PetscFunctionBegin;
  PetscCall(PetscFree5(rule->points, rule->weights, rule->points1D, rule->weights1D, rule->origin));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RuleCreate(int dim, int numPoints, const double points[], const double weights[], PetscBool findTensor,
                          Rule *result)
{
  Rule rule;

  PetscFunctionBegin;
  PetscCall(SharedNew(RuleClear, &rule));
  PetscCall(PetscMalloc5((size_t)numPoints * dim, &rule->points, numPoints, &rule->weights, numPoints, &rule->points1D,
                         numPoints, &rule->weights1D, numPoints, &rule->origin));
  rule->dim        = dim;
  rule->numPoints  = numPoints;
  rule->lineLength = 1;
  for (int q = 0; q < numPoints; q++) rule->origin[q] = q, rule->weights[q] = weights ? weights[q] : 1;
  if (findTensor) PetscCall(RuleFindTensor(rule, points, rule->weights));
  rule->numLines = numPoints / rule->lineLength;
  for (int q = 0; q < numPoints; q++) {
    if (weights) rule->weights[q] = weights[rule->origin[q]];
    for (int d = 0; d < dim; d++) rule->points[q * dim + d] = points[rule->origin[q] * dim + d];
  }
  *result = rule;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RuleCreateInside(int dim, Rule *rule)
{
  const double point[3] = {InsideCoordinate(0), InsideCoordinate(1), InsideCoordinate(2)};

  return RuleCreate(dim, 1, point, NULL, PETSC_FALSE, rule);
}

PetscErrorCode RuleCreateAnywhere(int dim, Rule *rule)
{
  double points[8 * 3] = {0};

  PetscFunctionBegin;
  for (int k = 0; k < dim << dim; k++) points[k] = InsideCoordinate(k / dim >> k % dim & 1);
  PetscCall(RuleCreate(dim, 1 << dim, points, NULL, PETSC_TRUE, rule));
  (*rule)->anywhere = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}
