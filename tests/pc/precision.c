/* Single precision in the cycle of ceedpmg: its products are AIJ's to six digits, a solve takes the iterations that it
   takes in double and reaches the same residual, and double takes over where single would not do. */
// run: scalar 1 cpu,gpu -cells 7,5 -degree 2 -form per_point -terms 9 -constrained 1
// run: elasticity 2 cpu,gpu -cells 9,5 -components 2 -form elastic -terms 8 -degree 2 -constrained 3 -layout shuffled
// run: products 1 emulator -cells 7,5 -degree 2 -form per_point -terms 9 -constrained 1 -products_only
// run: schwarz 3 cpu*,gpu -cells 6,5 -degree 4 -form constant -terms 8 -constrained 1 -mg_levels_pc_type ceedschwarz
// run: curved 2 cpu*,gpu -cells 6,5 -degree 3 -form per_cell -terms 9 -geometry curved -partition first_empty
// run: hexahedra 1 cpu*,gpu -shape hexahedron -cells 5,3,3 -degree 4 -form constant -terms 9 -layout shuffled
// run: tetrahedra 2 cpu*,gpu -shape tetrahedron -cells 3,2,2 -components 3 -degree 2 -form elastic -terms 8
// -constrained 7
// run: cubic-tetrahedra 1 emulator,gpu -shape tetrahedron -cells 3,2,2 -degree 3 -form constant
// -terms 8 -constrained 1 -products_only
#include "helpers/levels.h"
#include "mat/shell.h"
#include "operator/single.h"

/* The floats pass through the host, so that Vecs of any kind will do. */
static PetscErrorCode MultiplyInSingle(Operator single, Vec x, Vec y)
{
  const Backend     *backend = OperatorGetBackend(single);
  const PetscInt     n       = single->rows->layout->n;
  const PetscScalar *in;
  PetscScalar       *out;
  Buffer             buffers[2];
  float             *floats;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(n, &floats));
  PetscCall(VecGetArrayRead(x, &in));
  for (PetscInt k = 0; k < n; k++) floats[k] = (float)in[k];
  PetscCall(VecRestoreArrayRead(x, &in));
  for (int k = 0; k < 2; k++) PetscCall(BufferCreate(backend, n * sizeof *floats, floats, &buffers[k]));
  PetscCall(OperatorApplySingle(single, PETSC_FALSE, 3, buffers[0], PETSC_FALSE, buffers[1]));
  PetscCall(OperatorApplySingle(single, PETSC_FALSE, -2, buffers[0], PETSC_TRUE, buffers[1]));
  PetscCall(backend->download(floats, buffers[1]->memory, buffers[1]->bytes));
  PetscCall(VecGetArrayWrite(y, &out));
  for (PetscInt k = 0; k < n; k++) out[k] = floats[k];
  PetscCall(VecRestoreArrayWrite(y, &out));
  for (int k = 0; k < 2; k++) PetscCall(Release(&buffers[k]));
  PetscCall(PetscFree(floats));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckProduct(TestSystem *system)
{
  const OperatorSum *sum;
  Operator           single;
  PetscReal          size, error;
  Vec                x, y, expected;

  PetscFunctionBeginUser;
  PetscCall(MatCeedGenGetSum(system->A.ours, &sum));
  EXPECT_TRUE(OperatorSuitsSingle(sum->terms->op));
  PetscCall(OperatorCreateSingle(sum->terms->op, &single));
  PetscCall(SpaceSetUpSingle(single->rows));
  PetscCall(MatCreateVecs(system->A.aij, &x, &expected));
  PetscCall(VecDuplicate(expected, &y));
  PetscCall(TestRandomFill(&system->random, x));
  PetscCall(MatMult(system->A.aij, x, expected));
  PetscCall(MultiplyInSingle(single, x, y));
  PetscCall(VecAXPY(y, -1, expected));
  PetscCall(TestLargest(expected, &size));
  PetscCall(TestLargest(y, &error));
  EXPECT(error < 1e-5 * size && error > 1e-10 * size, "The product in single is off by %g", (double)(error / size));
  for (Vec *v = (Vec[]){x, y, expected, NULL}; *v; v++) PetscCall(VecDestroy(v));
  PetscCall(Release(&single));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSolver(Mat mat, const char single[], KSP *ksp)
{
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsInsertString(NULL, "-ksp_type cg -ksp_norm_type unpreconditioned -pc_type ceedpmg"));
  PetscCall(PetscOptionsSetValue(NULL, "-pc_ceedpmg_single", single));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, ksp));
  PetscCall(KSPSetOperators(*ksp, mat, mat));
  PetscCall(KSPSetTolerances(*ksp, 1e-12, 1e-300, PETSC_CURRENT, 200));
  PetscCall(KSPSetFromOptions(*ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* solvers[1] stays in double. PETSc's matrix makes the right-hand side, and judges the residual. */
static PetscErrorCode CheckSolves(TestSystem *system, KSP solvers[2], PetscReal size, const char view[])
{
  PetscInt  iterations[2];
  PetscReal residual, load;
  Vec       b, x, r;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(system->A.ours, &x, &b));
  PetscCall(VecDuplicate(b, &r));
  PetscCall(TestRandomFill(&system->random, x));
  PetscCall(VecScale(x, size));
  PetscCall(MatMult(system->A.aij, x, b));
  PetscCall(VecNorm(b, NORM_2, &load));
  for (int k = 0; k < 2; k++) {
    PetscCall(KSPSolve(solvers[k], b, x));
    PetscCall(KSPGetIterationNumber(solvers[k], &iterations[k]));
    PetscCall(MatResidual(system->A.aij, b, x, r));
    PetscCall(VecNorm(r, NORM_2, &residual));
    EXPECT(residual < 2e-12 * load, "Solver %d leaves a residual of %g", k, (double)(residual / load));
  }
  EXPECT(PetscAbsInt(iterations[0] - iterations[1]) <= 1,
         "%" PetscInt_FMT " iterations, and %" PetscInt_FMT " in double", iterations[0], iterations[1]);
  PetscCall(TestCheckView(solvers[0], view));
  PetscCall(TestCheckView(solvers[1], "double, since an option"));
  for (Vec *v = (Vec[]){b, x, r, NULL}; *v; v++) PetscCall(VecDestroy(v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Scale(TestSystem *system, PetscScalar factor)
{
  PetscFunctionBeginUser;
  PetscCall(MatScale(system->A.ours, factor));
  PetscCall(MatScale(system->A.aij, factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As if rounding had made the solve diverge. */
static PetscErrorCode FailOnce(KSP ksp, PetscInt n, PetscReal norm, KSPConvergedReason *reason, void *failed)
{
  PetscReal first;
  Vec       b;

  PetscFunctionBeginUser;
  PetscCall(KSPGetRhs(ksp, &b));
  PetscCall(VecNorm(b, NORM_2, &first));
  *reason = norm < 1e-12 * first ? KSP_CONVERGED_RTOL : KSP_CONVERGED_ITERATING;
  if (n == 2 && !*(PetscBool *)failed) *reason = KSP_DIVERGED_DTOL, *(PetscBool *)failed = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSolvers(TestSystem *system)
{
  static const char single[] = "precision: single";
  KSP               solvers[2];
  PetscBool         failed = PETSC_FALSE;

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) PetscCall(CreateSolver(system->A.ours, k ? "0" : "1", &solvers[k]));
  PetscCall(CheckSolves(system, solvers, 1, single));
  PetscCall(CheckSolves(system, solvers, 1e-90, single));
  PetscCall(Scale(system, 1e21));
  PetscCall(CheckSolves(system, solvers, 1e50, single));
  PetscCall(Scale(system, 1e-36));
  PetscCall(CheckSolves(system, solvers, 1, single));
  for (int k = 0; k < 2; k++) PetscCall(KSPSetType(solvers[k], KSPGMRES));
  PetscCall(CheckSolves(system, solvers, 1, "double, since only CG"));
  for (int k = 0; k < 2; k++) PetscCall(KSPSetType(solvers[k], KSPFGMRES));
  PetscCall(CheckSolves(system, solvers, 1, single));
  PetscCall(KSPSetConvergenceTest(solvers[0], FailOnce, &failed, NULL));
  PetscCall(CheckSolves(system, solvers, 1, "slow or failed"));
  PetscCall(KSPDestroy(&solvers[0]));
  PetscCall(CreateSolver(system->A.ours, "1", &solvers[0]));
  PetscCall(KSPSetType(solvers[1], KSPCG));
  PetscCall(CheckSolves(system, solvers, 1, single));
  PetscCall(Scale(system, 1e60));
  PetscCall(CheckSolves(system, solvers, 1, "too inexact"));
  for (int k = 0; k < 2; k++) PetscCall(KSPDestroy(&solvers[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const TestProblem *problem)
{
  PetscBool  productsOnly = PETSC_FALSE;
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-products_only", &productsOnly, NULL));
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(TestSystemLinearize(&system));
  PetscCall(CheckProduct(&system));
  if (!productsOnly) PetscCall(CheckSolvers(&system));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return TestProblemMain(argc, argv, Check);
}
