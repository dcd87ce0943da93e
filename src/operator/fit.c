#include "operator/fit.h"
#include "operator/launch.h"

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

/* The multilinear polynomial that one coordinate has at the corners of [-1, 1]^dim; bit d of a monomial's number is the
   power of reference coordinate d. Returns the kind of geometry that this coordinate needs. */
static int FitPolynomial(Basis corners, const double x[], double monomials[8])
{
  const int    dim = corners->rule->dim, n = corners->numNodes;
  const double negligible = Negligible(n, x);
  int          kind       = GEOMETRY_AFFINE;

  for (int m = 0; m < 1 << dim; m++) {
    monomials[m] = 0;
    for (int k = 0; k < n; k++) monomials[m] += corners->table[m * n + k] * (x[k] - x[0]);
  }
  for (int bit = 1; bit < 1 << dim; bit *= 2)
    for (int m = 0; m < 1 << dim; m++) {
      const double low = monomials[m], high = monomials[m | bit];

      if (!(m & bit)) monomials[m] = (high + low) / 2, monomials[m | bit] = (high - low) / 2;
    }
  for (int m = 0; m < 1 << dim; m++)
    if (m & (m - 1) && !(PetscAbsReal(monomials[m]) <= negligible)) kind = GEOMETRY_MULTILINEAR;
  for (int k = 0; k < n; k++) {
    double sum[8];

    memcpy(sum, monomials, sizeof sum);
    for (int d = dim - 1; d >= 0; d--)
      for (int m = 0; m < 1 << d; m++) sum[m] += sum[m | 1 << d] * corners->nodes[k * dim + d];
    if (!(PetscAbsReal(sum[0] - (x[k] - x[0])) <= negligible)) kind = GEOMETRY_MAPPED;
  }
  monomials[0] += x[0];
  return kind;
}

PetscErrorCode GeometryFit(Domain domain, Basis corners, int embed, const double values[], Geometry *geometry)
{
  const int      dim = domain->rule->dim, full = embed << dim;
  double        *all;
  int            kind   = GEOMETRY_AFFINE;
  PetscErrorCode status = PETSC_SUCCESS;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(domain->numCells * full, &all));
  for (PetscInt64 k = 0; k < domain->numCells * embed && kind != GEOMETRY_MAPPED; k++) {
    double    monomials[8] = {0};
    const int needed       = FitPolynomial(corners, values + k * corners->numNodes, monomials);

    kind = PetscMax(kind, needed);
    for (int m = 0; m < 1 << dim; m++) all[k / embed * full + m * embed + k % embed] = monomials[m];
  }
  if (kind != GEOMETRY_MAPPED) {
    Operand operand = {FIELD_CELL, kind == GEOMETRY_AFFINE ? embed * (1 + dim) : full};

    for (PetscInt64 c = 0; c < domain->numCells && kind == GEOMETRY_AFFINE; c++)
      for (int k = 0; k < operand.components; k++)
        all[c * operand.components + k] = all[c * full + (1 << k / embed) / 2 * embed + k % embed];
    status = DomainPackValues(domain, operand.components, all, &operand.data);
    if (!status) status = GeometryCreate(domain, kind, embed, &operand, geometry);
    PetscCall(Release(&operand.data));
  }
  PetscCall(PetscFree(all));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The coordinates are a field that is discontinuous, so that periodic cells need no care. */
PetscErrorCode GeometryCreateMapped(Domain domain, Basis basis, int embed, const double values[], Geometry *geometry)
{
  Restriction    restriction;
  Operand        operand;
  PetscErrorCode status;
  Buffer         data = NULL;
  int           *indices, count;

  PetscFunctionBegin;
  PetscCall(PetscCIntCast(domain->numCells * embed * basis->numNodes, &count));
  PetscCall(PetscMalloc1(count, &indices));
  for (int k = 0; k < count; k++) indices[k] = k;
  status = RestrictionCreate(domain, embed, basis->numNodes, indices, count, 0, &restriction);
  PetscCall(PetscFree(indices));
  PetscCall(status);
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
