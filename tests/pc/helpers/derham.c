#include "derham.h"
#include "support/callbacks.h"

static PetscScalar Coefficient(const PetscReal x[], const PetscScalar constants[], int which)
{
  return constants[which] * (x[0] > 0.5 && x[1] < 0.5 ? constants[STIFFNESS_JUMP + which] : 1);
}

static void Mass(JACOBIAN_PARAMETERS)
{
  for (PetscInt d = 0; d < dim; d++) out[d * dim + d] = Coefficient(x, constants, MASS);
}

static void CurlCurl(JACOBIAN_PARAMETERS)
{
  for (PetscInt i = 0; i < dim; i++)
    for (PetscInt j = 0; j < dim; j++) {
      if (i == j) continue;
      out[((i * dim + i) * dim + j) * dim + j] = Coefficient(x, constants, STIFFNESS);
      out[((i * dim + j) * dim + j) * dim + i] = -Coefficient(x, constants, STIFFNESS);
    }
}

static void GradDiv(JACOBIAN_PARAMETERS)
{
  for (PetscInt i = 0; i < dim; i++)
    for (PetscInt j = 0; j < dim; j++) out[((i * dim + j) * dim + i) * dim + j] = Coefficient(x, constants, STIFFNESS);
}

static void Divergence(JACOBIAN_PARAMETERS)
{
  for (PetscInt d = 0; d < dim; d++) out[d * dim + d] = -1;
}

static void Storage(JACOBIAN_PARAMETERS)
{
  out[0] = -constants[STORAGE];
}

static void Impedance(POINT_STATE, PetscReal shift, const PetscReal x[], const PetscReal n[], POINT_RESULT)
{
  for (PetscInt k = 0; k < dim * dim; k++) out[k] = 10 * ((k / dim == k % dim) - n[k / dim] * n[k % dim]);
}

static PetscErrorCode AddImpedance(DM dm, PetscDS ds, DMLabel sides)
{
  const PetscInt top = TEST_TOP;
  PetscWeakForm  form;
  PetscInt       number;

  PetscFunctionBeginUser;
  PetscCall(DMAddBoundary(dm, DM_BC_NATURAL, "top", sides, 1, &top, 0, 0, NULL, NULL, NULL, NULL, &number));
  PetscCall(PetscDSGetBoundary(ds, number, &form, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
  PetscCall(PetscWeakFormSetIndexBdJacobian(form, sides, top, 0, 0, 0, 0, Impedance, 0, NULL, 0, NULL, 0, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestDeRhamCreate(const TestProblem *problem, TestDeRham *s)
{
  const PetscInt sides[] = {TEST_BOTTOM, TEST_WALLS, TEST_TOP};
  DMLabel        label;
  PetscDS        ds;

  PetscFunctionBeginUser;
  PetscCall(TestMeshCreate(problem, &s->dm));
  PetscCall(TestSpacesCreate(problem, s->dm));
  PetscCall(DMGetDS(s->dm, &ds));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, Mass, NULL, NULL,
                               problem->fields > 1                 ? NULL
                               : problem->space[0] == TEST_NEDELEC ? CurlCurl
                                                                   : GradDiv));
  if (problem->fields > 1) {
    PetscCall(PetscDSSetJacobian(ds, 0, 1, NULL, NULL, Divergence, NULL));
    PetscCall(PetscDSSetJacobian(ds, 1, 0, NULL, Divergence, NULL, NULL));
    PetscCall(PetscDSSetJacobian(ds, 1, 1, Storage, NULL, NULL, NULL));
  }
  PetscCall(DMGetLabel(s->dm, "sides", &label));
  if (problem->constrained[0])
    PetscCall(DMAddBoundary(s->dm, DM_BC_ESSENTIAL, "walls", label, 1 + problem->constrained[0], sides, 0, 0, NULL,
                            NULL, NULL, NULL, NULL));
  if (problem->boundary) PetscCall(AddImpedance(s->dm, ds, label));
  PetscCall(DMSetMatType(s->dm, MATAIJ));
  PetscCall(DMCreateMatrix(s->dm, &s->aij));
  PetscCall(DMSetMatType(s->dm, MATCEEDGEN));
  PetscCall(DMCreateMatrix(s->dm, &s->ours));
  PetscCall(MatCeedGenSetStrict(s->ours, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestDeRhamDestroy(TestDeRham *s)
{
  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&s->ours));
  PetscCall(MatDestroy(&s->aij));
  PetscCall(DMDestroy(&s->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestDeRhamSetCoefficients(TestDeRham *s, const PetscScalar coefficients[])
{
  PetscDS ds;
  Vec     u;

  PetscFunctionBeginUser;
  PetscCall(DMGetDS(s->dm, &ds));
  PetscCall(PetscDSSetConstants(ds, NUM_COEFFICIENTS, (PetscScalar *)coefficients));
  PetscCall(DMCreateLocalVector(s->dm, &u));
  PetscCall(DMPlexSNESComputeJacobianFEM(s->dm, u, s->aij, s->aij, NULL));
  PetscCall(CeedGenComputeJacobianFEM(s->dm, u, s->ours, s->ours, NULL));
  PetscCall(VecDestroy(&u));
  PetscFunctionReturn(PETSC_SUCCESS);
}
