/* With -mat_ceedgen_deterministic, results are right and are the same bit for bit, 100 times over. The emulator runs
   threads in both orders, and only a real GPU varies the order of blocks. */
// run: quadrilaterals 1 emulator -cases quads -mat_ceedgen_deterministic -rounds 2
// run: hexahedra-rt-robin 1 emulator* -cases laplace,rt,robin -mat_ceedgen_deterministic -rounds 2
// run: parallel 2 emulator*,gpu -cases vector,stokes -mat_ceedgen_deterministic -rounds 2
// run: hundred-rounds 1 gpu -cases laplace,rt,robin,tets,elastic,stokes -mat_ceedgen_deterministic
// run: large-mesh 1 gpu -shape hexahedron -cells 14,13,12 -degree 2 -form constant -terms 8 -mat_ceedgen_deterministic
// run: scattered-partition 4 emulator*,gpu -cases laplace -partition scattered -cells 4,4,3 -degree 3
//      -mat_ceedgen_deterministic
#include "support/compare.h"
#include <petsc/private/petscimpl.h>

typedef enum { PRODUCT, TRANSPOSE, DIAGONAL, ASSEMBLY, NUM_RESULTS } Result;

static PetscErrorCode Compute(Mat mat, Result result, Vec x, Vec y)
{
  Mat aij;

  PetscFunctionBeginUser;
  if (result == PRODUCT) PetscCall(MatMult(mat, x, y));
  if (result == TRANSPOSE) PetscCall(MatMultTranspose(mat, x, y));
  if (result == DIAGONAL) PetscCall(MatGetDiagonal(mat, y));
  if (result == ASSEMBLY) {
    PetscCall(PetscObjectStateIncrease((PetscObject)mat)); /* so that no kept copy is used */
    PetscCall(MatConvert(mat, MATAIJ, MAT_INITIAL_MATRIX, &aij));
    PetscCall(MatBindToCPU(aij, PETSC_TRUE)); /* cuSPARSE's own sums vary */
    PetscCall(MatMult(aij, x, y));
    PetscCall(MatDestroy(&aij));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const TestProblem *problem)
{
  static const char *const names[] = {"product", "transposed product", "diagonal", "assembly"};
  TestSystem               system;
  PetscInt                 rounds = 100;
  Vec                      x, first, again;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-rounds", &rounds, NULL));
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(TestSystemLinearize(&system));
  PetscCall(TestCheckSystem("In a fixed order", &system));
  PetscCall(MatCreateVecs(system.A.ours, &x, &first));
  PetscCall(VecDuplicate(first, &again));
  PetscCall(TestRandomFill(&system.random, x));
  for (Result result = PRODUCT; result < NUM_RESULTS; result++) {
    PetscCall(Compute(system.A.ours, result, x, first));
    for (PetscInt round = 1; round < (result == ASSEMBLY ? PetscMin(rounds, 4) : rounds); round++) {
      PetscBool equal;

      PetscCall(Compute(system.A.ours, result, x, again));
      PetscCall(VecEqual(first, again, &equal));
      PetscCheck(equal, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "The %s differs in round %" PetscInt_FMT, names[result],
                 round);
    }
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&first));
  PetscCall(VecDestroy(&again));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return TestProblemMain(argc, argv, Check);
}
