/* A mesh with a weak form and vectors, and the comparison of results on it. */
#include "bench.h"

#define JACOBIAN_PARAMETERS \
  PetscInt dim, PetscInt Nf, PetscInt NfAux, const PetscInt uOff[], const PetscInt uOff_x[], const PetscScalar u[], \
      const PetscScalar u_t[], const PetscScalar u_x[], const PetscInt aOff[], const PetscInt aOff_x[], \
      const PetscScalar a[], const PetscScalar a_t[], const PetscScalar a_x[], PetscReal t, PetscReal shift, \
      const PetscReal x[], PetscInt n, const PetscScalar constants[]

static void Laplace(JACOBIAN_PARAMETERS, PetscScalar g3[])
{
  for (PetscInt d = 0; d < DIM; d++) g3[d * DIM + d] = 1;
}

/* g3[i][j][a][b] = lambda d_ia d_jb + mu (d_ij d_ab + d_ib d_ja) */
static void Elasticity(JACOBIAN_PARAMETERS, PetscScalar g3[])
{
  const PetscReal lambda = 1.7, mu = 0.9;

  for (PetscInt i = 0; i < DIM; i++) {
    for (PetscInt j = 0; j < DIM; j++) {
      g3[((i * DIM + j) * DIM + i) * DIM + j] += lambda;
      g3[((i * DIM + i) * DIM + j) * DIM + j] += mu;
      g3[((i * DIM + j) * DIM + j) * DIM + i] += mu;
    }
  }
}

static const struct {
  PetscInt         components;
  PetscPointJacFn *g3;
} forms[] = {
    [FORM_LAPLACE]    = {1, Laplace},
    [FORM_ELASTICITY] = {DIM, Elasticity},
};

PetscInt CubesForDofs(const Case *kind, PetscInt degree, PetscReal dofs)
{
  const PetscReal nodes_along_edge = PetscCbrtReal(dofs / forms[kind->form].components);

  return PetscMax(1, (PetscInt)((nodes_along_edge - 1) / degree + 0.5));
}

/* PETSc spends about 5 ns on each entry of an element matrix, point and pair of components, and 150 ns to insert it. */
PetscReal ExpectedAIJSeconds(const Case *kind, PetscInt degree, PetscInt n)
{
  const PetscBool tetrahedra = kind->mesh == MESH_TETRAHEDRA;
  const PetscReal components = forms[kind->form].components, points = PetscPowRealInt(degree + 1, DIM);
  const PetscReal nodes = tetrahedra ? (degree + 1.0) * (degree + 2) * (degree + 3) / 6 : points;
  const PetscReal cells = (tetrahedra ? 6 : 1) * PetscPowRealInt(n, DIM);

  return cells * PetscSqr(nodes * components) * (5e-9 * points * PetscSqr(components) + 150e-9);
}

static PetscErrorCode SetForm(DM dm, const Case *kind, PetscInt degree)
{
  const PetscBool simplex = kind->mesh == MESH_TETRAHEDRA;
  PetscFE         fe;
  PetscDS         ds;

  PetscFunctionBeginUser;
  PetscCall(
      PetscFECreateLagrange(PETSC_COMM_SELF, DIM, forms[kind->form].components, simplex, degree, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, NULL, NULL, NULL, forms[kind->form].g3));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rough values of both signs. VecSetRandom() would start cuRAND on a GPU. */
static PetscErrorCode FillOperand(Vec x)
{
  PetscScalar *values;
  PetscInt     size;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(x, &size));
  PetscCall(VecGetArrayWrite(x, &values));
  for (PetscInt64 i = 0; i < size; i++) values[i] = (PetscReal)(i * i % 100003 * 7919 % 2001 - 1000) / 1000;
  PetscCall(VecRestoreArrayWrite(x, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemCreate(const Settings *settings, const Case *kind, PetscInt degree, PetscInt n, Problem *problem)
{
  PetscFunctionBeginUser;
  *problem = (Problem){.kind = kind, .degree = degree};
  PetscCall(MeshCreate(kind->mesh, n, &problem->dm));
  PetscCall(SetForm(problem->dm, kind, degree));
  PetscCall(DMSetVecType(problem->dm, settings->on_gpu ? VECCUDA : VECSTANDARD));
  PetscCall(DMCreateLocalVector(problem->dm, &problem->state));
  PetscCall(DMCreateGlobalVector(problem->dm, &problem->x));
  PetscCall(VecDuplicate(problem->x, &problem->y));
  PetscCall(VecGetSize(problem->x, &problem->dofs));
  PetscCall(FillOperand(problem->x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemDestroy(Problem *problem)
{
  PetscFunctionBeginUser;
  PetscCall(VecDestroy(&problem->reference));
  PetscCall(VecDestroy(&problem->y));
  PetscCall(VecDestroy(&problem->x));
  PetscCall(VecDestroy(&problem->state));
  PetscCall(DMDestroy(&problem->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemCloneDM(const Problem *problem, DM *dm)
{
  PetscSection section;

  PetscFunctionBeginUser;
  PetscCall(DMClone(problem->dm, dm));
  PetscCall(DMCopyDisc(problem->dm, *dm));
  PetscCall(DMGetLocalSection(problem->dm, &section));
  PetscCall(DMSetLocalSection(*dm, section));
  PetscCall(DMGetGlobalSection(problem->dm, &section));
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

PetscErrorCode ProblemCheck(Problem *problem, const char code[])
{
  const PetscReal tolerance = 1e-11;
  PetscReal       size, difference;

  PetscFunctionBeginUser;
  if (!problem->reference) {
    PetscCall(VecDuplicate(problem->y, &problem->reference));
    PetscCall(VecCopy(problem->y, problem->reference));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(VecNorm(problem->reference, NORM_2, &size));
  PetscCall(VecAXPY(problem->y, -1, problem->reference));
  PetscCall(VecNorm(problem->y, NORM_2, &difference));
  PetscCheck(difference < tolerance * size, PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "%s, degree %" PetscInt_FMT ": %s differs from the first result by %g of its norm, and %g is allowed",
             problem->kind->name, problem->degree, code, (double)(difference / size), (double)tolerance);
  problem->agreed++;
  PetscFunctionReturn(PETSC_SUCCESS);
}
