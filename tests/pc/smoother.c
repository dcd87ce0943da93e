/* The fused smoother of ceedpmg gives what PETSc's Chebyshev iteration gives, and without its vector operations. */
// run: elasticity 1 cpu,gpu -cells 6,5 -components 2 -form elastic -terms 8 -degree 2 -constrained 3
// run: parallel 2 cpu*,gpu -cells 6,5 -degree 4 -form constant -terms 8 -constrained 1
// run: given-eigenvalues 1 cpu,gpu -degree 2 -form constant -terms 8 -mg_levels_ksp_chebyshev_eigenvalues 0.3,2.5
// run: given-transform 1 cpu,gpu -degree 2 -form constant -terms 8 -mg_levels_ksp_chebyshev_esteig 0.1,0.2,0.3,1.2
// run: schwarz 2 cpu,gpu -cells 6,5 -components 2 -form elastic -terms 8 -degree 3 -constrained 1 -layout shuffled
// -mg_levels_pc_type ceedschwarz
// run: schwarz-at-points 1 cpu*,gpu -degree 4 -form per_point -terms 9 -mg_levels_pc_type ceedschwarz
#include "support/compare.h"
#include "support/diffusion.h"

static PetscErrorCode CreatePC(Mat mat, const char unfused[], PC *pc, KSP *smoother)
{
  PetscInt levels;
  PC       mg;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-pc_ceedpmg_unfused", unfused));
  PetscCall(PCCreate(PETSC_COMM_WORLD, pc));
  PetscCall(PCSetOperators(*pc, mat, mat));
  PetscCall(PCSetType(*pc, PCCEEDPMG));
  PetscCall(PCSetFromOptions(*pc));
  PetscCall(PCSetUp(*pc));
  PetscCall(PCCeedPMGGetMG(*pc, &mg));
  PetscCall(PCMGGetLevels(mg, &levels));
  PetscCall(PCMGGetSmoother(mg, levels - 1, smoother));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* smoothers[0] is fused. */
static PetscErrorCode Compare(TestSystem *system, KSP smoothers[2], PetscInt steps, PetscBool guess)
{
  PetscReal size, error;
  Vec       b, x[2];

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(system->A.ours, &x[0], &b));
  PetscCall(VecDuplicate(b, &x[1]));
  PetscCall(TestRandomFill(&system->random, b));
  PetscCall(TestRandomFill(&system->random, x[0]));
  PetscCall(VecCopy(x[0], x[1]));
  for (int k = 0; k < 2; k++) {
    PetscInt applications = 0;

    PetscCall(KSPSetTolerances(smoothers[k], PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, steps));
    PetscCall(KSPSetInitialGuessNonzero(smoothers[k], guess));
    PetscCall(TestCountSince("PCApply", &applications));
    PetscCall(KSPSolve(smoothers[k], b, x[k]));
    PetscCall(TestCountSince("PCApply", &applications));
    EXPECT(applications == k * steps, "Smoother %d applied its PC %" PetscInt_FMT " times", k, applications);
  }
  PetscCall(VecNorm(x[1], NORM_2, &size));
  PetscCall(VecAXPY(x[0], -1, x[1]));
  PetscCall(VecNorm(x[0], NORM_2, &error));
  EXPECT(error <= 1e-11 * size, "After %" PetscInt_FMT " steps the two differ by %g", steps, error / size);
  for (int k = 0; k < 3; k++) PetscCall(VecDestroy(k < 2 ? &x[k] : &b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A V-cycle starts each level from zero, which needs no product; and it follows a change of a smoother's PC. */
static PetscErrorCode CompareCycles(TestSystem *system, PC pcs[2], KSP smoothers[2], PCType type)
{
  PetscInt  residuals[2] = {0, 0};
  PetscReal size, error;
  Vec       b, x[2];
  PC        inner;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(system->A.ours, &x[0], &b));
  PetscCall(VecDuplicate(b, &x[1]));
  PetscCall(TestRandomFill(&system->random, b));
  for (int k = 0; k < 2; k++) {
    PetscCall(KSPGetPC(smoothers[k], &inner));
    if (type) PetscCall(PCSetType(inner, type));
    PetscCall(PCApply(pcs[k], b, x[k]));
    PetscCall(TestCountSince("MatResidual", &residuals[k]));
    PetscCall(PCApply(pcs[k], b, x[k]));
    PetscCall(TestCountSince("MatResidual", &residuals[k]));
  }
  EXPECT(type || residuals[0] <= 2 * residuals[1], "A fused cycle has %" PetscInt_FMT " residuals", residuals[0]);
  PetscCall(VecNorm(x[1], NORM_2, &size));
  PetscCall(VecAXPY(x[0], -1, x[1]));
  PetscCall(VecNorm(x[0], NORM_2, &error));
  EXPECT(error <= 1e-10 * size, "The two cycles differ by %g", error / size);
  for (int k = 0; k < 3; k++) PetscCall(VecDestroy(k < 2 ? &x[k] : &b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const TestProblem *problem)
{
  TestSystem system;
  KSP        smoothers[2];
  PC         pcs[2];

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(TestSystemLinearizeOurs(&system, system.A.ours, system.P.ours));
  PetscCall(MatScale(system.A.ours, 3));
  PetscCall(MatShift(system.A.ours, 0.5));
  for (int k = 0; k < 2; k++) PetscCall(CreatePC(system.A.ours, k ? "1" : "0", &pcs[k], &smoothers[k]));
  for (PetscInt k = 0; k < 10; k++) PetscCall(Compare(&system, smoothers, 1 + k / 2, (PetscBool)(k % 2)));
  for (int k = 0; k < 2; k++) PetscCall(CompareCycles(&system, pcs, smoothers, k ? PCNONE : NULL));
  for (int k = 0; k < 2; k++) PetscCall(PCDestroy(&pcs[k]));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return TestProblemMain(argc, argv, Check);
}
