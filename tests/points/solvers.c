/* Solving with an operator at material points, which may leave nodes untouched. */
// run: untouched-nodes 1 cpu,gpu -cases fill,solvers
// run: sparse-quartic-triangles 1 cpu*,gpu -cases sparse,solvers_quartic,solvers_triangles
// run: empty-rank 3 cpu*,gpu -cases solvers -partition first_empty
#include "helpers/problem.h"

/* The oracle's own MatCeedGenFillEmptyRows(). Counts the rows on all ranks. */
static PetscErrorCode FillRows(Mat aij, PetscScalar value, PetscInt *count)
{
  const PetscInt *rows;
  PetscInt        n;
  IS              empty;

  PetscFunctionBeginUser;
  PetscCall(MatFindZeroDiagonals(aij, &empty));
  PetscCall(DestroyAfterCase(empty));
  PetscCall(ISGetSize(empty, count));
  PetscCall(ISGetLocalSize(empty, &n));
  PetscCall(ISGetIndices(empty, &rows));
  for (PetscInt k = 0; k < n; k++) PetscCall(MatSetValue(aij, rows[k], rows[k], value, INSERT_VALUES));
  PetscCall(ISRestoreIndices(empty, &rows));
  PetscCall(MatAssemblyBegin(aij, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(aij, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const PCType types[] = {PCJACOBI, PCPBJACOBI, PCCEEDASSEMBLED, PCCEEDPMG};

static PetscErrorCode CreateSolver(PCType type, KSP *ksp)
{
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, ksp));
  PetscCall(DestroyAfterCase(*ksp));
  PetscCall(KSPSetType(*ksp, KSPCG));
  PetscCall(KSPSetTolerances(*ksp, 1e-11, 0, PETSC_CURRENT, 5000));
  PetscCall(KSPSetErrorIfNotConverged(*ksp, PETSC_TRUE));
  PetscCall(KSPGetPC(*ksp, &pc));
  PetscCall(PCSetType(pc, type));
  PetscCall(KSPSetFromOptions(*ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(KSP ksp, TestPair pair, PetscInt *iterations)
{
  PetscReal error, size;
  Vec       exact, x, b;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(pair.ours, &exact, NULL));
  PetscCall(DestroyAfterCase(exact));
  PetscCall(TestRandomFill(&case_random, exact));
  PetscCall(CreateRandomVecLike(exact, &x));
  PetscCall(CreateRandomVecLike(exact, &b));
  PetscCall(MatMult(pair.aij, exact, b));
  PetscCall(KSPSetOperators(ksp, pair.ours, pair.ours));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetIterationNumber(ksp, iterations));
  PetscCall(VecAXPY(x, -1, exact));
  PetscCall(VecNorm(x, NORM_2, &error));
  PetscCall(VecNorm(exact, NORM_2, &size));
  EXPECT(error < 1e-6 * size, "The solution is off by %g of its size", (double)(error / size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeps only the cells whose last point is within `radius` of (centre, 0.5). */
static PetscErrorCode ScatterInDisc(PointsProblem *s, PetscReal centre, PetscReal radius)
{
  PetscInt *counts;

  PetscFunctionBeginUser;
  PetscCall(AllocateForCase(s->cells, &counts));
  PetscCall(PointsScatterBetween(s, 1, 1));
  for (PetscInt p = 0; p < s->points.count; p++)
    if (hypot(s->points.x[p * s->embed] - centre, s->points.x[p * s->embed + 1] - 0.5) < radius)
      counts[s->points.cells[p]] = 3 * PetscPowInt(s->problem.degree[0] + 1, s->dim);
  PetscCall(PointsScatter(s, counts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same solvers serve a full mesh, and then a body that moves through it. */
static PetscErrorCode CaseSolvers(const void *options)
{
  PetscInt      iterations[4], empty;
  TestPair      pair = {NULL};
  PointsProblem s;
  KSP           solvers[4];

  PetscFunctionBeginUser;
  PetscCall(PointsCreate(options, &s));
  s.skew = 0;
  PetscCall(CeedGenFunctionSetContext(s.function, sizeof s.skew, &s.skew));
  for (int k = 0; k < 4; k++) PetscCall(CreateSolver(types[k], &solvers[k]));
  for (int step = 0; step < 3; step++) {
    PetscCall(ScatterInDisc(&s, 0.6 * step, step ? 0.6 : 10));
    PetscCall(PointsSet(&s, PETSC_FALSE));
    PetscCall(step ? CeedGenOperatorUpdateMat(s.op, pair.ours) : PointsCreateMat(s.op, &pair.ours));
    PetscCall(MatCeedGenFillEmptyRows(pair.ours, 20));
    PetscCall(PointsAssemble(&s, &pair.aij));
    PetscCall(FillRows(pair.aij, 20, &empty));
    EXPECT(!empty == !step, "Step %d has %" PetscInt_FMT " empty rows", step, empty);
    for (int k = 0; k < 4; k++) PetscCall(Solve(solvers[k], pair, &iterations[k]));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "  iterations: %d, %d, %d, %d\n", (int)iterations[0], (int)iterations[1],
                          (int)iterations[2], (int)iterations[3]));
    EXPECT(3 * iterations[3] < iterations[0], "ceedpmg is hardly better than Jacobi");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With at most one point in a cell there are more unknowns than values at the points, so the Mat would be singular. A
   small ordinary integral makes the solution unique. */
static PetscErrorCode CaseSparse(const void *options)
{
  CeedGenOperator terms[2], sum;
  PetscInt        iterations;
  TestPair        pair;
  PointsProblem   s;
  Mat             background;
  KSP             ksp;

  PetscFunctionBeginUser;
  PetscCall(PointsCreate(options, &s));
  s.skew = 0;
  PetscCall(CeedGenFunctionSetContext(s.function, sizeof s.skew, &s.skew));
  PetscCall(PointsCreateOrdinary(&s, 1e-2, &terms[0]));
  PetscCall(PointsAssemble(&s, &background));
  PetscCall(PointsScatterBetween(&s, 0, 1));
  PetscCall(PointsSet(&s, PETSC_TRUE));
  PetscCall(PointsAssemble(&s, &pair.aij));
  PetscCall(MatAXPY(pair.aij, 1, background, SAME_NONZERO_PATTERN));
  terms[1] = s.op;
  PetscCall(CeedGenOperatorCreateSum(2, terms, &sum));
  PetscCall(DestroyAfterCase(sum));
  PetscCall(PointsCreateMat(sum, &pair.ours));
  for (int k = 0; k < 4; k++) {
    PetscCall(CreateSolver(types[k], &ksp));
    PetscCall(Solve(ksp, pair, &iterations));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "  %s: %" PetscInt_FMT " iterations\n", types[k], iterations));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rank has a full row, one whose diagonal is zero and whose sum is too, and an empty one. */
static PetscErrorCode CaseFill(const void *unused)
{
  const PetscScalar rows[2][9] = {{1, 2, 3, 4, 0, -4, 0, 0, 0}, {1, 2, 3, 4, 0, -4, 0, 0, 7}};
  const PetscInt    first = 3 * PetscGlobalRank, own[3] = {first, first + 1, first + 2};
  Mat               mats[2];

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, 3, 3, PETSC_DETERMINE, PETSC_DETERMINE, 3, NULL, 0, NULL, &mats[k]));
    PetscCall(DestroyAfterCase(mats[k]));
    PetscCall(MatSetValues(mats[k], 3, own, 3, own, rows[k], INSERT_VALUES));
    PetscCall(MatAssemblyBegin(mats[k], MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(mats[k], MAT_FINAL_ASSEMBLY));
  }
  PetscCall(MatCeedGenFillEmptyRows(mats[0], 7));
  PetscCall(TestCompareEntries("filled rows", mats[0], mats[1], 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define SOLVED "-layout shuffled -cells 6,6 -components 2 "

static const TestCase cases[] = {
    {"sparse", CaseSparse, SOLVED "-degree 2"},
    {"fill", CaseFill, NULL},
    {"solvers", CaseSolvers, SOLVED "-degree 2"},
    {"solvers_quartic", CaseSolvers, SOLVED "-degree 4 -constrained 3"},
    {"solvers_triangles", CaseSolvers, SOLVED "-shape triangle -degree 2"},
};

int main(int argc, char **argv)
{
  return TestCaseMain(argc, argv, TEST_TABLE(cases));
}
