/* A case on a space, with its vectors, and the comparison of results on it. */
#include "bench.h"

PetscInt CubesForDofs(const Case *kind, PetscInt degree, PetscReal dofs)
{
  const PetscReal nodes_along_edge = PetscCbrtReal(dofs / kind->form->components);

  return PetscMax(1, (PetscInt)((nodes_along_edge - 1) / degree + 0.5));
}

/* PETSc spends about 5 ns on each entry of an element matrix, point and pair of components, and 150 ns to insert it. */
PetscReal ExpectedAIJSeconds(const Case *kind, PetscInt degree, PetscInt n)
{
  const PetscBool tetrahedra = kind->mesh == MESH_TETRAHEDRA;
  const PetscReal components = kind->form->components, points = PetscPowRealInt(degree + 1, DIM);
  const PetscReal nodes = tetrahedra ? (degree + 1.0) * (degree + 2) * (degree + 3) / 6 : points;
  const PetscReal cells = (tetrahedra ? 6 : 1) * PetscPowRealInt(n, DIM);

  return cells * PetscSqr(nodes * components) * (5e-9 * points * PetscSqr(components) + 150e-9);
}

/* Rough values of both signs. VecSetRandom() would start cuRAND on a GPU. */
static PetscErrorCode FillRough(PetscInt seed, PetscReal amplitude, Vec x)
{
  PetscScalar *values;
  PetscInt     size;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(x, &size));
  PetscCall(VecGetArrayWrite(x, &values));
  for (PetscInt64 i = 0; i < size; i++) values[i] = amplitude * (i * (i + seed) % 100003 * 7919 % 2001 - 1000) / 1000;
  PetscCall(VecRestoreArrayWrite(x, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemCreate(const Case *kind, Space *space, Problem *problem)
{
  PetscFunctionBeginUser;
  *problem = (Problem){.kind = kind, .degree = space->degree, .space = space};
  PetscCall(SpaceCreateVec(space, &problem->x));
  PetscCall(VecDuplicate(problem->x, &problem->y));
  PetscCall(VecGetSize(problem->x, &problem->dofs));
  PetscCall(FillRough(0, 1, problem->x));
  if (kind->cloud) PetscCall(CloudCreate(space, kind->cloud, &problem->cloud));
  if (space->dm) {
    PetscCall(DMCreateLocalVector(space->dm, &problem->state));
  } else if (kind->form->deformed) { /* nodes are about 1 / (n degree^2) apart, so strains stay near 0.1 */
    PetscCall(VecDuplicate(problem->x, &problem->state));
    PetscCall(FillRough(1, 0.1 / (space->n * PetscSqr(space->degree)), problem->state));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemDestroy(Problem *problem)
{
  PetscFunctionBeginUser;
  PetscCall(VecDestroy(&problem->reference));
  PetscCall(VecDestroy(&problem->y));
  PetscCall(VecDestroy(&problem->x));
  PetscCall(VecDestroy(&problem->state));
  PetscCall(CloudClear(&problem->cloud));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemCloneDM(const Problem *problem, DM *dm)
{
  PetscSection section;
  PetscDS      ds;

  PetscFunctionBeginUser;
  PetscCall(DMClone(problem->space->dm, dm));
  PetscCall(DMCopyDisc(problem->space->dm, *dm));
  PetscCall(DMGetDS(*dm, &ds));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, problem->kind->form->g0, NULL, NULL, problem->kind->form->g3));
  PetscCall(DMGetLocalSection(problem->space->dm, &section));
  PetscCall(DMSetLocalSection(*dm, section));
  PetscCall(DMGetGlobalSection(problem->space->dm, &section));
  PetscCall(DMSetGlobalSection(*dm, section));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemCreateMatrix(DM dm, MatType type, Mat *A)
{
  PetscBool matrix_free;

  PetscFunctionBeginUser;
  PetscCall(PetscStrcmp(type, MATCEEDGEN, &matrix_free));
  PetscCall(DMSetMatType(dm, type));
  PetscCall(DMSetMatrixPreallocateSkip(dm, matrix_free));
  PetscCall(DMCreateMatrix(dm, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemCreateAIJ(const Settings *settings, const Problem *problem, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(MatCreate(PETSC_COMM_SELF, A));
  PetscCall(MatSetSizes(*A, problem->dofs, problem->dofs, problem->dofs, problem->dofs));
  PetscCall(MatSetType(*A, AIJType(settings)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemCompare(Problem *problem, PetscReal *error)
{
  PetscReal size;

  PetscFunctionBeginUser;
  *error = 0;
  if (!problem->reference) {
    PetscCall(VecDuplicate(problem->y, &problem->reference));
    PetscCall(VecCopy(problem->y, problem->reference));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(VecNorm(problem->reference, NORM_2, &size));
  PetscCall(VecAXPY(problem->y, -1, problem->reference));
  PetscCall(VecNorm(problem->y, NORM_2, error));
  *error /= size;
  problem->agreed += *error < TOLERANCE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemCheck(Problem *problem, const char code[])
{
  PetscReal error;

  PetscFunctionBeginUser;
  PetscCall(ProblemCompare(problem, &error));
  PetscCheck(error < TOLERANCE, PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "%s, degree %" PetscInt_FMT ": %s differs from the first result by %g of its norm, and %g is allowed",
             problem->kind->name, problem->degree, code, (double)error, TOLERANCE);
  PetscFunctionReturn(PETSC_SUCCESS);
}
