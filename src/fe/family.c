#include "fe/family.h"
#include <petscdmplex.h>

static const double sameNode = 1e-10;

static PetscErrorCode FamilyOfDual(PetscDualSpace dual, Family *family)
{
  PetscInt       form, components, degree, dim;
  PetscBool      usable;
  DMPolytopeType shape;
  DM             cell;

  PetscFunctionBegin;
  *family = (Family){FAMILY_OTHER};
  PetscCall(PetscObjectTypeCompare((PetscObject)dual, PETSCDUALSPACELAGRANGE, &usable));
  if (usable) PetscCall(PetscDualSpaceLagrangeGetContinuity(dual, &usable));
  if (!usable) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscDualSpaceGetDM(dual, &cell));
  PetscCall(DMPlexGetCellType(cell, 0, &shape));
  PetscCall(DMGetDimension(cell, &dim));
  PetscCall(PetscDualSpaceGetFormDegree(dual, &form));
  PetscCall(PetscDualSpaceGetNumComponents(dual, &components));
  PetscCall(PetscDualSpaceGetOrder(dual, &degree));
  PetscCall(PetscDualSpaceLagrangeGetTrimmed(dual, &family->trimmed));
  family->dim     = (int)dim;
  family->degree  = (int)degree;
  family->simplex = shape == DMPolytopeTypeSimpleShape(dim, PETSC_TRUE);
  if (dim < 2 || components != (form ? dim : 1) || shape != DMPolytopeTypeSimpleShape(dim, family->simplex))
    PetscFunctionReturn(PETSC_SUCCESS);
  family->kind = !form ? FAMILY_H1 : form == 1 ? FAMILY_CURL : form == 1 - dim ? FAMILY_DIV : FAMILY_OTHER;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FamilyOfElement(PetscFE fe, Family *family)
{
  PetscDualSpace dual;

  PetscFunctionBegin;
  *family = (Family){FAMILY_OTHER};
  if (((PetscObject)fe)->classid != PETSCFE_CLASSID) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFEGetDualSpace(fe, &dual));
  PetscCall(FamilyOfDual(dual, family));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The place of x in an ascending line, into which it is put if it is new; -1 if there is no room. */
static int PlaceOnLine(double x, int room, int *count, double line[])
{
  int k = 0;

  while (k < *count && line[k] < x - sameNode) k++;
  if (k < *count && line[k] < x + sameNode) return k;
  if (*count == room) return -1;
  memmove(line + k + 1, line + k, sizeof *line * ((*count)++ - k));
  line[k] = x;
  return k;
}

static PetscErrorCode PlaceUnknown(PetscDualSpace dual, int k, int counts[2], NodeGrid *grid, PetscBool *fits)
{
  const PetscReal *point, *weights;
  PetscQuadrature  functional;
  PetscInt         width, numPoints;
  double           sum = 0;

  PetscFunctionBegin;
  PetscCall(PetscDualSpaceGetFunctional(dual, k, &functional));
  PetscCall(PetscQuadratureGetData(functional, NULL, &width, &numPoints, &point, &weights));
  grid->unknowns[k].sign = 0;
  for (int c = 0; c < width && numPoints == 1; c++) {
    sum += fabs(weights[c]);
    if (fabs(fabs(weights[c]) - 1) < sameNode)
      grid->unknowns[k].component = c, grid->unknowns[k].sign = weights[c] < 0 ? -1 : 1;
  }
  *fits = grid->unknowns[k].sign && sum < 1 + 4 * sameNode;
  for (int d = 0; d < grid->family.dim && *fits; d++) {
    const int line = LineOfComponent(grid->family.kind, grid->unknowns[k].component, d);

    grid->unknowns[k].index[d] = PlaceOnLine(point[d], grid->length - line, &counts[line], grid->lines[line]);
    *fits                      = grid->unknowns[k].index[d] >= 0;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NodeGridCreate(PetscDualSpace dual, NodeGrid *grid)
{
  const Family *f         = &grid->family;
  int           counts[2] = {0, 0}, expected;
  PetscInt      size;

  PetscFunctionBegin;
  *grid = (NodeGrid){0};
  PetscCall(FamilyOfDual(dual, &grid->family));
  PetscCall(PetscDualSpaceGetDimension(dual, &size));
  PetscCall(PetscCalloc1(size, &grid->unknowns));
  grid->length = f->degree + 1;
  expected     = f->kind == FAMILY_H1 ? 1 : f->dim;
  for (int d = 0; d < f->dim; d++) expected *= grid->length - LineOfComponent(f->kind, 0, d);
  PetscBool fits = f->kind != FAMILY_OTHER && !f->simplex && grid->length <= MAX_LINE_NODES && size == expected;

  for (int k = 0; k < 2 * size && fits; k++) /* the first pass completes the lines */
    PetscCall(PlaceUnknown(dual, (int)(k % size), counts, grid, &fits));
  if (!fits) grid->length = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NodeGridDestroy(NodeGrid *grid)
{
  return PetscFree(grid->unknowns);
}

static PetscErrorCode GetBestLines(int length, double lines[2][MAX_LINE_NODES])
{
  double weights[MAX_LINE_NODES];

  PetscFunctionBegin;
  PetscCall(PetscDTGaussLobattoJacobiQuadrature(length, -1, 1, 0, 0, lines[CLOSED], weights));
  PetscCall(PetscDTGaussJacobiQuadrature(length - 1, -1, 1, 0, 0, lines[OPEN], weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElementHasBestNodes(PetscFE fe, PetscBool *best)
{
  double         lines[2][MAX_LINE_NODES];
  PetscDualSpace dual;
  NodeGrid       grid;

  PetscFunctionBegin;
  PetscCall(PetscFEGetDualSpace(fe, &dual));
  PetscCall(NodeGridCreate(dual, &grid));
  if (grid.length) PetscCall(GetBestLines(grid.length, lines));
  *best = grid.length || grid.family.simplex;
  for (int line = CLOSED; line <= OPEN; line++)
    for (int k = 0; k < grid.length - line; k++) *best = *best && fabs(lines[line][k] - grid.lines[line][k]) < sameNode;
  PetscCall(NodeGridDestroy(&grid));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc takes both lines from one family of nodes: its closed ones are about equally spaced, or its open ones are not
   Gauss's. Moving them along their lines keeps the layout and the symmetries. */
static PetscErrorCode MoveToBestNodes(PetscDualSpace dual)
{
  double   lines[2][MAX_LINE_NODES];
  NodeGrid grid;
  PetscInt size;

  PetscFunctionBegin;
  PetscCall(NodeGridCreate(dual, &grid));
  PetscCall(PetscDualSpaceGetDimension(dual, &size));
  if (grid.length) PetscCall(GetBestLines(grid.length, lines));
  for (PetscInt k = 0; k < size && grid.length; k++) {
    PetscQuadrature functional;
    PetscReal      *point;

    PetscCall(PetscDualSpaceGetFunctional(dual, k, &functional));
    PetscCall(PetscQuadratureGetData(functional, NULL, NULL, NULL, (const PetscReal **)&point, NULL));
    for (int d = 0; d < grid.family.dim; d++)
      point[d] = lines[LineOfComponent(grid.family.kind, grid.unknowns[k].component, d)][grid.unknowns[k].index[d]];
  }
  PetscCall(NodeGridDestroy(&grid));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSpace(PetscSpaceType type, int variables, int components, PetscSpace *space)
{
  PetscFunctionBegin;
  PetscCall(PetscSpaceCreate(PETSC_COMM_SELF, space));
  PetscCall(PetscSpaceSetType(*space, type));
  PetscCall(PetscSpaceSetNumVariables(*space, variables));
  PetscCall(PetscSpaceSetNumComponents(*space, components));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateBoxSpace(Family f, PetscSpace *space)
{
  PetscSpace lines[2], components[3];

  PetscFunctionBegin;
  for (int line = CLOSED; line <= OPEN; line++) {
    PetscCall(CreateSpace(PETSCSPACEPOLYNOMIAL, 1, 1, &lines[line]));
    PetscCall(PetscSpaceSetDegree(lines[line], f.degree - line, PETSC_DETERMINE));
    PetscCall(PetscSpaceSetUp(lines[line]));
  }
  for (int c = 0; c < f.dim; c++) {
    PetscCall(CreateSpace(PETSCSPACETENSOR, f.dim, 1, &components[c]));
    PetscCall(PetscSpaceTensorSetNumSubspaces(components[c], f.dim));
    for (int d = 0; d < f.dim; d++)
      PetscCall(PetscSpaceTensorSetSubspace(components[c], d, lines[LineOfComponent(f.kind, c, d)]));
    PetscCall(PetscSpaceSetUp(components[c]));
  }
  PetscCall(PetscSpaceCreateSum(f.dim, components, PETSC_TRUE, space));
  for (int c = 0; c < f.dim; c++) PetscCall(PetscSpaceDestroy(&components[c]));
  for (int line = CLOSED; line <= OPEN; line++) PetscCall(PetscSpaceDestroy(&lines[line]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FamilyCreateElement(Family f, PetscFE *fe)
{
  const DMPolytopeType shape = DMPolytopeTypeSimpleShape(f.dim, f.simplex);
  const PetscInt       form  = f.kind == FAMILY_CURL ? 1 : 1 - f.dim;
  PetscQuadrature      inside, faces;
  PetscDualSpace       dual;
  PetscSpace           space;
  DM                   cell;

  PetscFunctionBegin;
  if (f.kind == FAMILY_H1)
    PetscFunctionReturn(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, f.dim, 1, shape, f.degree, PETSC_DETERMINE, fe));
  if (f.simplex) {
    PetscCall(CreateSpace(PETSCSPACEPTRIMMED, f.dim, f.dim, &space));
    PetscCall(PetscSpacePTrimmedSetFormDegree(space, form));
    PetscCall(PetscSpaceSetDegree(space, f.degree - 1, PETSC_DETERMINE));
    PetscCall(PetscSpaceSetUp(space));
  } else PetscCall(CreateBoxSpace(f, &space));
  PetscCall(DMPlexCreateReferenceCell(PETSC_COMM_SELF, shape, &cell));
  PetscCall(PetscDualSpaceCreate(PETSC_COMM_SELF, &dual));
  PetscCall(PetscDualSpaceSetType(dual, PETSCDUALSPACELAGRANGE));
  PetscCall(PetscDualSpaceSetDM(dual, cell));
  PetscCall(DMDestroy(&cell));
  PetscCall(PetscDualSpaceSetNumComponents(dual, f.dim));
  PetscCall(PetscDualSpaceSetFormDegree(dual, form));
  PetscCall(PetscDualSpaceSetOrder(dual, f.degree));
  PetscCall(PetscDualSpaceLagrangeSetTensor(dual, !f.simplex));
  PetscCall(PetscDualSpaceLagrangeSetTrimmed(dual, PETSC_TRUE));
  PetscCall(PetscDualSpaceSetUp(dual));
  PetscCall(MoveToBestNodes(dual));
  PetscCall(PetscDTCreateDefaultQuadrature(shape, f.degree, &inside, &faces));
  PetscCall(PetscFECreateFromSpaces(space, dual, inside, faces, fe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FunctionalsCreate(PetscFE fe, Functionals *f)
{
  PetscDualSpace dual;
  PetscInt       size, width, dim;
  double        *points = NULL;

  PetscFunctionBegin;
  PetscCall(PetscFEGetDualSpace(fe, &dual));
  PetscCall(PetscFEGetDimension(fe, &size));
  PetscCall(PetscFEGetNumComponents(fe, &width));
  PetscCall(PetscFEGetSpatialDimension(fe, &dim));
  *f = (Functionals){(int)size, (int)width};
  PetscCall(PetscCalloc1(size + 1, &f->starts));
  for (int k = 0; k < 2 * f->count; k++) { /* the first pass counts */
    const int        own = k % f->count;
    const PetscReal *x, *weights;
    PetscQuadrature  functional;
    PetscInt         count;

    PetscCall(PetscDualSpaceGetFunctional(dual, own, &functional));
    PetscCall(PetscQuadratureGetData(functional, NULL, NULL, &count, &x, &weights));
    f->starts[own + 1] = f->starts[own] + (int)count;
    if (k < f->count) continue;
    if (!own) PetscCall(PetscMalloc1(f->starts[size] * dim, &points));
    if (!own) PetscCall(PetscMalloc1(f->starts[size] * width, &f->weights));
    PetscCall(PetscArraycpy(points + f->starts[own] * dim, x, count * dim));
    PetscCall(PetscArraycpy(f->weights + f->starts[own] * width, weights, count * width));
  }
  PetscCall(RuleCreate((int)dim, f->starts[size], points, NULL, PETSC_FALSE, &f->rule));
  PetscCall(PetscFree(points));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FunctionalsDestroy(Functionals *f)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(f->starts));
  PetscCall(PetscFree(f->weights));
  PetscCall(Release(&f->rule));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Component c of the gradient, the turned gradient or the curl, from the derivatives [component][direction]. */
static double Differentiate(Family to, int c, const double g[])
{
  if (to.kind == FAMILY_CURL) return g[c];
  if (to.dim == 2) return c ? -g[0] : g[1];
  return g[(c + 2) % 3 * 3 + (c + 1) % 3] - g[(c + 1) % 3 * 3 + (c + 2) % 3];
}

PetscErrorCode TabulateTransfer(PetscFE from, PetscFE to, double *matrix[])
{
  PetscTabulation T;
  Functionals     f;
  Family          source, target;

  PetscFunctionBegin;
  PetscCall(FamilyOfElement(from, &source));
  PetscCall(FamilyOfElement(to, &target));
  PetscCall(FunctionalsCreate(to, &f));
  PetscCall(PetscFECreateTabulation(from, 1, f.rule->numPoints, f.rule->points, source.kind != target.kind, &T));
  PetscCall(PetscCalloc1((size_t)f.count * T->Nb, matrix));
  for (int k = 0; k < f.count; k++)
    for (size_t n = 0; n < (size_t)T->Nb; n++) {
      double sum = 0;

      for (size_t q = (size_t)f.starts[k]; q < (size_t)f.starts[k + 1]; q++)
        for (int c = 0; c < f.width; c++)
          sum += f.weights[q * f.width + c] *
                 (source.kind == target.kind ? T->T[0][(q * T->Nb + n) * T->Nc + c]
                                             : Differentiate(target, c, T->T[1] + (q * T->Nb + n) * T->Nc * T->cdim));
      (*matrix)[(size_t)k * T->Nb + n] = fabs(sum) < 1e-11 ? 0 : sum;
    }
  PetscCall(PetscTabulationDestroy(&T));
  PetscCall(FunctionalsDestroy(&f));
  PetscFunctionReturn(PETSC_SUCCESS);
}
