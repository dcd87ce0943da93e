/* Operators at material points, against dense sums over PETSc's tabulations and against the ordinary operator. */
// run: quadrilaterals 1 cpu,emulator*,gpu -cases quads,counts,pointwise
// run: state 1 cpu,emulator,gpu -cases state
// run: memory 1 cpu,gpu -cases memory
// run: triangles 1 cpu,gpu -cases triangles
// run: counts-on-triangles 1 cpu,emulator*,gpu -cases counts_triangles
// run: inverse-maps 1 cpu,gpu -cases inverse_hexes,images
// run: inverse-maps-periodic 1 cpu*,gpu -cases inverse_zbox,inverse_periodic
// run: inverse-maps-curved 1 cpu*,gpu -cases inverse_cubic,inverse_tets,inverse_prisms,inverse_curve
// run: segments-and-hexahedra 1 cpu*,emulator*,gpu -cases segments,vector_segments,hexes,scalar_hexes,counts_hexes
// run: tetrahedra-and-prisms 1 cpu*,emulator*,gpu -cases tets,scalar_tets,prisms
// run: two-fields-and-surfaces 1 cpu*,emulator*,gpu -cases two_fields,two_fields_triangles,broken,surface,periodic
// run: gauss-points 1 cpu*,gpu -cases gauss,gauss_segments,gauss_triangles
// run: gauss-points-3d 1 cpu*,gpu -cases gauss_hexes,gauss_tets
// run: empty-rank 3 cpu*,gpu -cases quads,state,pointwise,gauss -partition first_empty
// run: empty-rank-and-overlap 3 cpu*,gpu -cases counts -partition first_empty -overlap 1
// run: scattered-partition 3 cpu*,gpu -cases counts,memory,gauss,periodic,images,triangles -partition scattered
//      -overlap 1
#include "helpers/problem.h"

/* The cases on QUADS share their kernels. */
#define PRISMS "-shape prism -layout shuffled -cells 2,1,2 "

static PetscErrorCode CheckBlocks(Mat A, Mat expected)
{
  const Mat mats[2] = {A, expected};
  PetscInt  rows, size;
  Vec       inverses[2];

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    const PetscScalar *values;

    PetscCall(MatGetLocalSize(mats[k], &rows, NULL));
    PetscCall(MatGetBlockSize(mats[k], &size));
    PetscCall(MatInvertBlockDiagonal(mats[k], &values));
    PetscCall(CreateVecFromArray(rows * size, values, &inverses[k]));
  }
  EXPECT(size > 1, "Blocks of size 1 prove nothing");
  PetscCall(TestCompareVecs("point blocks", inverses[0], inverses[1], 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The points are given in space, so the cells' maps are inverted; "record" has the coordinates again. */
static PetscErrorCode CaseRandom(const void *options)
{
  PointsProblem s;
  Mat           A;

  PetscFunctionBeginUser;
  PetscCall(PointsCreate(options, &s));
  PetscCall(PointsScatterBetween(&s, 0, 40));
  PetscCall(PointsSet(&s, PETSC_FALSE));
  PetscCall(PointsCheckApply("points in space", &s));
  PetscCall(PointsCreateMat(s.op, &A));
  PetscCall(PointsCheckMat("points in space", &s, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One kernel. The points are moved by whole periods, and the first of them onto corners of their cells. */
static PetscErrorCode CaseInversion(const void *options)
{
  const PetscReal *period;
  PointsProblem    s;

  PetscFunctionBeginUser;
  PetscCall(PointsCreate(options, &s));
  PetscCall(PointsScatterBetween(&s, 20, 40));
  for (PetscInt k = 0; k < s.points.count / 4 * s.dim; k++)
    s.points.xi[k] = s.problem.shape <= TEST_HEXAHEDRON ? PetscSignReal(s.points.xi[k])
                     : k % s.dim == k / s.dim % 4       ? 1
                                                        : -1;
  PetscCall(PointsMap(&s));
  PetscCall(DMGetPeriodicity(s.dm, NULL, NULL, &period));
  for (PetscInt k = 0; k < s.points.count * s.embed && s.problem.geometry == TEST_BOX; k++)
    if (s.problem.periodic >> k % s.embed & 1)
      s.points.x[k] += period[k % s.embed] * (TestRandomBelow(&case_random, 5) - 2);
  PetscCall(PointsSet(&s, PETSC_FALSE));
  PetscCall(PointsCheckApply("inversion", &s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CaseGauss(const void *options)
{
  CeedGenOperator terms[2], sum;
  TestPair        pair;
  PointsProblem   s;
  Mat             ordinary, scattered;

  PetscFunctionBeginUser;
  PetscCall(PointsCreate(options, &s));
  PetscCall(PointsCreateOrdinary(&s, 1, &terms[0]));
  PetscCall(PointsSet(&s, PETSC_TRUE));
  PetscCall(PointsCreateMat(terms[0], &ordinary));
  PetscCall(MatConvert(ordinary, MATAIJ, MAT_INITIAL_MATRIX, &pair.aij));
  PetscCall(DestroyAfterCase(pair.aij));
  PetscCall(PointsCreateMat(s.op, &pair.ours));
  PetscCall(TestCheckPair("Gauss points", &case_random, pair));
  if (s.problem.components[0] > 1) PetscCall(CheckBlocks(pair.ours, pair.aij));

  terms[1] = s.op;
  PetscCall(CeedGenOperatorCreateSum(2, terms, &sum));
  PetscCall(DestroyAfterCase(sum));
  PetscCall(PointsCreateMat(sum, &pair.ours));
  PetscCall(PointsScatterBetween(&s, 0, 5));
  PetscCall(PointsSet(&s, PETSC_TRUE));
  PetscCall(CeedGenOperatorUpdateMat(sum, pair.ours));
  PetscCall(PointsAssemble(&s, &scattered));
  PetscCall(MatAXPY(pair.aij, 1, scattered, DIFFERENT_NONZERO_PATTERN));
  PetscCall(TestCheckPair("sum with an ordinary integral", &case_random, pair));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Through the one operator, its Mat and an AIJ. The Mat must keep the old points until it is updated. */
static PetscErrorCode CheckCounts(const char what[], PointsProblem *s, const PetscInt counts[], TestPair *pair,
                                  Mat filled)
{
  PetscFunctionBeginUser;
  PetscCall(PointsScatter(s, counts));
  PetscCall(PointsSet(s, PETSC_TRUE));
  PetscCall(PointsCheckApply(what, s));
  PetscCall(TestCheckProduct("the Mat before its update", &case_random, *pair, PETSC_FALSE, 1e-3));
  PetscCall(PointsAssemble(s, &pair->aij));
  PetscCall(CeedGenOperatorUpdateMat(s->op, pair->ours));
  PetscCall(CeedGenOperatorUpdateMat(s->op, filled));
  PetscCall(TestCheckProduct(what, &case_random, *pair, PETSC_FALSE, 1e-3));
  PetscCall(TestCheckProduct(what, &case_random, *pair, PETSC_TRUE, 1e-3));
  PetscCall(TestCheckDiagonal(what, *pair, 1e-3));
  PetscCall(TestCompareEntries(what, filled, pair->aij, 1e-3));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CaseCounts(const void *options)
{
  const PetscInt  edges[] = {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129};
  const PetscInt *order;
  PetscInt       *counts;
  TestPair        pair;
  PointsProblem   s;
  Mat             filled;

  PetscFunctionBeginUser;
  PetscCall(PointsCreate(options, &s));
  PetscCall(AllocateForCase(s.cells, &counts));
  PetscCall(CeedGenDomainGetCells(s.domain, &order));
  PetscCall(PointsSet(&s, PETSC_TRUE));
  PetscCall(PointsCreateMat(s.op, &pair.ours));
  PetscCall(PointsAssemble(&s, &pair.aij));
  PetscCall(PointsAssemble(&s, &filled));
  PetscCall(CheckCounts("no points yet", &s, counts, &pair, filled));
  for (PetscInt c = 0; c < s.cells; c++) counts[order[c]] = c && c != s.cells / 2 && c != s.cells - 1 ? 6 : 0;
  PetscCall(CheckCounts("first, middle and last cell empty", &s, counts, &pair, filled));
  for (PetscInt c = 0; c < s.cells; c++)
    counts[c] = c == s.cells / 3 && PetscGlobalRank == PetscGlobalSize - 1 ? 1000 : 0;
  PetscCall(CheckCounts("all in one cell of the last rank", &s, counts, &pair, filled));
  for (PetscInt first = 0; first < LENGTH(edges); first += 7) {
    for (PetscInt c = 0; c < s.cells; c++) counts[c] = edges[(first + c + PetscGlobalRank * s.cells) % LENGTH(edges)];
    PetscCall(CheckCounts("counts about the sizes of chunks", &s, counts, &pair, filled));
  }
  PetscCall(PetscArrayzero(counts, s.cells));
  PetscCall(CheckCounts("no points any more", &s, counts, &pair, filled));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Data are updated in place, and the points follow the mesh. Counts that are no multiple of a chunk leave lanes that
   repeat the last point. */
static PetscErrorCode CaseState(const void *options)
{
  const PetscScalar *values;
  PointsProblem      s;

  PetscFunctionBeginUser;
  PetscCall(PointsCreate(options, &s));
  PetscCall(PointsScatterBetween(&s, 0, 70));
  PetscCall(PointsSet(&s, PETSC_FALSE));
  PetscCall(CeedGenOperatorSetField(s.op, "next", NULL, NULL, s.next = s.data));
  for (int step = 0; step < 2; step++) {
    PetscCall(PointsCheckApply(step ? "after the mesh has moved" : "in place", &s));
    PetscCall(VecGetArrayRead(s.data, &values));
    PetscCall(PetscArraycpy(s.points.data, values, 2 * s.points.count));
    PetscCall(VecRestoreArrayRead(s.data, &values));
    PetscCall(TestMeshWarp(&s.problem, s.dm));
  }
  PetscCall(PointsScatterBetween(&s, 0, 5));
  PetscCall(PointsSet(&s, PETSC_FALSE));
  PetscCall(PointsCheckApply("new points in the moved mesh", &s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CasePointwise(const void *options)
{
  PetscReal    *matrices;
  PointsProblem s;
  Vec           found, expected;

  PetscFunctionBeginUser;
  PetscCall(PointsCreate(options, &s));
  for (int cloud = 0; cloud < 2; cloud++) {
    PetscCall(PointsScatterBetween(&s, 0, cloud ? 40 : 3));
    PetscCall(PointsSet(&s, PETSC_TRUE));
    PetscCall(AllocateForCase(s.points.count * s.size * s.size, &matrices));
    for (PetscInt p = 0; p < s.points.count; p++) PetscCall(PointsPointwise(&s, p, matrices + p * s.size * s.size));
    PetscCall(CreateVecFromArray(s.points.count * s.size * s.size, matrices, &expected));
    PetscCall(CeedGenOperatorAssemblePointwise(s.op, &found));
    PetscCall(DestroyAfterCase(found));
    PetscCall(TestCompareVecs("pointwise matrices", found, expected, 0));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MeasureMemory(PointsProblem *s, const PetscInt counts[], PetscLogDouble *bytes)
{
  MatInfo info;
  Mat     A;

  PetscFunctionBeginUser;
  PetscCall(PointsScatter(s, counts));
  PetscCall(PointsSet(s, PETSC_TRUE));
  PetscCall(PointsCreateMat(s->op, &A));
  PetscCall(MatGetInfo(A, MAT_LOCAL, &info));
  *bytes = info.memory;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A point costs its reference coordinates, its number and its data, wherever it is. A cell that has points
   takes 12 bytes more, and both clouds have some in every cell. */
static PetscErrorCode CaseMemory(const void *options)
{
  const PetscInt mean = 5;
  PetscLogDouble none, uniform, clustered;
  PetscInt      *counts;
  PointsProblem  s;

  PetscFunctionBeginUser;
  PetscCall(PointsCreate(options, &s));
  EXPECT(s.cells >= 100, "This case needs 100 cells on each rank");
  PetscCall(AllocateForCase(s.cells, &counts));
  PetscCall(MeasureMemory(&s, counts, &none));
  for (PetscInt c = 0; c < s.cells; c++) counts[c] = mean;
  PetscCall(MeasureMemory(&s, counts, &uniform));
  for (PetscInt c = 0; c + 100 <= s.cells; c += 100)
    for (PetscInt k = 1; k <= 19 * mean; k++) counts[c]++, counts[c + k]--;
  PetscCall(MeasureMemory(&s, counts, &clustered));
  EXPECT(clustered == uniform, "A clustered cloud takes %g bytes, and a uniform one %g", clustered, uniform);
  EXPECT(uniform - none == s.points.count * (8.0 * s.dim + 4 + 8 * 2) + 12.0 * s.cells, "A point takes %g bytes",
         (uniform - none) / s.points.count);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const TestCase cases[] = {
    {"quads", CaseRandom, QUADS},
    {"counts", CaseCounts, QUADS},
    {"state", CaseState, QUADS},
    {"pointwise", CasePointwise, QUADS},
    {"memory", CaseMemory, QUADS "-cells 20,15"},
    {"segments", CaseRandom, SEGMENTS "-geometry curved -degree 7"},
    {"vector_segments", CaseCounts, SEGMENTS "-degree 1 -components 3"},
    {"hexes", CaseRandom, HEXAHEDRA "-degree 2 -components 3 -constrained 5"},
    {"scalar_hexes", CaseRandom, HEXAHEDRA "-geometry curved -degree 4"},
    {"counts_hexes", CaseCounts, HEXAHEDRA "-cells 2,2,2 -geometry affine"},
    {"triangles", CaseRandom, TRIANGLES "-geometry curved -degree 3"},
    {"counts_triangles", CaseCounts, TRIANGLES "-geometry curved -degree 3"},
    {"tets", CaseRandom, TETRAHEDRA "-degree 2 -components 3 -constrained 1"},
    {"scalar_tets", CaseRandom, TETRAHEDRA "-geometry curved -degree 3"},
    {"prisms", CaseRandom, PRISMS "-geometry affine"},
    {"two_fields", CaseRandom, "-layout unstructured -fields 2 -degree 3,1 -components 2,1 -constrained 2"},
    {"two_fields_triangles", CaseRandom, TRIANGLES "-fields 2 -degree 2,1 -components 2,1"},
    {"broken", CaseRandom, "-layout shuffled -fields 3 -space discontinuous,complete,discontinuous -degree 2,1,0"},
    {"surface", CaseRandom, "-layout shuffled -embed 1 -geometry curved -degree 2"},
    {"periodic", CaseRandom, "-periodic 3 -cells 4,3 -degree 2"},
    {"images", CaseInversion, "-periodic 3 -cells 4,3 -geometry box"},
    {"inverse_zbox", CaseInversion, "-layout zbox -periodic 1 -cells 3,2"},
    {"inverse_periodic", CaseInversion, "-shape hexahedron -periodic 7 -cells 3,3,3"},
    {"inverse_cubic", CaseInversion, "-layout unstructured -geometry cubic"},
    {"inverse_hexes", CaseInversion, HEXAHEDRA "-cells 1,1,1 -layout unstructured -geometry curved"},
    {"inverse_tets", CaseInversion, TETRAHEDRA "-geometry curved"},
    {"inverse_prisms", CaseInversion, PRISMS},
    {"inverse_curve", CaseInversion, SEGMENTS "-embed 2 -geometry curved"},
    {"gauss", CaseGauss, QUADS "-constrained 3"},
    {"gauss_segments", CaseGauss, SEGMENTS "-geometry curved -degree 7"},
    {"gauss_hexes", CaseGauss, HEXAHEDRA "-degree 2 -components 3"},
    {"gauss_triangles", CaseGauss, TRIANGLES "-geometry curved -degree 3"},
    {"gauss_tets", CaseGauss, TETRAHEDRA "-degree 2 -components 3"},
};

int main(int argc, char **argv)
{
  return TestCaseMain(argc, argv, TEST_TABLE(cases));
}
