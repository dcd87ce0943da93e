/* A running average of Jacobians stays right and stays small, and a Mat keeps its options through all its forms. */
// run: serial 1 cpu,gpu -cases vector
// run: parallel 2 cpu,emulator*,gpu -cases vector
#include "mat/shell.h"
#include "support/compare.h"
#include "support/diffusion.h"

/* With `scaled`, each Jacobian has a scaling of its own, so that no two can be added by their coefficients. */
static PetscErrorCode CheckAverage(const TestProblem *problem, PetscBool scaled)
{
  TestSystem         system;
  TestPair           average;
  const OperatorSum *sum;
  Vec                scaling;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(TestSystemLinearize(&system));
  PetscCall(MatDuplicate(system.P.ours, MAT_COPY_VALUES, &average.ours));
  PetscCall(MatDuplicate(system.P.aij, MAT_COPY_VALUES, &average.aij));
  PetscCall(MatCeedGenSetStrict(average.ours, !scaled));
  PetscCall(MatCreateVecs(average.aij, &scaling, NULL));
  for (int step = 0; step < 40; step++) {
    PetscCall(TestSystemRandomize(&system, system.u));
    PetscCall(TestSystemSetConstant(&system, TEST_FACTOR, 1 + 0.1 * step));
    PetscCall(TestSystemLinearize(&system));
    PetscCall(TestRandomFill(&system.random, scaling));
    for (int ours = 0; ours < 2; ours++) {
      if (scaled) PetscCall(MatDiagonalScale(ours ? system.P.ours : system.P.aij, scaling, NULL));
      PetscCall(MatScale(ours ? average.ours : average.aij, 0.9));
      PetscCall(
          MatAXPY(ours ? average.ours : average.aij, 0.1, ours ? system.P.ours : system.P.aij, SAME_NONZERO_PATTERN));
    }
  }
  PetscCall(MatCeedGenGetSum(average.ours, &sum));
  EXPECT(sum->numTerms == (scaled ? 32 : 1) && !sum->extra == !scaled, "The sum has %" PetscInt_FMT " terms",
         sum->numTerms);
  PetscCall(TestCheckPair("A running average", &system.random, average));
  PetscCall(TestCheckPair("Its last Jacobian", &system.random, system.P));
  PetscCall(VecDestroy(&scaling));
  PetscCall(MatDestroy(&average.ours));
  PetscCall(MatDestroy(&average.aij));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectKeeps(const char what[], Mat aij, PetscBool keeps)
{
  const PetscInt row = 3;
  MatInfo        before, after;

  PetscFunctionBeginUser;
  PetscCall(MatGetInfo(aij, MAT_GLOBAL_SUM, &before));
  PetscCall(MatZeroRows(aij, 1, &row, 1, NULL, NULL));
  PetscCall(MatGetInfo(aij, MAT_GLOBAL_SUM, &after));
  EXPECT((after.nz_used == before.nz_used) == keeps, "%s: MatZeroRows() leaves %g of %g entries", what, after.nz_used,
         before.nz_used);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The system's Mats have MAT_KEEP_NONZERO_PATTERN. */
static PetscErrorCode CheckKeptPattern(const TestProblem *problem)
{
  TestSystem system;
  PetscInt   size;
  Mat        mat;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(TestSystemLinearize(&system));
  PetscCall(MatConvert(system.P.ours, MATAIJ, MAT_INITIAL_MATRIX, &mat));
  PetscCall(ExpectKeeps("A conversion", mat, PETSC_TRUE));
  PetscCall(MatCopy(system.P.ours, mat, SAME_NONZERO_PATTERN));
  PetscCall(TestCompareEntries("A copy", mat, system.P.aij, 0));
  PetscCall(ExpectKeeps("A copy", mat, PETSC_TRUE));
  PetscCall(MatDestroy(&mat));
  for (int keeps = 0; keeps < 2; keeps++) {
    PetscCall(DMCreateMatrix(system.dm, &mat));
    PetscCall(MatSetOption(mat, MAT_KEEP_NONZERO_PATTERN, keeps));
    PetscCall(MatConvert(system.P.ours, MATAIJ, MAT_REUSE_MATRIX, &mat));
    PetscCall(ExpectKeeps("A conversion into the DM's AIJ", mat, keeps));
    PetscCall(MatDestroy(&mat));
  }
  PetscCall(MatGetLocalSize(system.P.aij, &size, NULL));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &mat));
  PetscCall(MatSetSizes(mat, size, size, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetType(mat, MATCEEDGEN));
  PetscCall(MatSetFromOptions(mat));
  PetscCall(MatSetOption(mat, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
  PetscCall(TestSystemLinearizeOurs(&system, mat, mat));
  PetscCall(MatConvert(mat, MATAIJ, MAT_INPLACE_MATRIX, &mat));
  PetscCall(ExpectKeeps("A Mat that had the option before its first Jacobian", mat, PETSC_TRUE));
  PetscCall(MatDestroy(&mat));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const TestProblem *problem)
{
  PetscFunctionBeginUser;
  PetscCall(CheckAverage(problem, PETSC_FALSE));
  PetscCall(CheckAverage(problem, PETSC_TRUE));
  PetscCall(CheckKeptPattern(problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return TestProblemMain(argc, argv, Check);
}
