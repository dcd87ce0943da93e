#include "operator/fit.h"
#include "operator/launch.h"
#include "sys/threads.h"

double Negligible(int numNodes, const double x[])
{
  double extent = 0;

  for (int k = 0; k < numNodes; k++) extent = PetscMax(extent, PetscAbsReal(x[k] - x[0]));
  return 1e-13 * extent + 8 * PETSC_MACHINE_EPSILON * PetscAbsReal(x[0]);
}

PetscErrorCode RuleCreateAtCorners(int dim, PetscBool pyramid, Rule *rule)
{
  double points[9 * 3];

  PetscFunctionBegin;
  for (int k = 0; k < dim << dim; k++) points[k] = !pyramid && k / dim >> k % dim & 1 ? 1 : -1;
  for (int d = 0; d < dim; d++) points[(dim << dim) + d] = InsideCoordinate(d);
  PetscCall(RuleCreate(dim, (1 << dim) + 1, points, NULL, PETSC_FALSE, rule));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The multilinear polynomial that a coordinate has at the corners of [-1, 1]^dim; bit d of a monomial's number is the
   power of reference coordinate d. */
typedef struct {
  Basis     corners;
  int       embed, kind;        /* the kind that is tried */
  int       needed[MAX_SLICES]; /* a higher one, that a cell of the slice needs */
  double   *weights;            /* [node][8]: the polynomial of each node's basis function */
  PetscBool exact;              /* those are the basis functions themselves */
  CellsFn  *read;
  void     *context;
  double   *values, *polynomials; /* of the present cells; the latter as [cell][monomial][component] */
} Fit;

static double PolynomialAtNode(Basis corners, const double monomials[8], int node)
{
  const int dim = corners->rule->dim;
  double    sum[8];

  memcpy(sum, monomials, sizeof sum);
  for (int d = dim - 1; d >= 0; d--)
    for (int m = 0; m < 1 << d; m++) sum[m] += sum[m | 1 << d] * corners->nodes[node * dim + d];
  return sum[0];
}

static void FitBasis(Fit *fit)
{
  const int dim = fit->corners->rule->dim, n = fit->corners->numNodes;

  fit->exact = PETSC_TRUE;
  for (int k = 0; k < n; k++) {
    double *monomials = fit->weights + 8 * k;

    for (int m = 0; m < 8; m++) monomials[m] = m < 1 << dim ? fit->corners->table[m * n + k] : 0;
    for (int bit = 1; bit < 1 << dim; bit *= 2)
      for (int m = 0; m < 1 << dim; m++) {
        const double low = monomials[m], high = monomials[m | bit];

        if (!(m & bit)) monomials[m] = (high + low) / 2, monomials[m | bit] = (high - low) / 2;
      }
    for (int node = 0; node < n && fit->exact; node++)
      fit->exact = PetscAbsReal(PolynomialAtNode(fit->corners, monomials, node) - (node == k)) < 1e-14;
  }
}

/* Returns the kind of geometry that this coordinate of a cell needs. */
static int FitCoordinate(const Fit *fit, const double x[], double monomials[restrict 8])
{
  const int    n          = fit->corners->numNodes;
  const double negligible = Negligible(n, x);
  double       sums[8]    = {0};

  for (int k = 1; k < n; k++) {
#pragma GCC unroll 8
    for (int m = 0; m < 8; m++) sums[m] += fit->weights[8 * k + m] * (x[k] - x[0]);
  }
  memcpy(monomials, sums, sizeof sums);
  if (!(fabs(sums[0]) <= PETSC_MAX_REAL)) return GEOMETRY_MAPPED;
  for (int k = 0; k < n && !fit->exact; k++)
    if (!(fabs(PolynomialAtNode(fit->corners, monomials, k) - (x[k] - x[0])) <= negligible)) return GEOMETRY_MAPPED;
  monomials[0] += x[0];
  return fabs(sums[3]) <= negligible && fabs(sums[5]) <= negligible && fabs(sums[6]) <= negligible &&
                 fabs(sums[7]) <= negligible
             ? GEOMETRY_AFFINE
             : GEOMETRY_MULTILINEAR;
}

/* An affine cell has only the monomials 1, x, y and z. */
static int NumMonomials(const Fit *fit)
{
  return fit->kind == GEOMETRY_AFFINE ? 1 + fit->corners->rule->dim : 1 << fit->corners->rule->dim;
}

/* Stops at a cell that needs another kind. */
static PetscBool FitSlice(void *context, Slice slice)
{
  Fit      *fit = context;
  const int n = fit->corners->numNodes, embed = fit->embed, size = NumMonomials(fit);

  FOR_IN_SLICE (cell, slice)
    for (int e = 0; e < embed; e++) {
      double    monomials[8], *out = fit->polynomials + cell * size * embed + e;
      const int needed = FitCoordinate(fit, fit->values + (cell * embed + e) * n, monomials);

      if (needed > fit->kind) {
        fit->needed[slice.number] = needed;
        return PETSC_FALSE;
      }
      for (int k = 0; k < size; k++) out[k * embed] = monomials[fit->kind == GEOMETRY_AFFINE ? (1 << k) / 2 : k];
    }
  return PETSC_TRUE;
}

static PetscErrorCode FitCells(void *context, PetscInt first, PetscInt count, void *polynomials, PetscBool *stop)
{
  Fit         *fit  = context;
  const size_t size = (size_t)fit->embed * fit->corners->numNodes;

  PetscFunctionBegin;
  if (!fit->values) PetscCall(PetscMalloc1(count * size, &fit->values));
  PetscCall(fit->read(fit->context, first, count, fit->values, stop));
  fit->polynomials = polynomials;
  *stop            = *stop || !ForSlices(count, 4 * (PetscCount)size, FitSlice, fit);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GeometryFit(Domain domain, Basis corners, int embed, CellsFn *read, void *context, Geometry *geometry)
{
  Fit            fit     = {corners, embed, GEOMETRY_AFFINE, .read = read, context};
  Operand        operand = {FIELD_CELL};
  PetscErrorCode status  = PETSC_SUCCESS;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(8 * corners->numNodes, &fit.weights));
  FitBasis(&fit);
  while (!status && !operand.data && fit.kind != GEOMETRY_MAPPED) {
    operand.components = NumMonomials(&fit) * embed;
    status             = DomainFill(domain, operand.components, sizeof(double), FitCells, &fit, NULL, &operand.data);
    PetscCall(PetscFree(fit.values));
    for (int k = 0; k < MAX_SLICES; k++) fit.kind = PetscMax(fit.kind, fit.needed[k]);
  }
  if (operand.data) status = GeometryCreate(domain, fit.kind, embed, &operand, geometry);
  PetscCall(Release(&operand.data));
  PetscCall(PetscFree(fit.weights));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GeometryOutline(Basis corners, int embed, PetscInt numCells, CellsFn *read, void *context,
                               CellOutline cells[])
{
  const PetscInt most   = 1024; /* cells at a time */
  const int      n      = corners->numNodes;
  Fit            fit    = {corners, embed};
  PetscErrorCode status = PETSC_SUCCESS;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(8 * n, &fit.weights, (size_t)most * embed * n, &fit.values));
  FitBasis(&fit);
  for (PetscInt cell = 0; cell < numCells; cell++) {
    if (cell % most == 0 && (status = read(context, cell, PetscMin(most, numCells - cell), fit.values, NULL))) break;
    cells[cell] = (CellOutline){{0}};
    for (int e = 0; e < embed; e++) {
      const double *x = fit.values + (cell % most * embed + e) * n;
      double        monomials[8];
      const int     kind = FitCoordinate(&fit, x, monomials);

      cells[cell].kind = PetscMax(cells[cell].kind, kind);
      for (int k = 0; k < n; k++) cells[cell].center[e] += x[k] / n;
    }
  }
  PetscCall(PetscFree2(fit.weights, fit.values));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListInOrder(void *size, PetscInt first, PetscInt count, int indices[])
{
  const int start = (int)first * *(int *)size, end = (int)(first + count) * *(int *)size;

  for (int k = start; k < end; k++) indices[k - start] = k;
  return PETSC_SUCCESS;
}

/* The coordinates are a field that is discontinuous, so that periodic cells need no care. */
PetscErrorCode GeometryCreateMapped(Domain domain, Basis basis, int embed, const double values[], Geometry *geometry)
{
  Restriction    restriction;
  Operand        operand;
  PetscErrorCode status;
  Buffer         data = NULL;
  int            size = embed * basis->numNodes, count;

  PetscFunctionBegin;
  PetscCall(PetscCIntCast(domain->numCells * size, &count));
  PetscCall(RestrictionCreateFrom(domain, embed, basis->numNodes, &(IndexSource){ListInOrder, &size, PETSC_TRUE}, count,
                                  0, &restriction));
  status  = BufferCreate(domain->backend, sizeof *values * count, values, &data);
  operand = BasisOperand(basis, restriction, PETSC_TRUE, PETSC_TRUE, data);
  if (!status) status = GeometryCreate(domain, GEOMETRY_MAPPED, embed, &operand, geometry);
  PetscCall(Release(&data));
  PetscCall(Release(&restriction));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char storeJacobian[] =
    POINTWISE_HEAD "  FOR (d, DIM) FOR (e, EMBED) out[d * EMBED + e] = g->J[d][e];\n}\n";
static const char storeMetric[] = POINTWISE_HEAD "  PointGeometry own = *g;\n  FindMetric(&own);\n"
                                                 "  FOR (m, NUM_SYMMETRIC) out[m] = g->weight * own.metric[m];\n"
                                                 "  out[NUM_SYMMETRIC] = g->volume;\n}\n";

static PetscErrorCode GeometryStore(Geometry mapped, PetscBool isotropic, Geometry *stored)
{
  Domain         domain = mapped->domain;
  const int      dim = domain->rule->dim, count = isotropic ? dim * (dim + 1) / 2 + 1 : dim * mapped->embed;
  Integrand      is = {domain, mapped, .numOutputs = 1, .outputs = {{FIELD_POINT, count}}};
  Integral       integral;
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(BufferCreate(domain->backend,
                         sizeof(double) * domain->numBatches * domain->lanes * domain->rule->numPoints * count, NULL,
                         &is.outputs[0].data));
  PetscCall(PointwiseCreate(isotropic ? storeMetric : storeJacobian, "geometry", 0, &is.pointwise));
  PetscCall(IntegralCreate(&is, &integral));
  status = IntegralRun(integral, (Task){KERNEL_APPLY}, &(Launch){.numBatches = domain->numBatches});
  if (!status)
    status =
        GeometryCreate(domain, isotropic ? GEOMETRY_METRIC : GEOMETRY_JACOBIAN, mapped->embed, &is.outputs[0], stored);
  PetscCall(Release(&integral));
  PetscCall(Release(&is.pointwise));
  PetscCall(Release(&is.outputs[0].data));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GeometryGetFastest(Geometry geometry, PetscBool isotropic, Geometry *fastest)
{
  PetscFunctionBegin;
  *fastest = geometry;
  if (geometry->kind != GEOMETRY_MAPPED) PetscFunctionReturn(PETSC_SUCCESS);
  if (!geometry->stored[isotropic]) PetscCall(GeometryStore(geometry, isotropic, &geometry->stored[isotropic]));
  *fastest = geometry->stored[isotropic];
  PetscFunctionReturn(PETSC_SUCCESS);
}
