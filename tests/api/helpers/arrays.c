/* Domains, bases and restrictions that are made from arrays. */
#include "oracle.h"

enum { MAX_LINE = 16, MAX_RANKS = 16 };

PetscErrorCode OracleDomainCreate(PetscQuadrature quadrature, OracleDomain *domain)
{
  PetscInt   counts[MAX_RANKS], n = MAX_RANKS, cells;
  PetscInt64 points;

  PetscFunctionBeginUser;
  PetscCall(DestroyAfterCase(quadrature));
  PetscCall(PetscOptionsGetIntArray(NULL, NULL, "-cell_counts", counts, &n, NULL));
  *domain = (OracleDomain){.cells = n ? counts[PetscGlobalRank % n] : 11 + PetscGlobalRank, .sides = 1};
  PetscCall(PetscQuadratureGetData(quadrature, &domain->dim, NULL, &domain->points, &domain->xi, &domain->weights));
  PetscCall(CeedGenDomainCreate(PETSC_COMM_WORLD, domain->cells, quadrature, &domain->object));
  PetscCall(DestroyAfterCase(domain->object));
  PetscCall(CeedGenDomainGetSizes(domain->object, &cells, &points));
  EXPECT(cells == domain->cells && points == cells * domain->points,
         "The domain has %" PetscInt_FMT " cells and %" PetscInt64_FMT " points", cells, points);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OracleDomainCreateGauss(PetscInt dim, PetscInt points1D, OracleDomain *domain)
{
  PetscQuadrature quadrature;

  PetscFunctionBeginUser;
  PetscCall(CeedGenQuadratureCreateTensor(dim, points1D, NULL, NULL, &quadrature));
  PetscCall(OracleDomainCreate(quadrature, domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The tables and the points are the same on all ranks. */
static void FillAlike(PetscInt count, PetscReal values[], uint64_t seed)
{
  TestRandom random = {seed * 7919 + (uint64_t)count};

  for (PetscInt i = 0; i < count; i++) values[i] = TestRandomReal(&random);
}

PetscErrorCode OracleDomainCreateScattered(PetscInt dim, PetscInt points, OracleDomain *domain)
{
  PetscQuadrature quadrature;
  PetscReal      *xi, *weights;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(points * dim, &xi));
  PetscCall(PetscMalloc1(points, &weights));
  FillAlike(points * dim, xi, 1);
  FillAlike(points, weights, 2);
  PetscCall(PetscQuadratureCreate(PETSC_COMM_SELF, &quadrature));
  PetscCall(PetscQuadratureSetData(quadrature, dim, 1, points, xi, weights));
  PetscCall(OracleDomainCreate(quadrature, domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The 1D functions at each coordinate of one point, as [direction][node]. */
typedef struct {
  PetscReal values[3][MAX_LINE], derivatives[3][MAX_LINE];
} Lines;

static PetscErrorCode AllocateTensor(const OracleDomain *domain, PetscInt nodes1D, OracleBasis *basis)
{
  PetscFunctionBeginUser;
  EXPECT(nodes1D <= MAX_LINE, "Too many nodes");
  *basis = (OracleBasis){.space = CEEDGEN_SPACE_H1, .nodes = PetscPowInt(nodes1D, domain->dim)};
  PetscCall(AllocateForCase(domain->points * basis->nodes, &basis->values));
  PetscCall(AllocateForCase(domain->dim * domain->points * basis->nodes, &basis->derivatives));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void MultiplyLines(const OracleDomain *domain, PetscInt point, PetscInt nodes1D, const Lines *lines,
                          OracleBasis *basis)
{
  for (PetscInt node = 0; node < basis->nodes; node++)
    for (PetscInt along = -1; along < domain->dim; along++) {
      PetscReal product = 1;

      for (PetscInt d = 0, rest = node; d < domain->dim; d++, rest /= nodes1D)
        product *= (d == along ? lines->derivatives : lines->values)[d][rest % nodes1D];
      if (along < 0) basis->values[point * basis->nodes + node] = product;
      else basis->derivatives[(along * domain->points + point) * basis->nodes + node] = product;
    }
}

/* prod_{m != n} (x - x_m) / (x_n - x_m), with the product rule beside it. */
static void Lagrange(PetscInt count, const PetscReal nodes[], PetscReal x, PetscReal values[], PetscReal derivatives[])
{
  for (PetscInt n = 0; n < count; n++) {
    values[n] = 1, derivatives[n] = 0;
    for (PetscInt m = 0; m < count; m++) {
      if (m == n) continue;
      derivatives[n] = (derivatives[n] * (x - nodes[m]) + values[n]) / (nodes[n] - nodes[m]);
      values[n] *= (x - nodes[m]) / (nodes[n] - nodes[m]);
    }
  }
}

PetscErrorCode OracleBasisCreateLagrange(const OracleDomain *domain, PetscInt nodes1D, const PetscReal nodes[],
                                         OracleBasis *basis)
{
  PetscReal lobatto[MAX_LINE] = {0}, weights[MAX_LINE];
  Lines     lines             = {0};

  PetscFunctionBeginUser;
  PetscCall(AllocateTensor(domain, nodes1D, basis));
  if (nodes1D > 1) PetscCall(PetscDTGaussLobattoJacobiQuadrature(nodes1D, -1, 1, 0, 0, lobatto, weights));
  for (PetscInt p = 0; p < domain->points; p++) {
    for (PetscInt d = 0; d < domain->dim; d++)
      Lagrange(nodes1D, nodes ? nodes : lobatto, domain->xi[p * domain->dim + d], lines.values[d],
               lines.derivatives[d]);
    MultiplyLines(domain, p, nodes1D, &lines, basis);
  }
  PetscCall(CeedGenBasisCreateTensor(domain->dim, nodes1D, nodes, &basis->object));
  PetscCall(DestroyAfterCase(basis->object));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OracleBasisCreateTensorTables(const OracleDomain *domain, PetscInt nodes1D, OracleBasis *basis)
{
  const PetscInt points1D                    = (PetscInt)lround(pow(domain->points, 1.0 / domain->dim));
  PetscReal      values[MAX_LINE * MAX_LINE] = {0}, derivatives[MAX_LINE * MAX_LINE] = {0};
  Lines          lines = {0};

  PetscFunctionBeginUser;
  PetscCall(AllocateTensor(domain, nodes1D, basis));
  FillAlike(points1D * nodes1D, values, 3);
  FillAlike(points1D * nodes1D, derivatives, 4);
  for (PetscInt p = 0; p < domain->points; p++) {
    for (PetscInt d = 0; d < domain->dim; d++) {
      PetscInt below = 0;

      for (PetscInt q = 0; q < domain->points; q++)
        below += domain->xi[q * domain->dim + d] < domain->xi[p * domain->dim + d] - 1e-9;
      below = below * points1D / domain->points;
      PetscCall(PetscArraycpy(lines.values[d], values + below * nodes1D, nodes1D));
      PetscCall(PetscArraycpy(lines.derivatives[d], derivatives + below * nodes1D, nodes1D));
    }
    MultiplyLines(domain, p, nodes1D, &lines, basis);
  }
  PetscCall(CeedGenBasisCreateTensorFromTables(domain->dim, nodes1D, points1D, values, derivatives, &basis->object));
  PetscCall(DestroyAfterCase(basis->object));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OracleBasisCreateTables(const OracleDomain *domain, CeedGenBasisSpace space, PetscInt nodes,
                                       OracleBasis *basis)
{
  const PetscInt values      = (space == CEEDGEN_SPACE_H1 ? 1 : domain->dim) * domain->points * nodes;
  const PetscInt derivatives = OracleCountDerivatives(space, domain->dim) * domain->points * nodes;

  PetscFunctionBeginUser;
  *basis = (OracleBasis){.space = space, .nodes = nodes};
  PetscCall(AllocateForCase(values, &basis->values));
  PetscCall(AllocateForCase(derivatives, &basis->derivatives));
  FillAlike(values, basis->values, 5);
  FillAlike(derivatives, basis->derivatives, 6);
  PetscCall(CeedGenBasisCreateFromTables(space, domain->dim, nodes, domain->points, basis->values, basis->derivatives,
                                         &basis->object));
  PetscCall(DestroyAfterCase(basis->object));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AllocateRestriction(const OracleDomain *domain, PetscInt nodes, PetscInt components,
                                          OracleRestriction *restriction)
{
  PetscFunctionBeginUser;
  *restriction = (OracleRestriction){.cells = domain->cells, .nodes = nodes, .components = components};
  PetscCall(AllocateForCase(domain->cells * nodes * components, &restriction->index));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KeepRestriction(const OracleRestriction *restriction)
{
  PetscInt cells, nodes, components;

  PetscFunctionBeginUser;
  PetscCall(DestroyAfterCase(restriction->object));
  PetscCall(CeedGenRestrictionGetSizes(restriction->object, &cells, &nodes, &components));
  EXPECT(cells == restriction->cells && nodes == restriction->nodes && components == restriction->components,
         "The restriction's sizes are not those that it was given");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Orient(int flags, OracleRestriction *restriction)
{
  const PetscInt nodes = restriction->nodes, count = restriction->cells * nodes;
  PetscBool     *flipped;
  PetscReal     *t;

  PetscFunctionBeginUser;
  if (!(flags & (ORACLE_SIGNS | ORACLE_TRANSFORMS))) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AllocateForCase(count, &flipped));
  PetscCall(AllocateForCase(3 * count, &t));
  for (PetscInt i = 0; i < count; i++) {
    flipped[i]   = TestRandomBelow(&case_random, 2);
    t[3 * i + 1] = flipped[i] ? -1 : 1;
    for (PetscInt k = !(i % nodes); k < 3 - (i % nodes == nodes - 1) && flags & ORACLE_TRANSFORMS; k++)
      t[3 * i + k] = TestRandomReal(&case_random);
  }
  restriction->transform = t;
  if (flags & ORACLE_TRANSFORMS) PetscCall(CeedGenRestrictionSetTransforms(restriction->object, t));
  else PetscCall(CeedGenRestrictionSetSigns(restriction->object, flipped));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first cells have this rank's own nodes, so that none is without a cell. */
static void PickNodes(PetscInt count, PetscInt nodes, PetscInt first, PetscInt owned, PetscInt total, PetscInt picked[])
{
  for (PetscInt i = 0; i < count; i++) {
    PetscBool taken = i >= owned;

    picked[i] = first + i;
    while (taken) {
      picked[i] = TestRandomBelow(&case_random, total);
      taken     = PETSC_FALSE;
      for (PetscInt j = i - i % nodes; j < i; j++) taken = taken || picked[j] == picked[i];
    }
  }
}

PetscErrorCode OracleRestrictionCreate(const OracleDomain *domain, PetscInt nodes, PetscInt components, PetscInt owned,
                                       int flags, OracleRestriction *restriction)
{
  const PetscInt count = domain->cells * nodes, mine = owned + PetscGlobalRank;
  PetscInt      *offsets, start, total, stride;

  PetscFunctionBeginUser;
  EXPECT(owned >= nodes, "A cell needs %" PetscInt_FMT " different nodes", nodes);
  PetscCall(AllocateRestriction(domain, nodes, components, restriction));
  PetscCall(CreateRandomVec(mine * components, &restriction->vec));
  PetscCall(GetWholeRange(restriction->vec, &start, &total));
  PetscCall(AllocateForCase(count, &offsets));
  PickNodes(count, nodes, start / components, mine, total / components, offsets);
  stride = flags & ORACLE_BLOCKED ? total / components : 1;
  for (PetscInt i = 0; i < count; i++) {
    if (!(flags & ORACLE_BLOCKED)) offsets[i] *= components;
    if (flags & ORACLE_REPEATED && i % nodes == nodes - 1) offsets[i] = offsets[i - i % nodes];
    if (flags & ORACLE_MASKED && i % 7 == 3) offsets[i] = -1;
    for (PetscInt c = 0; c < components; c++)
      restriction->index[i * components + c] = offsets[i] < 0 ? -1 : offsets[i] + c * stride;
  }
  PetscCall(CeedGenRestrictionCreate(PETSC_COMM_WORLD, domain->cells, nodes, components, stride, mine * components,
                                     offsets, &restriction->object));
  PetscCall(PetscArrayzero(offsets, count)); /* the library has its own copy */
  PetscCall(KeepRestriction(restriction));
  PetscCall(Orient(flags, restriction));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OracleRestrictionCreateStrided(const OracleDomain *domain, PetscInt nodes, PetscInt components,
                                              const PetscInt strides[3], OracleRestriction *restriction)
{
  const PetscInt count = domain->cells * nodes * components;
  PetscInt       start, total;

  PetscFunctionBeginUser;
  PetscCall(AllocateRestriction(domain, nodes, components, restriction));
  PetscCall(CreateRandomVec(count, &restriction->vec));
  PetscCall(GetWholeRange(restriction->vec, &start, &total));
  for (PetscInt i = 0; i < count; i++)
    restriction->index[i] =
        start + i / components % nodes * strides[0] + i % components * strides[1] + i / components / nodes * strides[2];
  PetscCall(CeedGenRestrictionCreateStrided(PETSC_COMM_WORLD, domain->cells, nodes, components, strides,
                                            &restriction->object));
  PetscCall(KeepRestriction(restriction));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OracleRestrictionCreatePacked(const OracleDomain *domain, PetscInt size, OracleRestriction *restriction)
{
  const PetscInt count = domain->cells * domain->points * size;
  PetscInt       start, total, n, found = 0;
  PetscReal     *numbers, *whole;
  Vec            plain;

  PetscFunctionBeginUser;
  PetscCall(AllocateRestriction(domain, domain->points, size, restriction));
  PetscCall(CeedGenDomainCreateVec(domain->object, size, &restriction->vec));
  PetscCall(DestroyAfterCase(restriction->vec));
  PetscCall(AllocateForCase(count, &numbers));
  for (PetscInt i = 0; i < count; i++) numbers[i] = i + 1;
  PetscCall(CreateVecFromArray(count, numbers, &plain));
  PetscCall(CeedGenDomainPackVec(domain->object, size, plain, restriction->vec));
  PetscCall(GatherWhole(restriction->vec, &whole));
  PetscCall(GetWholeRange(restriction->vec, &start, &total));
  PetscCall(VecGetLocalSize(restriction->vec, &n));
  for (PetscInt i = start; i < start + n; i++)
    if (whole[i] >= 1 && whole[i] <= count) restriction->index[(PetscInt)whole[i] - 1] = i, found++;
  EXPECT(found == count, "%" PetscInt_FMT " values were packed into %" PetscInt_FMT, count, found);
  PetscCall(TestRandomFill(&case_random, restriction->vec));
  PetscFunctionReturn(PETSC_SUCCESS);
}
