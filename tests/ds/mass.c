/* The mass matrix and the lumped one against PETSc's, which are taken from a twin without a Jacobian: PETSc adds
   some of its terms to the mass. */
// run: conditions-and-fields 2 cpu,emulator*,gpu -cases triangles,stokes
// run: other-cells 2 cpu*,gpu -cases segments,hexes,curved,lobatto,periodic,empty_rank,tets,surface,rt,nedelec
#include "support/compare.h"

static PetscErrorCode Check(const TestProblem *problem)
{
  TestProblem plain = *problem;
  TestSystem  system, twin;
  TestPair    pair;
  Vec         found[2], expected[2];
  PetscInt    count;
  PetscBool   ours;

  PetscFunctionBeginUser;
  PetscCall(PetscArrayzero(plain.terms, LENGTH(plain.terms)));
  plain.preconditioner = 0;
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(TestSystemCreate(&plain, &twin));
  PetscCall(DMCreateMassMatrix(twin.dm, twin.dm, &pair.aij));
  PetscCall(DMCreateMassMatrixLumped(twin.dm, &expected[0], &expected[1]));

  PetscCall(TestCountEvent("DMPlexJacobianFE", &count));
  PetscCall(DMSetMatType(system.dm, MATCEEDGEN));
  PetscCall(DMCreateMassMatrix(system.dm, system.dm, &pair.ours));
  PetscCall(DMCreateMassMatrixLumped(system.dm, &found[0], &found[1]));
  PetscCall(TestCountSince("DMPlexJacobianFE", &count));
  PetscCall(PetscObjectTypeCompare((PetscObject)pair.ours, MATCEEDGEN, &ours));
  EXPECT_TRUE(ours && !count);
  PetscCall(TestSystemDestroy(&system)); /* the Mat outlives its DM */

  PetscCall(TestCheckPair("The mass matrix", &twin.random, pair));
  for (int k = 0; k < 2; k++) {
    PetscCall(TestCompareVecs(k ? "The global lumped mass" : "The local lumped mass", found[k], expected[k], 0));
    PetscCall(VecDestroy(&found[k]));
    PetscCall(VecDestroy(&expected[k]));
  }
  PetscCall(MatDestroy(&pair.ours));
  PetscCall(MatDestroy(&pair.aij));
  PetscCall(TestSystemDestroy(&twin));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return TestProblemMain(argc, argv, Check);
}
