/* After a Jacobian has been refused, the next one is right. The Mats are strict, so a fallback is a refusal too. */
// run: after-refusal 1 cpu,gpu -cases robin
#include "support/compare.h"
#include <petscdmfield.h>

static PetscErrorCode Refused(const char *what, TestSystem *system)
{
  PetscErrorCode code;

  PetscFunctionBeginUser;
  PetscCall(TestCatchBegin());
  code = CeedGenComputeJacobianFEM(system->dm, system->u, system->A.ours, system->P.ours, NULL);
  PetscCall(TestCatchEnd(NULL));
  PetscCheck(code, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "%s was accepted", what);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AuxiliaryWithoutDM(TestSystem *system)
{
  Vec bare;

  PetscFunctionBeginUser;
  PetscCall(VecCreateSeq(PETSC_COMM_SELF, 100, &bare));
  PetscCall(DMSetAuxiliaryVec(system->dm, NULL, 0, 0, bare));
  PetscCall(VecDestroy(&bare));
  PetscCall(Refused("An auxiliary Vec without a DM", system));
  PetscCall(DMSetAuxiliaryVec(system->dm, NULL, 0, 0, system->auxiliary));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OwnCoordinateField(TestSystem *system)
{
  DMField field;
  Vec     x, larger;
  DM      coordinates;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinateDM(system->dm, &coordinates));
  PetscCall(DMGetCoordinatesLocal(system->dm, &x));
  PetscCall(VecDuplicate(x, &larger));
  PetscCall(VecAXPBY(larger, 1.01, 0, x));
  PetscCall(DMFieldCreateDS(coordinates, 0, larger, &field));
  PetscCall(DMSetCoordinateField(system->dm, field));
  PetscCall(DMFieldDestroy(&field));
  PetscCall(VecDestroy(&larger));
  PetscCall(Refused("A coordinate field that differs from the coordinates", system));
  PetscCall(DMSetCoordinateField(system->dm, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc keeps the geometry of its first Jacobian, so that comes last. */
static PetscErrorCode Check(const TestProblem *problem)
{
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(AuxiliaryWithoutDM(&system));
  PetscCall(TestSystemLinearizeOurs(&system, system.A.ours, system.P.ours));
  PetscCall(OwnCoordinateField(&system));
  PetscCall(TestSystemLinearize(&system));
  PetscCall(TestCheckSystem("After the refusals", &system));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return TestProblemMain(argc, argv, Check);
}
