#include "fe/shapes.h"
#include "fe/element.h"
#include "fe/staggered.h"
#include "interface/arguments.h"

static PetscErrorCode ShapesClear(void *object)
{
  Shapes shapes = object;

  PetscFunctionBegin;
  PetscCall(PetscFEDestroy(&shapes->fe));
  PetscCall(PetscFree(shapes->nodes));
  PetscCall(PetscFree(shapes->table));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ShapesCreate(int dim, int map, int width, int numNodes, Shapes *shapes)
{
  PetscFunctionBegin;
  PetscCall(SharedNew(ShapesClear, shapes));
  (*shapes)->dim         = dim;
  (*shapes)->map         = map;
  (*shapes)->width       = width;
  (*shapes)->numNodes    = numNodes;
  (*shapes)->derivatives = CountDerivatives(dim, map, width);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ShapesCreateFromFE(PetscFE fe, Shapes *result)
{
  Element  element;
  PetscInt dim;
  Rule     rule;

  PetscFunctionBegin;
  PetscCall(PetscFEGetSpatialDimension(fe, &dim));
  PetscCall(RuleCreateInside((int)dim, &rule));
  PetscCall(ElementCreate(fe, rule, NULL, 0, &element));
  PetscCall(ShapesCreate((int)dim, element.basis->map, element.basis->width, element.basis->numNodes, result));
  PetscCall(PetscObjectReference((PetscObject)fe));
  (*result)->fe        = fe;
  (*result)->nodes     = element.basis->nodes;
  element.basis->nodes = NULL;
  PetscCall(ElementDestroy(&element));
  PetscCall(Release(&rule));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ShapesCreateLagrange(int dim, int nodes1D, const double line[], Shapes *result)
{
  Shapes shapes;

  PetscFunctionBegin;
  PetscCall(ShapesCreate(dim, MAP_IDENTITY, 1, (int)PetscPowInt(nodes1D, dim), &shapes));
  PetscCall(PetscMalloc1((size_t)shapes->numNodes * dim, &shapes->nodes));
  shapes->nodes1D = nodes1D;
  for (int n = 0; n < shapes->numNodes; n++)
    for (int d = 0, rest = n; d < dim; d++, rest /= nodes1D) shapes->nodes[n * dim + d] = line[rest % nodes1D];
  *result = shapes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ShapesCreateFromTables(int dim, int map, int nodes1D, int numNodes, int numPoints, const double values[],
                                      const double derivatives[], Shapes *result)
{
  const int    width = map == MAP_IDENTITY ? 1 : dim;
  const size_t size  = (size_t)numPoints * (nodes1D ? nodes1D : numNodes);
  const size_t more  = nodes1D ? 1 : CountDerivatives(dim, map, width);

  PetscFunctionBegin;
  PetscCall(ShapesCreate(dim, map, width, numNodes, result));
  (*result)->nodes1D   = nodes1D;
  (*result)->numPoints = numPoints;
  PetscCall(PetscMalloc1((width + more) * size, &(*result)->table));
  PetscCall(PetscArraycpy((*result)->table, values, width * size));
  PetscCall(PetscArraycpy((*result)->table + width * size, derivatives, more * size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A dense table for a tensor product of P nodes: from the 1D tables if the basis has them, and else from the nodes. */
static PetscErrorCode MakeDense(Basis basis, int P, const double line[])
{
  Rule      rule = basis->rule;
  const int dim = rule->dim, Q = rule->lineLength;
  double   *dense, factors[3][2 * P]; /* at one point, [direction][value, derivative][node] */

  PetscFunctionBegin;
  PetscCall(PetscMalloc1((size_t)(1 + dim) * rule->numPoints * basis->numNodes, &dense));
  for (int q = 0; q < rule->numPoints; q++) {
    for (int d = 0, stride = rule->numLines; d < dim; d++, stride /= Q) {
      if (!basis->table) TabulateLagrange(P, line, 1, &rule->points[q * dim + d], factors[d]);
      for (int k = 0; k < 2 * P && basis->table; k++)
        factors[d][k] = basis->table[(k / P * Q + q / stride % Q) * P + k % P];
    }
    for (int channel = 0; channel <= dim; channel++)
      for (int n = 0; n < basis->numNodes; n++) {
        double product = 1;

        for (int d = 0, rest = n; d < dim; d++, rest /= P) product *= factors[d][(channel == 1 + d) * P + rest % P];
        dense[((size_t)channel * rule->numPoints + q) * basis->numNodes + n] = product;
      }
  }
  PetscCall(PetscFree(basis->table));
  basis->table   = dense;
  basis->nodes1D = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TabulateLine(Shapes shapes, Basis basis)
{
  const int P = shapes->nodes1D, Q = basis->rule->lineLength;
  double    line[P];

  PetscFunctionBegin;
  PetscCall(PetscMalloc1((size_t)shapes->numNodes * shapes->dim, &basis->nodes));
  PetscCall(PetscArraycpy(basis->nodes, shapes->nodes, (size_t)shapes->numNodes * shapes->dim));
  for (int n = 0; n < P; n++) line[n] = shapes->nodes[n * shapes->dim];
  if (basis->rule->tensor) {
    PetscCall(PetscMalloc1((size_t)2 * Q * P, &basis->table));
    TabulateLagrange(P, line, Q, basis->rule->points1D, basis->table);
    PetscCall(BasisSetLine(basis, P, line));
  } else PetscCall(MakeDense(basis, P, line));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyLineTables(Shapes shapes, Basis basis)
{
  const int     size   = shapes->numPoints * shapes->nodes1D;
  const double *points = basis->rule->points1D, *B = shapes->table, *G = B + size;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(2 * size, &basis->table));
  PetscCall(PetscArraycpy(basis->table, shapes->table, 2 * size));
  basis->nodes1D    = shapes->nodes1D;
  basis->symmetric  = PetscAbsReal(points[0] + points[shapes->numPoints - 1]) < 1e-14;
  basis->collocated = shapes->numPoints == shapes->nodes1D;
  for (int k = 0; k < size; k++) {
    const double error = PetscAbsReal(B[k] - B[size - 1 - k]) + PetscAbsReal(G[k] + G[size - 1 - k]);

    if (!(error <= 1e-14 * (1 + PetscAbsReal(G[k])))) basis->symmetric = PETSC_FALSE;
    if (!(PetscAbsReal(B[k] - (k % (shapes->nodes1D + 1) == 0)) <= 2e-15)) basis->collocated = PETSC_FALSE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyTables(Shapes shapes, Basis basis)
{
  const size_t rows = (size_t)(shapes->width + shapes->derivatives) * shapes->numPoints, n = (size_t)shapes->numNodes;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(rows * n, &basis->table));
  for (size_t row = 0; row < rows; row++) {
    const size_t q = row % shapes->numPoints;

    PetscCall(PetscArraycpy(basis->table + row * n, shapes->table + (row - q + basis->rule->origin[q]) * n, n));
  }
  basis->map         = shapes->map;
  basis->width       = shapes->width;
  basis->derivatives = shapes->derivatives;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ShapesTabulate(Shapes shapes, Rule rule, PetscBool dense, Basis *basis)
{
  Element element;

  PetscFunctionBegin;
  if (shapes->fe) {
    PetscCall(ElementCreate(shapes->fe, rule, NULL, 0, &element));
    if (dense && element.basis->functions) PetscCall(StaggeredTabulate(element.basis, PETSC_TRUE));
    *basis = element.basis;
    if (shapes->map != MAP_IDENTITY) PetscCall(BasisGetReduced(element.basis, basis));
    Retain(*basis);
    PetscCall(ElementDestroy(&element));
  } else {
    PetscCall(BasisCreate(rule, shapes->numNodes, basis));
    PetscCall((!shapes->table ? TabulateLine : shapes->nodes1D ? CopyLineTables : CopyTables)(shapes, *basis));
  }
  if (dense && (*basis)->nodes1D) PetscCall(MakeDense(*basis, (*basis)->nodes1D, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool ShapesFindNodes(Shapes shapes, const double points[], int order[])
{
  const int dim = shapes->dim;

  for (int n = 0; n < shapes->numNodes; n++) {
    double distance = 1;

    for (int m = 0; m < shapes->numNodes && !(distance < 1e-12); m++) {
      const int own = (n + m) % shapes->numNodes;

      distance = 0;
      for (int d = 0; d < dim; d++) distance += PetscAbsReal(points[n * dim + d] - shapes->nodes[own * dim + d]);
      if (order) order[n] = own;
    }
    if (!(distance < 1e-12)) return PETSC_FALSE;
  }
  return PETSC_TRUE;
}
