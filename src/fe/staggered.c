#include "fe/staggered.h"
#include "interface/staggered.h"

static const double samePlace = 1e-13;

static int NodesAlong(Basis basis, int part, int direction)
{
  return basis->nodes1D - IS_SHORT(basis->map, part, direction);
}

static double *LineAlong(Basis basis, int part, int direction)
{
  return basis->gridLine + (IS_SHORT(basis->map, part, direction) ? basis->nodes1D : 0);
}

static int CountNodes(Basis basis)
{
  int count = basis->rule->dim;

  for (int d = 0; d < basis->rule->dim; d++) count *= NodesAlong(basis, 0, d);
  return count;
}

static int FindCoordinate(int count, const double line[], double x)
{
  for (int k = 0; k < count; k++)
    if (PetscAbsReal(line[k] - x) <= samePlace) return k;
  return -1;
}

/* The 1D nodes are those of the first part. One that is a point of the rule gets its very bits, so that the point's row
   of the table is exactly zeros and a one. */
static PetscErrorCode ReadLine(Basis basis, const Functional functionals[], int direction, PetscBool *found)
{
  const int count = NodesAlong(basis, 0, direction);
  double   *line  = LineAlong(basis, 0, direction);
  Rule      rule  = basis->rule;
  int       known = 0;

  PetscFunctionBegin;
  for (const Functional *f = functionals; f < functionals + basis->numNodes && known < count; f++) {
    if (f->component || FindCoordinate(known, line, f->point[direction]) >= 0) continue;
    const int q = rule->tensor ? FindCoordinate(rule->lineLength, rule->points1D, f->point[direction]) : -1;

    line[known++] = q < 0 ? f->point[direction] : rule->points1D[q];
  }
  *found = known == count;
  PetscCall(PetscSortReal(known, line));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The node that a functional reads, or -1. */
static int FindNode(Basis basis, const Functional *f)
{
  int node = f->component;

  for (int d = basis->rule->dim - 1; d >= 0 && node >= 0; d--) {
    const int count = NodesAlong(basis, f->component, d);
    const int k     = FindCoordinate(count, LineAlong(basis, f->component, d), f->point[d]);

    node = k < 0 ? -1 : node * count + k;
  }
  return node;
}

PetscErrorCode StaggeredGuess(Basis basis, const Functional functionals[])
{
  PetscBool found = basis->rule->dim > 1 && basis->width == basis->rule->dim;

  PetscFunctionBegin;
  for (basis->nodes1D = 2; found && CountNodes(basis) < basis->numNodes;) basis->nodes1D++;
  found = found && CountNodes(basis) == basis->numNodes;
  PetscCall(PetscMalloc1(2 * basis->nodes1D - 1, &basis->gridLine));
  PetscCall(PetscMalloc1(basis->numNodes, &basis->functions));
  for (int n = 0; n < basis->numNodes; n++) basis->functions[n] = INDEX_MASKED;
  for (int d = 0; d < 2 && found; d++) PetscCall(ReadLine(basis, functionals, d, &found));
  for (int k = 0; k < basis->numNodes && found; k++) {
    const int node = FindNode(basis, &functionals[k]);

    found = node >= 0 && basis->functions[node] == INDEX_MASKED;
    if (found) basis->functions[node] = functionals[k].negated ? IndexEncode(k, INDEX_FLIPPED) : k;
  }
  if (!found) PetscCall(StaggeredForget(basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StaggeredForget(Basis basis)
{
  PetscFunctionBegin;
  basis->nodes1D   = 0;
  basis->symmetric = PETSC_FALSE;
  PetscCall(PetscFree(basis->gridLine));
  PetscCall(PetscFree(basis->functions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void EvaluatePart(Basis basis, int part, const double point[], size_t stride, double table[])
{
  const int dim = basis->rule->dim, count = basis->numNodes / dim;
  double    factors[3][2 * basis->nodes1D]; /* [direction][value, derivative][node] */

  for (int d = 0; d < dim; d++)
    TabulateLagrange(NodesAlong(basis, part, d), LineAlong(basis, part, d), 1, point + d, factors[d]);
  for (int n = 0; n < count; n++)
    for (int along = -1; along < dim; along++) {
      const int function = basis->functions[part * count + n];
      double    product  = IndexFlags(function) ? -1 : 1;

      for (int d = 0, rest = n; d < dim; rest /= NodesAlong(basis, part, d++))
        product *= factors[d][(d == along) * NodesAlong(basis, part, d) + rest % NodesAlong(basis, part, d)];
      table[(along < 0 ? part : dim + part * dim + along) * stride + IndexOffset(function)] = product;
    }
}

void StaggeredEvaluate(Basis basis, const double point[], size_t stride, double table[])
{
  const int dim = basis->rule->dim;

  for (int channel = 0; channel < dim * (1 + dim); channel++)
    memset(table + channel * stride, 0, sizeof *table * basis->numNodes);
  for (int part = 0; part < dim; part++) EvaluatePart(basis, part, point, stride, table);
}

PetscErrorCode StaggeredTabulate(Basis basis, PetscBool dense)
{
  Rule         rule = basis->rule;
  const int    dim = rule->dim, P = basis->nodes1D, Q = rule->lineLength;
  const size_t n = (size_t)basis->numNodes, stride = n * rule->numPoints;

  PetscFunctionBegin;
  PetscCall(PetscFree(basis->table));
  PetscCall(PetscMalloc1(dense ? stride * dim * (1 + dim) : (size_t)2 * Q * (2 * P - 1), &basis->table));
  if (dense) {
    for (int q = 0; q < rule->numPoints; q++)
      StaggeredEvaluate(basis, rule->points + q * dim, stride, basis->table + q * n);
    PetscFunctionReturn(StaggeredForget(basis));
  }
  TabulateLagrange(P, basis->gridLine, Q, rule->points1D, basis->table);
  TabulateLagrange(P - 1, basis->gridLine + P, Q, rule->points1D, basis->table + 2 * Q * P);
  basis->symmetric = LineIsSymmetric(P, basis->gridLine) && LineIsSymmetric(P - 1, basis->gridLine + P) &&
                     LineIsSymmetric(Q, rule->points1D);
  PetscFunctionReturn(PETSC_SUCCESS);
}
