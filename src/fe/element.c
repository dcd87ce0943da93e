#include "fe/element.h"
#include "fe/modes.h"
#include "fe/staggered.h"
#include "interface/arguments.h"

/* A wrong guess is wrong in the first digits; PETSc's tabulation of a high degree can be off in the tenth. */
static const double sameTable = 1e-8;

typedef struct {
  PetscTabulation tabulation;
  PetscInt        replica;
  Rule            rule;
} Samples;

/* The value (channel 0) or a derivative of one component of a function, at a point in the rule's numbering. */
static double Sample(const Samples *s, int point, int function, int component, int channel)
{
  PetscTabulation T  = s->tabulation;
  const size_t    at = (((size_t)s->replica * T->Np + s->rule->origin[point]) * T->Nb + function) * T->Nc + component;

  return channel ? T->T[1][at * T->cdim + channel - 1] : T->T[0][at];
}

/* One channel of a function that has `width` values, as a Basis numbers them. */
static double SampleChannel(const Samples *s, int point, int function, int width, int channel)
{
  const int dim = s->rule->dim;

  return channel < width ? Sample(s, point, function, channel, 0)
                         : Sample(s, point, function, (channel - width) / dim, 1 + (channel - width) % dim);
}

static PetscErrorCode ReadFunctional(PetscDualSpace dual, PetscInt function, Functional *f)
{
  PetscQuadrature  functional;
  const PetscReal *weights;
  PetscInt         numComponents, numPoints, nonzeros = 0;

  PetscFunctionBegin;
  *f = (Functional){-1};
  PetscCall(PetscDualSpaceGetFunctional(dual, function, &functional));
  PetscCall(PetscQuadratureGetData(functional, NULL, &numComponents, &numPoints, &f->point, &weights));
  for (int c = 0; c < numComponents && numPoints == 1; c++) {
    nonzeros += weights[c] != 0;
    if (PetscAbsReal(PetscAbsReal(weights[c]) - 1) < 1e-14) f->component = c, f->negated = weights[c] < 0;
  }
  if (nonzeros != 1) f->component = -1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets the nodes and positions if each component is evaluated at the same points, in the same order. */
static PetscErrorCode FindNodes(PetscFE fe, int components, int numNodes, Element *element, PetscBool *found)
{
  const int      dim = element->basis->rule->dim;
  PetscDualSpace dual;
  double        *nodes;
  int           *counts;

  PetscFunctionBegin;
  PetscCall(PetscFEGetDualSpace(fe, &dual));
  PetscCall(PetscMalloc1((size_t)numNodes * dim, &element->basis->nodes));
  PetscCall(PetscCalloc1(components, &counts));
  nodes  = element->basis->nodes;
  *found = PETSC_TRUE;
  for (int function = 0, known = 0; function < components * numNodes && *found; function++) {
    Functional f;
    int        n;

    PetscCall(ReadFunctional(dual, function, &f));
    if (!(*found = f.component >= 0 && !f.negated && counts[f.component] < numNodes)) break;
    n                                             = counts[f.component]++;
    element->position[f.component * numNodes + n] = function;
    for (int d = 0; d < dim; d++) {
      if (n == known) nodes[n * dim + d] = f.point[d];
      if (PetscAbsReal(nodes[n * dim + d] - f.point[d]) > 1e-13) *found = PETSC_FALSE;
    }
    known = PetscMax(known, n + 1);
  }
  PetscCall(PetscFree(counts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool ComponentsAreCopies(const Samples *s, int components, int numNodes, const int position[])
{
  for (int q = 0; q < s->rule->numPoints; q++)
    for (int k = 0; k < components * numNodes; k++)
      for (int channel = 0; channel <= s->rule->dim; channel++) {
        const double value = Sample(s, q, position[k % numNodes], 0, channel);

        for (int c = 0; c < components; c++) {
          const double error = Sample(s, q, position[k], c, channel) - (c == k / numNodes ? value : 0);

          if (!(PetscAbsReal(error) <= sameTable * (1 + PetscAbsReal(value)))) return PETSC_FALSE;
        }
      }
  return PETSC_TRUE;
}

static PetscBool IsTensorProduct(const Samples *s, const Element *element, int P, const int place[],
                                 const double table[])
{
  const int dim = s->rule->dim, Q = s->rule->lineLength;

  for (int q = 0; q < s->rule->numPoints; q++)
    for (int n = 0; n < element->basis->numNodes; n++)
      for (int channel = 0; channel <= dim; channel++) {
        double product = 1;

        for (int d = 0, node = place[n], stride = s->rule->numLines; d < dim; d++, node /= P, stride /= Q)
          product *= table[((channel == 1 + d) * Q + q / stride % Q) * P + node % P];
        if (!(PetscAbsReal(product - Sample(s, q, element->position[n], 0, channel)) <=
              sameTable * (1 + PetscAbsReal(product))))
          return PETSC_FALSE;
      }
  return PETSC_TRUE;
}

static PetscErrorCode RenumberNodes(Element *element, const int place[])
{
  const int numNodes = element->basis->numNodes, dim = element->basis->rule->dim;
  double   *nodes;
  int      *position;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1((size_t)numNodes * dim, &nodes));
  PetscCall(PetscMalloc1((size_t)numNodes * element->components, &position));
  for (int n = 0; n < numNodes; n++) {
    for (int d = 0; d < dim; d++) nodes[place[n] * dim + d] = element->basis->nodes[n * dim + d];
    for (int c = 0; c < element->components; c++)
      position[c * numNodes + place[n]] = element->position[c * numNodes + n];
  }
  PetscCall(PetscFree(element->basis->nodes));
  PetscCall(PetscFree(element->position));
  element->basis->nodes = nodes;
  element->position     = position;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TryTensorProduct(const Samples *s, Element *element)
{
  Basis     basis = element->basis;
  const int Q     = s->rule->lineLength;
  double   *line;
  int      *place, P;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(basis->numNodes, &line, basis->numNodes, &place));
  PetscCall(FindTensorGrid(s->rule->dim, basis->numNodes, basis->nodes, &P, line, place));
  if (P) {
    PetscCall(PetscMalloc1((size_t)2 * Q * P, &basis->table));
    TabulateLagrange(P, line, Q, s->rule->points1D, basis->table);
  }
  if (P && IsTensorProduct(s, element, P, place, basis->table)) {
    PetscCall(BasisSetLine(basis, P, line));
    PetscCall(RenumberNodes(element, place));
  } else PetscCall(PetscFree(basis->table));
  PetscCall(PetscFree2(line, place));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TabulateDense(const Samples *s, Element *element)
{
  Basis     basis = element->basis;
  const int dim = s->rule->dim, width = basis->width;
  double   *entry;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1((size_t)width * (1 + dim) * s->rule->numPoints * basis->numNodes, &basis->table));
  entry = basis->table;
  for (int channel = 0; channel < width * (1 + dim); channel++)
    for (int q = 0; q < s->rule->numPoints; q++)
      for (int n = 0; n < basis->numNodes; n++) *entry++ = SampleChannel(s, q, element->position[n], width, channel);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Tabulate(PetscFE fe, Rule rule, PetscTabulation *tabulation)
{
  double *points;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1((size_t)rule->numPoints * rule->dim, &points));
  for (int q = 0; q < rule->numPoints; q++)
    for (int d = 0; d < rule->dim; d++) points[rule->origin[q] * rule->dim + d] = rule->points[q * rule->dim + d];
  PetscCall(PetscFECreateTabulation(fe, 1, rule->numPoints, points, 1, tabulation));
  PetscCall(PetscFree(points));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompareStaggered(const Samples *s, Basis basis, PetscBool *same)
{
  const int dim = s->rule->dim, count = dim * (1 + dim) * basis->numNodes;
  double   *own;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(count, &own));
  *same = PETSC_TRUE;
  for (int q = 0; q < s->rule->numPoints && *same; q++) {
    StaggeredEvaluate(basis, s->rule->points + q * dim, (size_t)basis->numNodes, own);
    for (int k = 0; k < count; k++) {
      const double given = SampleChannel(s, q, k % basis->numNodes, dim, k / basis->numNodes);

      if (!(PetscAbsReal(own[k] - given) <= sameTable * (1 + PetscAbsReal(given)))) *same = PETSC_FALSE;
    }
  }
  PetscCall(PetscFree(own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc takes seconds to tabulate a high degree on a whole rule. So if that has not been done, the functions and their
   gradients are compared at one point that is no node. */
static PetscErrorCode TryStaggered(PetscFE fe, const Samples *given, Basis basis)
{
  Samples        samples = *given;
  PetscDualSpace dual;
  Functional    *functionals;
  PetscBool      same = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscFEGetDualSpace(fe, &dual));
  PetscCall(PetscMalloc1(basis->numNodes, &functionals));
  for (int n = 0; n < basis->numNodes; n++) PetscCall(ReadFunctional(dual, n, &functionals[n]));
  PetscCall(StaggeredGuess(basis, functionals));
  PetscCall(PetscFree(functionals));
  if (!basis->functions) PetscFunctionReturn(PETSC_SUCCESS);
  if (!given->tabulation) {
    PetscCall(RuleCreateInside(basis->rule->dim, &samples.rule));
    PetscCall(Tabulate(fe, samples.rule, &samples.tabulation));
  }
  PetscCall(CompareStaggered(&samples, basis, &same));
  if (!given->tabulation) {
    PetscCall(PetscTabulationDestroy(&samples.tabulation));
    PetscCall(Release(&samples.rule));
  }
  PetscCall(same ? StaggeredTabulate(basis, !basis->rule->tensor || basis->rule->anywhere) : StaggeredForget(basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetFormDegree(PetscFE fe, PetscInt *degree)
{
  PetscDualSpace dual;

  PetscFunctionBegin;
  PetscCall(PetscFEGetDualSpace(fe, &dual));
  PetscCall(PetscDualSpaceGetFormDegree(dual, degree));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElementIsSupported(PetscFE fe, PetscInt embed, PetscBool *supported)
{
  PetscInt form, dim, components;

  PetscFunctionBegin;
  PetscCall(GetFormDegree(fe, &form));
  PetscCall(PetscFEGetSpatialDimension(fe, &dim));
  PetscCall(PetscFEGetNumComponents(fe, &components));
  *supported = dim >= 1 && (!form || (dim > 1 && components == dim && embed == dim && (form == 1 || form == 1 - dim)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes the element copies of a scalar basis if it is that, and gives the basis its table. */
static PetscErrorCode TabulateCopies(PetscFE fe, const Samples *s, Element *element)
{
  Basis     basis      = element->basis;
  const int components = basis->width, numNodes = basis->numNodes / components;
  PetscBool nodal = PETSC_FALSE;

  PetscFunctionBegin;
  if (basis->map == MAP_IDENTITY && basis->numNodes % components == 0)
    PetscCall(FindNodes(fe, components, numNodes, element, &nodal));
  if (nodal && ComponentsAreCopies(s, components, numNodes, element->position)) {
    element->components = components;
    basis->width = 1, basis->numNodes = numNodes, basis->derivatives = s->rule->dim;
    if (s->rule->tensor) PetscCall(TryTensorProduct(s, element));
  } else {
    PetscCall(PetscFree(basis->nodes));
    for (int n = 0; n < basis->numNodes; n++) element->position[n] = n;
  }
  if (!basis->nodes1D) PetscCall(TabulateDense(s, element));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElementCreate(PetscFE fe, Rule rule, PetscTabulation tabulation, PetscInt replica, Element *element)
{
  Samples  samples = {tabulation, replica, rule};
  PetscInt form, size, components;
  Basis    basis;

  PetscFunctionBegin;
  PetscCall(PetscFEGetDimension(fe, &size));
  PetscCall(PetscFEGetNumComponents(fe, &components));
  PetscCall(GetFormDegree(fe, &form));
  PetscCall(BasisCreate(rule, (int)size, &basis));
  *element = (Element){basis, 1};
  PetscCall(PetscMalloc1(size, &element->position));
  for (int n = 0; n < size; n++) element->position[n] = n;
  basis->map         = !form ? MAP_IDENTITY : form == 1 ? MAP_COVARIANT : MAP_CONTRAVARIANT;
  basis->width       = (int)components;
  basis->derivatives = basis->width * rule->dim;
  if (form) PetscCall(TryStaggered(fe, &samples, basis));
  if (basis->table) PetscFunctionReturn(PETSC_SUCCESS);
  if (!tabulation) PetscCall(Tabulate(fe, rule, &samples.tabulation));
  PetscCall(TabulateCopies(fe, &samples, element));
  if (rule->anywhere) PetscCall(BasisFindModes(basis, fe, element->position));
  if (!tabulation) PetscCall(PetscTabulationDestroy(&samples.tabulation));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElementDestroy(Element *element)
{
  PetscFunctionBegin;
  PetscCall(Release(&element->basis));
  PetscCall(PetscFree(element->position));
  PetscFunctionReturn(PETSC_SUCCESS);
}
