#include "diffusion.h"
#include "callbacks.h"
#include <petscds.h>

/* u_t - div((1 + u^2) grad u) + u = 1 + 3 x y^2, with natural boundary conditions */
static void F0(POINT_STATE, const PetscReal x[], POINT_RESULT)
{
  out[0] = (u_t ? u_t[0] : 0) + u[0] - 1 - 3 * x[0] * x[1] * x[1];
}

static void F1(POINT_STATE, const PetscReal x[], POINT_RESULT)
{
  for (PetscInt d = 0; d < dim; d++) out[d] = (1 + u[0] * u[0]) * u_x[d];
}

/* Writes past its one entry, which PETSc has room for and ignores. */
static void G0(POINT_STATE, PetscReal shift, const PetscReal x[], POINT_RESULT)
{
  for (int k = 0; k < 8; k++) out[k] = 1 + shift;
}

static void G2(POINT_STATE, PetscReal shift, const PetscReal x[], POINT_RESULT)
{
  for (PetscInt d = 0; d < dim; d++) out[d] = 2 * u[0] * u_x[d];
}

static void G3(POINT_STATE, PetscReal shift, const PetscReal x[], POINT_RESULT)
{
  for (PetscInt d = 0; d < dim; d++) out[d * dim + d] = 1 + u[0] * u[0];
}

PetscErrorCode TestPushOptions(const char options[], const char more[], PetscOptions *database)
{
  char backend[16] = "auto";

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_ceedgen_backend", backend, sizeof backend, NULL));
  PetscCall(PetscOptionsCreate(database));
  PetscCall(PetscOptionsInsertString(*database, "-dm_plex_simplex 0 -dm_plex_box_faces 4,3 -ksp_rtol 1e-9 "
                                                "-petscpartitioner_type simple -snes_error_if_not_converged"));
  PetscCall(PetscOptionsSetValue(*database, "-mat_ceedgen_backend", backend));
  PetscCall(PetscOptionsInsertString(*database, options));
  PetscCall(PetscOptionsInsertString(*database, more));
  PetscCall(PetscOptionsPush(*database));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestPushOptionsAndVecs(const char options[], const char more[], PetscOptions *database)
{
  char type[32] = VECSTANDARD;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_vec_type", type, sizeof type, NULL));
  PetscCall(TestPushOptions(options, more, database));
  PetscCall(PetscOptionsSetValue(*database, "-dm_vec_type", type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestPopOptions(PetscOptions *database)
{
  PetscFunctionBegin;
  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(database));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestDiscretizeDiffusion(DM dm)
{
  PetscFE fe;
  PetscDS ds;
  DM      coarse;

  PetscFunctionBegin;
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 1, PETSC_FALSE, 2, PETSC_DETERMINE, &fe));
  PetscCall(DMSetField(dm, 0, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetResidual(ds, 0, F0, F1));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, G0, NULL, G2, G3));
  PetscCall(DMGetCoarseDM(dm, &coarse));
  if (coarse) PetscCall(DMCopyDisc(dm, coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCreateDiffusion(DM *dm)
{
  PetscFunctionBegin;
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(TestDiscretizeDiffusion(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestAssemble(Mat mat)
{
  PetscFunctionBegin;
  PetscCall(MatAssemblyBegin(mat, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(mat, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}
