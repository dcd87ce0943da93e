/* A plane mesh is lifted into space between two Jacobians. On z = 2 x over the unit square, the function z has the
   slope 2 / sqrt(5), the area is sqrt(5), and the coefficient 1 + z has the mean 2. */
// run: lifted 1 cpu,gpu
#include "support/compare.h"
#include "support/diffusion.h"

static void Diffusion(PetscInt dim, PETSC_UNUSED PetscInt numFields, PETSC_UNUSED PetscInt numAux,
                      PETSC_UNUSED const PetscInt uOff[], PETSC_UNUSED const PetscInt uOff_x[],
                      PETSC_UNUSED const PetscScalar u[], PETSC_UNUSED const PetscScalar u_t[],
                      PETSC_UNUSED const PetscScalar u_x[], PETSC_UNUSED const PetscInt aOff[],
                      PETSC_UNUSED const PetscInt aOff_x[], PETSC_UNUSED const PetscScalar a[],
                      PETSC_UNUSED const PetscScalar a_t[], PETSC_UNUSED const PetscScalar a_x[],
                      PETSC_UNUSED PetscReal time, PETSC_UNUSED PetscReal shift, const PetscReal x[],
                      PETSC_UNUSED PetscInt numConstants, PETSC_UNUSED const PetscScalar constants[], PetscScalar g3[])
{
  for (PetscInt d = 0; d < dim; d++) g3[d * dim + d] = 1 + x[dim - 1];
}

/* Also sets u to 2 x, which is z. Both have the vertices in one order. */
static PetscErrorCode Lift(DM dm, Vec u)
{
  const PetscScalar *plane;
  PetscInt           n;
  PetscFE            fe;
  DM                 coordinates;
  Vec                old, lifted;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinatesLocal(dm, &old));
  PetscCall(PetscObjectReference((PetscObject)old));
  PetscCall(DMSetCoordinateDim(dm, 3));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 3, PETSC_FALSE, 1, PETSC_DETERMINE, &fe));
  PetscCall(DMSetCoordinateDisc(dm, fe, PETSC_FALSE, PETSC_FALSE));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMGetCoordinateDM(dm, &coordinates));
  PetscCall(DMCreateLocalVector(coordinates, &lifted));
  PetscCall(VecGetSize(u, &n));
  PetscCall(VecGetArrayRead(old, &plane));
  for (PetscInt v = 0; v < n; v++) {
    const PetscScalar point[] = {plane[2 * v], plane[2 * v + 1], 2 * plane[2 * v]};

    PetscCall(VecSetValues(lifted, 3, (PetscInt[]){3 * v, 3 * v + 1, 3 * v + 2}, point, INSERT_VALUES));
    PetscCall(VecSetValue(u, v, point[2], INSERT_VALUES));
  }
  PetscCall(VecRestoreArrayRead(old, &plane));
  PetscCall(DMSetCoordinatesLocal(dm, lifted));
  PetscCall(VecDestroy(&lifted));
  PetscCall(VecDestroy(&old));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscScalar energy;
  PetscFE     fe;
  PetscDS     ds;
  DM          dm;
  Mat         A;
  Vec         state, u, product;

  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(DMCreate(PETSC_COMM_WORLD, &dm));
  PetscCall(DMSetType(dm, DMPLEX));
  PetscCall(PetscOptionsInsertString(NULL, "-dm_plex_simplex 0 -dm_plex_box_faces 3,3"));
  PetscCall(DMSetFromOptions(dm));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 1, PETSC_FALSE, 1, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, NULL, NULL, NULL, Diffusion));
  PetscCall(DMSetMatType(dm, MATCEEDGEN));
  PetscCall(DMCreateMatrix(dm, &A));
  PetscCall(MatCeedGenSetStrict(A, PETSC_TRUE));
  PetscCall(MatCreateVecs(A, &u, &product));
  PetscCall(DMCreateLocalVector(dm, &state));
  PetscCall(CeedGenComputeJacobianFEM(dm, state, A, A, NULL));
  PetscCall(Lift(dm, u));
  PetscCall(CeedGenComputeJacobianFEM(dm, state, A, A, NULL));
  PetscCall(MatMult(A, u, product));
  PetscCall(VecDot(u, product, &energy));
  EXPECT(PetscAbsScalar(energy - 8 / sqrt(5)) < 1e-12, "The energy is %.15g", (double)energy);
  PetscCall(VecDestroy(&state));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&product));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  return PetscFinalize();
}
