/* At material points: a basis applied alone, and an operator that is given only arrays. */
// run: quadrilaterals 1 cpu,emulator*,gpu -cases bases,arrays
// run: triangles 1 cpu*,gpu -cases arrays_triangles
// run: high-degree 1 cpu,gpu -cases high_degree
// run: other-shapes 1 cpu*,emulator*,gpu -cases bases_segments,bases_hexes,bases_tets
// run: accuracy 1 cpu*,gpu -cases digits
// run: empty-rank 3 cpu*,gpu -cases bases,arrays -partition first_empty
// run: scattered-partition 3 cpu*,gpu -cases arrays -partition scattered -overlap 1
#include "helpers/problem.h"

/* A basis, and its value and reference gradient as table[point][node][1 + dim]. */
typedef struct {
  CeedGenBasis object;
  PetscInt     nodes;
  PetscReal   *table;
} Tabulated;

/* places[cell of the mesh] is its position in the domain. */
static PetscErrorCode FindPlaces(const PointsProblem *s, PetscInt *places[])
{
  const PetscInt *cells;

  PetscFunctionBeginUser;
  PetscCall(CeedGenDomainGetCells(s->domain, &cells));
  PetscCall(AllocateForCase(s->cells, places));
  for (PetscInt c = 0; c < s->cells; c++) (*places)[cells[c]] = c;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TabulateElement(const PointsProblem *s, PetscFE fe, Tabulated *basis)
{
  const PetscReal origin[3] = {0}; /* PETSc cannot tabulate at no points */
  PetscTabulation t;

  PetscFunctionBeginUser;
  if (!basis->object) {
    PetscCall(CeedGenBasisCreateFromFE(fe, &basis->object));
    PetscCall(DestroyAfterCase(basis->object));
  }
  PetscCall(
      PetscFECreateTabulation(fe, 1, PetscMax(s->points.count, 1), s->points.count ? s->points.xi : origin, 1, &t));
  basis->nodes = t->Nb / t->Nc;
  PetscCall(AllocateForCase(s->points.count * basis->nodes * (1 + s->dim), &basis->table));
  for (PetscInt k = 0; k < s->points.count * basis->nodes; k++) {
    const PetscInt at = k * t->Nc * t->Nc;

    basis->table[k * (1 + s->dim)] = t->T[0][at];
    PetscCall(PetscArraycpy(basis->table + k * (1 + s->dim) + 1, t->T[1] + at * s->dim, s->dim));
  }
  PetscCall(PetscTabulationDestroy(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const PetscReal line[] = {0.3, -1, 0.8}; /* in no order, and with no symmetry */

static PetscReal Lagrange(PetscInt n, PetscBool derivative, PetscReal x)
{
  const PetscReal a = line[(n + 1) % 3], b = line[(n + 2) % 3];

  return (derivative ? 2 * x - a - b : (x - a) * (x - b)) / ((line[n] - a) * (line[n] - b));
}

static PetscErrorCode TabulateTensor(const PointsProblem *s, Tabulated *basis)
{
  PetscFunctionBeginUser;
  if (!basis->object) {
    PetscCall(CeedGenBasisCreateTensor(s->dim, 3, line, &basis->object));
    PetscCall(DestroyAfterCase(basis->object));
  }
  basis->nodes = PetscPowInt(3, s->dim);
  PetscCall(AllocateForCase(s->points.count * basis->nodes * (1 + s->dim), &basis->table));
  for (PetscInt k = 0; k < s->points.count * basis->nodes * (1 + s->dim); k++) {
    const PetscInt channel = k % (1 + s->dim), node = k / (1 + s->dim) % basis->nodes;
    const PetscInt p = k / (1 + s->dim) / basis->nodes;

    basis->table[k] = 1;
    for (PetscInt d = 0; d < s->dim; d++)
      basis->table[k] *= Lagrange(node / PetscPowInt(3, d) % 3, channel == 1 + d, s->points.xi[p * s->dim + d]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The entry at a point to which a channel of the table and a component add, or -1. */
static PetscInt EntryOf(CeedGenEvalMode mode, PetscInt components, PetscInt channel, PetscInt c)
{
  if (mode == VALUE) return channel ? -1 : c;
  if (mode == GRADIENT) return channel ? (channel - 1) * components + c : -1;
  return channel == 1 + c ? 0 : -1;
}

static PetscErrorCode CheckBasis(const PointsProblem *s, const Tabulated *basis, CeedGenEvalMode mode,
                                 PetscInt components)
{
  const PetscInt     channels = 1 + s->dim, size = mode == DIVERGENCE ? 1 : components * (mode == VALUE ? 1 : s->dim);
  const PetscInt     lengths[2] = {s->cells * basis->nodes * components, s->points.count * size};
  const PetscScalar *given[2];
  PetscReal         *sums[2];
  PetscInt          *places;
  Vec                in[2], found[2], expected[2]; /* at the nodes, and at the points */

  PetscFunctionBeginUser;
  PetscCall(FindPlaces(s, &places));
  for (int side = 0; side < 2; side++) {
    PetscCall(CreateRandomVec(lengths[side], &in[side]));
    PetscCall(CreateRandomVec(lengths[side], &found[side]));
    PetscCall(AllocateForCase(lengths[side], &sums[side]));
    PetscCall(VecGetArrayRead(in[side], &given[side]));
  }
  for (PetscInt k = 0; k < s->points.count * basis->nodes * channels; k++)
    for (PetscInt c = 0; c < components; c++) {
      const PetscInt p = k / channels / basis->nodes, entry = EntryOf(mode, components, k % channels, c);
      const PetscInt node = (places[s->points.cells[p]] * basis->nodes + k / channels % basis->nodes) * components + c;

      if (entry < 0) continue;
      sums[1][p * size + entry] += basis->table[k] * given[0][node];
      sums[0][node] += basis->table[k] * given[1][p * size + entry];
    }
  for (int side = 0; side < 2; side++) {
    PetscCall(VecRestoreArrayRead(in[side], &given[side]));
    PetscCall(CreateVecFromArray(lengths[side], sums[side], &expected[side]));
  }
  PetscCall(CeedGenBasisApply(basis->object, s->domain, mode, components, in[0], found[1]));
  PetscCall(TestCompareVecs("basis", found[1], expected[1], 0));
  PetscCall(CeedGenBasisApplyTranspose(basis->object, s->domain, mode, components, in[1], INSERT_VALUES, found[0]));
  PetscCall(TestCompareVecs("transposed basis", found[0], expected[0], 0));
  PetscCall(CeedGenBasisApplyTranspose(basis->object, s->domain, mode, components, in[1], ADD_VALUES, found[0]));
  PetscCall(VecScale(expected[0], 2));
  PetscCall(TestCompareVecs("transposed basis, added", found[0], expected[0], 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The bases stay while the points change. */
static PetscErrorCode CaseBases(const void *options)
{
  Tabulated     element = {NULL}, tensor = {NULL};
  PointsProblem s;
  PetscFE       fe;
  Vec           weights, ones;

  PetscFunctionBeginUser;
  PetscCall(PointsCreate(options, &s));
  PetscCall(DMGetField(s.dm, 0, NULL, (PetscObject *)&fe));
  for (int cloud = 0; cloud < 2; cloud++) {
    PetscCall(PointsScatterBetween(&s, 0, cloud ? 40 : 2));
    PetscCall(PointsSet(&s, PETSC_TRUE));
    PetscCall(TabulateElement(&s, fe, &element));
    PetscCall(CheckBasis(&s, &element, GRADIENT, 2));
    PetscCall(TabulateTensor(&s, &tensor));
    PetscCall(CheckBasis(&s, &tensor, s.dim == 3 ? DIVERGENCE : VALUE, 3));
  }
  PetscCall(CreateRandomVec(s.points.count, &weights));
  PetscCall(CreateRandomVec(s.points.count, &ones));
  PetscCall(VecSet(ones, 1));
  PetscCall(CeedGenBasisApply(element.object, s.domain, WEIGHT, 1, NULL, weights));
  PetscCall(TestCompareVecs("weights", weights, ones, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of the gradient of a random polynomial on one cell, relative to its largest value. */
static PetscErrorCode MeasureError(PetscInt shape, PetscInt degree, PetscReal *error)
{
  const PetscInt     count = 1000;
  PointsProblem      s     = {.problem.shape = shape, .cells = 1};
  Tabulated          basis = {NULL};
  const PetscScalar *values;
  PetscReal         *sums, size;
  PetscFE            fe;
  Vec                nodes, found, expected;

  PetscFunctionBeginUser;
  s.dim = TestProblemDimension(&s.problem);
  PetscCall(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, s.dim, 1, TestCellType(&s.problem, 0), degree, -1, &fe));
  PetscCall(DestroyAfterCase(fe));
  PetscCall(PointsAllocate(&s, count));
  for (PetscInt p = 0; p < count; p++) PointsPick(&s, s.points.xi + p * s.dim);
  for (PetscInt p = 0; p < 16 * (s.dim + 1); p++) /* at each vertex, and 0.1 to 1e-15 of the way from there */
    for (PetscInt d = 0; d < s.dim; d++) {
      PetscReal *xi = &s.points.xi[p * s.dim + d], vertex = p / 16 == d ? 1 : -1;

      *xi = vertex + (p % 16 ? PetscPowRealInt(0.1, p % 16) : 0) * (*xi - vertex);
    }
  PetscCall(TabulateElement(&s, fe, &basis));
  PetscCall(CreateRandomVec(basis.nodes, &nodes));
  PetscCall(AllocateForCase(count * s.dim, &sums));
  PetscCall(VecGetArrayRead(nodes, &values));
  for (PetscInt k = 0; k < count * basis.nodes; k++)
    for (PetscInt d = 0; d < s.dim; d++)
      sums[k / basis.nodes * s.dim + d] += basis.table[k * (1 + s.dim) + 1 + d] * values[k % basis.nodes];
  PetscCall(VecRestoreArrayRead(nodes, &values));
  PetscCall(CreateVecFromArray(count * s.dim, sums, &expected));
  PetscCall(CreateRandomVecLike(expected, &found));
  PetscCall(CeedGenDomainCreateAtPoints(PETSC_COMM_WORLD, 1, TestCellType(&s.problem, 0), &s.domain));
  PetscCall(DestroyAfterCase(s.domain));
  PetscCall(CeedGenDomainSetPoints(s.domain, count, s.points.cells, PETSC_TRUE, s.points.xi));
  PetscCall(CeedGenBasisApply(basis.object, s.domain, GRADIENT, 1, nodes, found));
  PetscCall(VecAXPY(found, -1, expected));
  PetscCall(TestLargest(found, error));
  PetscCall(TestLargest(expected, &size));
  *error /= size;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The accuracy that docs/reference/points.md states. */
static PetscErrorCode CaseDigits(const void *unused)
{
  const PetscInt shapes[] = {TEST_QUADRILATERAL, TEST_TRIANGLE, TEST_TETRAHEDRON};
  PetscReal      errors[3];

  PetscFunctionBeginUser;
  for (int degree = 2; degree <= 10; degree += 2) {
    for (int k = 0; k < 3; k++) PetscCall(MeasureError(shapes[k], degree, &errors[k]));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "  degree %2d: quadrilateral %.0e, triangle %.0e, tetrahedron %.0e\n",
                          degree, (double)errors[0], (double)errors[1], (double)errors[2]));
    for (int k = 0; k < 3; k++) EXPECT(errors[k] < 1e-13, "Too many digits are lost");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CaseHighDegree(const void *unused)
{
  PetscReal error;

  PetscFunctionBeginUser;
  PetscCall(MeasureError(TEST_TRIANGLE, 14, &error));
  EXPECT(error < 1e-13, "The gradient of degree 14 on a triangle is off by %g", (double)error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateBasis(DM dm, PetscInt *nodes, CeedGenBasis *basis)
{
  PetscInt components;
  PetscFE  fe;

  PetscFunctionBeginUser;
  PetscCall(DMGetField(dm, 0, NULL, (PetscObject *)&fe));
  PetscCall(PetscFEGetDimension(fe, nodes));
  PetscCall(PetscFEGetNumComponents(fe, &components));
  *nodes /= components;
  PetscCall(CeedGenBasisCreateFromFE(fe, basis));
  PetscCall(DestroyAfterCase(*basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyCoordinates(const PointsProblem *s)
{
  CeedGenRestriction restriction;
  CeedGenBasis       basis;
  PetscReal         *all;
  PetscInt           nodes;
  DM                 dm;
  Vec                local, coordinates;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinateDM(s->dm, &dm));
  PetscCall(DMGetCoordinatesLocal(s->dm, &local));
  PetscCall(CreateBasis(dm, &nodes, &basis));
  const PetscInt strides[3] = {s->embed, 1, nodes * s->embed};

  PetscCall(AllocateForCase(s->cells * strides[2], &all));
  for (PetscInt c = 0; c < s->cells; c++) {
    PetscScalar *own = all + c * strides[2];
    PetscInt     n   = strides[2];

    PetscCall(DMPlexVecGetClosure(dm, NULL, local, c, &n, &own));
  }
  PetscCall(CreateVecFromArray(s->cells * strides[2], all, &coordinates));
  PetscCall(CeedGenRestrictionCreateStrided(PETSC_COMM_WORLD, s->cells, nodes, s->embed, strides, &restriction));
  PetscCall(DestroyAfterCase(restriction));
  PetscCall(CeedGenDomainSetCoordinates(s->domain, restriction, basis, coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyField(const PointsProblem *s)
{
  const PetscInt     components = s->problem.components[0];
  CeedGenRestriction restriction;
  CeedGenBasis       basis;
  PetscSection       local, global;
  PetscInt           nodes, owned, n, *offsets, *indices;

  PetscFunctionBeginUser;
  PetscCall(CreateBasis(s->dm, &nodes, &basis));
  PetscCall(DMGetLocalSection(s->dm, &local));
  PetscCall(DMGetGlobalSection(s->dm, &global));
  PetscCall(PetscSectionGetConstrainedStorageSize(global, &owned));
  PetscCall(AllocateForCase(s->cells * nodes, &offsets));
  for (PetscInt c = 0; c < s->cells; c++) {
    PetscCall(DMPlexGetClosureIndices(s->dm, local, global, c, PETSC_TRUE, &n, &indices, NULL, NULL));
    for (PetscInt k = 0; k < nodes; k++) offsets[c * nodes + k] = PetscMax(indices[k * components], -1);
    PetscCall(DMPlexRestoreClosureIndices(s->dm, local, global, c, PETSC_TRUE, &n, &indices, NULL, NULL));
  }
  PetscCall(CeedGenRestrictionCreate(PETSC_COMM_WORLD, s->cells, nodes, components, 1, owned, offsets, &restriction));
  PetscCall(DestroyAfterCase(restriction));
  PetscCall(PointsSetField(s->op, 0, restriction, basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The library sees no DM; the oracle keeps it. */
static PetscErrorCode CaseArrays(const void *options)
{
  PointsProblem s;
  Mat           A;

  PetscFunctionBeginUser;
  PetscCall(PointsCreateMesh(options, &s));
  PetscCall(CeedGenDomainCreateAtPoints(PETSC_COMM_WORLD, s.cells, TestCellType(&s.problem, 0), &s.domain));
  PetscCall(DestroyAfterCase(s.domain));
  PetscCall(CopyCoordinates(&s));
  PetscCall(PointsCreateOperator(&s, s.domain, PETSC_TRUE, &s.function, &s.op));
  PetscCall(CopyField(&s));
  for (int reference = 0; reference < 2; reference++) {
    PetscCall(PointsScatterBetween(&s, 0, 40));
    PetscCall(PointsSet(&s, reference));
    PetscCall(PointsCheckApply("arrays", &s));
  }
  PetscCall(PointsCreateMat(s.op, &A));
  PetscCall(PointsCheckMat("arrays", &s, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const TestCase cases[] = {
    {"bases", CaseBases, QUADS},
    {"bases_segments", CaseBases, SEGMENTS "-degree 3"},
    {"bases_hexes", CaseBases, HEXAHEDRA "-degree 3"},
    {"bases_tets", CaseBases, TETRAHEDRA "-degree 3"},
    {"high_degree", CaseHighDegree},
    {"digits", CaseDigits, NULL},
    {"arrays", CaseArrays, QUADS "-constrained 3"},
    {"arrays_triangles", CaseArrays, TRIANGLES "-geometry curved -degree 3"},
};

int main(int argc, char **argv)
{
  return TestCaseMain(argc, argv, TEST_TABLE(cases));
}
