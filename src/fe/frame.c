#include "fe/frame.h"
#include "interface/arguments.h"

/* Of the barycentric coordinates on PETSc's reference cell. */
static const double gradients[4][3] = {{-0.5, -0.5, -0.5}, {0, 0.5, 0}, {0.5, 0, 0}, {0, 0, 0.5}};

PetscErrorCode FrameList(int degree, int *count, FrameFunction *functions[])
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc1(degree * (degree + 1) * (degree + 2), functions));
  *count = 0;
  for (int k = 0; k < degree * degree * degree; k++) {
    const int a = k % degree, b = k / degree % degree, c = k / degree / degree, rest = degree - 1 - a - b - c;

    for (int edge = 0; edge < 16 && rest >= 0; edge++)
      if (edge / 4 < edge % 4) (*functions)[(*count)++] = (FrameFunction){{a, b, c, rest}, edge / 4, edge % 4};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* channels has the value and then the curl. */
static void Evaluate(int degree, FrameFunction f, const double x[], double channels[6])
{
  const double  lambda[] = {-(x[0] + x[1] + x[2] + 1) / 2, (x[1] + 1) / 2, (x[0] + 1) / 2, (x[2] + 1) / 2};
  const double *a = gradients[f.from], *b = gradients[f.to];
  double        scalar = 1, slope[3] = {0, 0, 0}, whitney[3];

  for (int v = 0; v < 4; v++)
    for (int j = 0; j < f.node[v]; j++) {
      const double factor = ((degree - 1) * lambda[v] - j) / (j + 1);

      for (int d = 0; d < 3; d++) slope[d] = slope[d] * factor + scalar * (degree - 1) * gradients[v][d] / (j + 1);
      scalar *= factor;
    }
  for (int d = 0; d < 3; d++) whitney[d] = lambda[f.from] * b[d] - lambda[f.to] * a[d];
  for (int d = 0; d < 3; d++) {
    const int e = (d + 1) % 3, g = (d + 2) % 3;

    channels[d]     = scalar * whitney[d];
    channels[3 + d] = slope[e] * whitney[g] - slope[g] * whitney[e] + 2 * scalar * (a[e] * b[g] - a[g] * b[e]);
  }
}

PetscErrorCode ShapesCreateFrame(int degree, Rule rule, Shapes *shapes)
{
  FrameFunction *functions;
  double        *table, channels[6];
  int            count = 0;

  PetscFunctionBegin;
  PetscCall(FrameList(degree, &count, &functions));
  const size_t size = (size_t)rule->numPoints * count;

  PetscCall(PetscMalloc1(6 * size, &table));
  for (int q = 0; q < rule->numPoints; q++)
    for (int n = 0; n < count; n++) {
      Evaluate(degree, functions[n], rule->points + 3 * q, channels);
      for (int c = 0; c < 6; c++) table[c * size + (size_t)rule->origin[q] * count + n] = channels[c];
    }
  PetscCall(ShapesCreateFromTables(3, MAP_COVARIANT, 0, count, rule->numPoints, table, table + 3 * size, shapes));
  PetscCall(PetscFree(table));
  PetscCall(PetscFree(functions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TabulateFrameTransfer(int degree, PetscFE to, double *matrix[])
{
  FrameFunction *functions;
  Functionals    f;
  double         channels[6];
  int            count = 0;

  PetscFunctionBegin;
  PetscCall(FrameList(degree, &count, &functions));
  PetscCall(FunctionalsCreate(to, &f));
  PetscCall(PetscCalloc1((size_t)f.count * count, matrix));
  for (int k = 0; k < f.count; k++)
    for (int q = f.starts[k]; q < f.starts[k + 1]; q++)
      for (int n = 0; n < count; n++) {
        Evaluate(degree, functions[n], f.rule->points + 3 * q, channels);
        for (int d = 0; d < 3; d++) (*matrix)[(size_t)k * count + n] += f.weights[3 * q + d] * channels[3 + d];
      }
  PetscCall(FunctionalsDestroy(&f));
  PetscCall(PetscFree(functions));
  PetscFunctionReturn(PETSC_SUCCESS);
}
