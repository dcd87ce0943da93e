/* The fused cycle on GAMG's levels gives what PETSc's own gives, without a product of PETSc's, and follows an update.
 */
// run: scalar 1 cpu,gpu -cells 40,40 -degree 1 -form constant -terms 8 -constrained 1
// run: two-cycles 1 cpu,gpu -cells 40,40 -degree 1 -form constant -terms 8 -constrained 1
// -mg_coarse_pc_mg_multiplicative_cycles 2 -mg_coarse_mg_levels_ksp_max_it 3
// run: elasticity 1 gpu -cells 30,30 -degree 1 -components 2 -form elastic -terms 8 -constrained 3
#include "support/compare.h"
#include "support/diffusion.h"

static PetscErrorCode CreatePC(Mat mat, const char unfused[], PC *pc)
{
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsInsertString(NULL, "-pc_type ceedpmg -mg_coarse_pc_type gamg"));
  PetscCall(PetscOptionsSetValue(NULL, "-pc_ceedpmg_unfused", unfused));
  PetscCall(PCCreate(PETSC_COMM_WORLD, pc));
  PetscCall(PCSetOperators(*pc, mat, mat));
  PetscCall(PCSetFromOptions(*pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* pcs[0] is fused, if indices have 32 bits. */
static PetscErrorCode Compare(TestSystem *system, PC pcs[2])
{
  Vec b, x[2];

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(system->A.ours, &x[0], &b));
  PetscCall(VecDuplicate(b, &x[1]));
  PetscCall(TestRandomFill(&system->random, b));
  for (int k = 0; k < 2; k++) {
    PetscInt products = 0;

    PetscCall(PCApply(pcs[k], b, x[k]));
    PetscCall(TestFillNaN(x[k]));
    PetscCall(TestCountSince("MatMult", &products));
    PetscCall(PCApply(pcs[k], b, x[k]));
    PetscCall(TestCountSince("MatMult", &products));
    EXPECT(k || PetscDefined(USE_64BIT_INDICES) ? products > 4 : !products,
           "Cycle %d has %" PetscInt_FMT " of PETSc's products", k, products);
  }
  PetscCall(TestCompareVecs("the cycle", x[0], x[1], 0));
  for (int k = 0; k < 3; k++) PetscCall(VecDestroy(k < 2 ? &x[k] : &b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const TestProblem *problem)
{
  TestSystem system;
  PC         pcs[2];

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(TestSystemLinearizeOurs(&system, system.A.ours, system.P.ours));
  for (int k = 0; k < 2; k++) PetscCall(CreatePC(system.A.ours, k ? "1" : "0", &pcs[k]));
  PetscCall(Compare(&system, pcs));
  PetscCall(MatShift(system.A.ours, 0.5));
  PetscCall(Compare(&system, pcs));
  for (int k = 0; k < 2; k++) PetscCall(PCDestroy(&pcs[k]));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return TestProblemMain(argc, argv, Check);
}
