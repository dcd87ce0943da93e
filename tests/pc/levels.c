/* After each update, the finest level has AIJ's diagonal and computes it once, and each of GAMG's matrices is the
   product of P^T with A P. They have `-modes` unknowns at a node; without that option, the first has no blocks, and
   is left to PETSc's routine. `-stray` adds an entry outside the blocks. */
// run: solid 1 cpu,gpu -shape hexahedron -cells 9,9,9 -components 3 -form elastic -terms 8 -constrained 7 -modes 6
// run: plane 1 cpu,gpu -cells 24,24 -degree 2 -components 2 -form elastic -terms 8 -constrained 3 -modes 3
// run: translations 1 cpu -cells 6,6 -degree 2 -components 3 -form elastic -terms 8 -constrained 7 -modes 3
// run: stray-entry 1 cpu -cells 24,24 -degree 1 -components 2 -form elastic -terms 8 -constrained 3 -strict 0 -stray
// run: half-constrained 1 cpu -cells 24,24 -degree 2 -components 2 -form elastic -terms 8 -constrained 1
// run: scalar 2 cpu,gpu -cells 24,24 -degree 2 -form constant -terms 8 -constrained 1
#include "support/compare.h"
#include "support/events.h"
#include "support/main.h"
#include <ceedgen.h>
#include <petsc/private/matimpl.h>

static PetscErrorCode CheckDiagonal(PC mg, Mat aij)
{
  PetscInt before, after;
  Mat      finest;

  PetscFunctionBeginUser;
  PetscCall(PCGetOperators(mg, NULL, &finest));
  PetscCall(TestCountLaunches(&before));
  PetscCall(TestCheckDiagonal("the finest level", (TestPair){finest, aij}, 0));
  PetscCall(TestCountLaunches(&after));
  EXPECT(after == before, "The diagonal was computed again after the set-up");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetMatrix(PC mg, PetscInt level, Mat *mat)
{
  KSP solver;

  PetscFunctionBeginUser;
  PetscCall(PCMGGetSmoother(mg, level, &solver));
  PetscCall(KSPGetOperators(solver, NULL, mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckProducts(PC gamg)
{
  PetscInt count, modes = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-modes", &modes, NULL));
  PetscCall(PCMGGetLevels(gamg, &count));
  EXPECT(count > 2, "GAMG has only %" PetscInt_FMT " levels", count);
  for (PetscInt k = 1; k < count; k++) {
    Mat       A, P, AP, found, expected;
    PetscBool onHost;

    PetscCall(GetMatrix(gamg, k, &A));
    PetscCall(GetMatrix(gamg, k - 1, &found));
    PetscCall(PCMGGetInterpolation(gamg, k, &P));
    PetscCall(MatMatMult(A, P, MAT_INITIAL_MATRIX, PETSC_DETERMINE, &AP));
    PetscCall(MatTransposeMatMult(P, AP, MAT_INITIAL_MATRIX, PETSC_DETERMINE, &expected));
    PetscCall(TestCompareEntries("a coarser matrix", found, expected, 0));
    PetscCall(MatDestroy(&AP));
    PetscCall(MatDestroy(&expected));
    PetscCall(PetscObjectTypeCompare((PetscObject)A, MATSEQAIJ, &onHost));
    /* MatPtAP() sets this flag in the products that it creates */
    if (onHost && (modes || k == count - 1)) EXPECT_TRUE(found->product->api_user == !modes);
    EXPECT_TRUE(!modes || found->rmap->bs == modes);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddStrayEntry(Mat mat)
{
  PetscFunctionBeginUser;
  PetscCall(MatSetOption(mat, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatSetValue(mat, 0, mat->cmap->N - 1, 1e-3, ADD_VALUES));
  PetscCall(MatSetValue(mat, mat->cmap->N - 1, 0, 1e-3, ADD_VALUES));
  PetscCall(MatAssemblyBegin(mat, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(mat, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const TestProblem *problem)
{
  TestSystem system;
  PetscBool  stray;
  KSP        coarse;
  PC         pc, mg, gamg;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(TestSystemLinearize(&system));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-stray", &stray));
  for (int k = 0; k < 2 * stray; k++) PetscCall(AddStrayEntry(k ? system.A.aij : system.A.ours));
  PetscCall(
      PetscOptionsInsertString(NULL, "-pc_type ceedpmg -mg_coarse_pc_type gamg -mg_coarse_pc_gamg_coarse_eq_limit 10"));
  PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
  PetscCall(PCSetOperators(pc, system.A.ours, system.A.ours));
  PetscCall(PCSetFromOptions(pc));
  for (int update = 0; update < 3; update++) {
    PetscCall(PCSetUp(pc));
    PetscCall(PCCeedPMGGetMG(pc, &mg));
    PetscCall(CheckDiagonal(mg, system.A.aij));
    PetscCall(PCMGGetCoarseSolve(mg, &coarse));
    PetscCall(KSPGetPC(coarse, &gamg));
    PetscCall(CheckProducts(gamg));
    for (int k = 0; k < 2; k++) PetscCall((update ? MatScale : MatShift)(k ? system.A.aij : system.A.ours, 0.5));
  }
  PetscCall(PCDestroy(&pc));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return TestProblemMain(argc, argv, Check);
}
