/* What -mat_type ceedgen leaves alone, and what -mat_ceedgen_strict refuses. */
// run: serial 1 cpu,emulator*,gpu
// run: parallel 2 cpu,gpu
#include "support/diffusion.h"
#include <petscksp.h>

static PetscErrorCode FillIdentity(Mat mat)
{
  PetscInt start, end;

  PetscFunctionBegin;
  PetscCall(MatGetOwnershipRange(mat, &start, &end));
  for (PetscInt row = start; row < end; row++) PetscCall(MatSetValue(mat, row, row, 1, INSERT_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* MatSetFromOptions() at every stage of a Mat that the program fills: none may cost it values, room or null space. */
static PetscErrorCode CheckHandFilled(void)
{
  PetscOptions database;
  Mat          mat;
  MatNullSpace constants, kept;
  MatInfo      info;
  PetscReal    norm;
  PetscBool    aij;

  PetscFunctionBegin;
  PetscCall(TestPushOptions("-mat_type ceedgen", "", &database));
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constants));
  for (int markedLate = 0; markedLate < 2; markedLate++) {
    PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, 9, 9, 3, NULL, 0, NULL, &mat));
    if (!markedLate) PetscCall(MatSetFromOptions(mat));
    PetscCall(MatSetNullSpace(mat, constants));
    PetscCall(FillIdentity(mat));
    if (!markedLate) PetscCall(MatSetFromOptions(mat));
    PetscCall(TestAssemble(mat));
    for (int again = 0; again < 2; again++) PetscCall(MatSetFromOptions(mat));
    PetscCall(MatNorm(mat, NORM_FROBENIUS, &norm));
    PetscCall(MatGetNullSpace(mat, &kept));
    PetscCall(MatGetInfo(mat, MAT_GLOBAL_SUM, &info));
    PetscCall(PetscObjectTypeCompareAny((PetscObject)mat, &aij, MATSEQAIJ, MATMPIAIJ, ""));
    EXPECT(aij && fabs(norm - 3) < 1e-14 && kept == constants && info.nz_allocated == 27,
           "MatSetFromOptions() damaged a hand-filled Mat");
    PetscCall(MatDestroy(&mat));
  }
  PetscCall(MatNullSpaceDestroy(&constants));
  PetscCall(TestPopOptions(&database));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Loads the library as -dll_append does: after the command line is read, and before any Mat is made. */
static PetscErrorCode CheckOtherTypes(void)
{
  static const MatType types[] = {MATBAIJ, MATSBAIJ, MATDENSE, MATSELL, MATAIJPERM};
  PetscOptions         database;

  PetscFunctionBegin;
  PetscCall(TestPushOptions("-mat_type ceedgen -mat_ceedgen_strict", "", &database));
  PetscCall(CeedGenInitializePackage());
  for (size_t t = 0; t < PETSC_STATIC_ARRAY_LENGTH(types); t++) {
    Mat     mat;
    MatType type;
    MatInfo info;

    PetscCall(MatCreate(PETSC_COMM_WORLD, &mat));
    PetscCall(MatSetSizes(mat, PETSC_DECIDE, PETSC_DECIDE, 9, 9));
    PetscCall(MatSetType(mat, types[t]));
    PetscCall(MatSetUp(mat));
    PetscCall(FillIdentity(mat));
    PetscCall(TestAssemble(mat));
    PetscCall(MatSetFromOptions(mat));
    PetscCall(MatGetType(mat, &type));
    EXPECT(!strcmp(type + strlen("seq"), types[t]), "A %s became a %s", types[t], type);
    PetscCall(MatGetInfo(mat, MAT_GLOBAL_SUM, &info));
    EXPECT(info.nz_used >= 9, "A %s lost its values", types[t]);
    PetscCall(MatDestroy(&mat));
  }
  PetscCall(TestPopOptions(&database));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each refusal leaves the Mat as it was. The mesh is made without DMSetFromOptions(), and is a clone. */
static PetscErrorCode CheckRefusals(void)
{
  PetscOptions database;
  DM           mesh, dm;
  Mat          mat, copy;
  Vec          u, sums;
  PC           pc;
  PetscInt     graphs = 0;
  PetscReal    norm;
  PetscScalar  area;
  PetscMPIInt  rank, size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscCall(TestPushOptions("-mat_type ceedgen -mat_ceedgen_strict", "", &database));
  PetscCall(
      DMPlexCreateBoxMesh(PETSC_COMM_WORLD, 2, PETSC_FALSE, NULL, NULL, NULL, NULL, PETSC_TRUE, 0, PETSC_TRUE, &mesh));
  PetscCall(DMClone(mesh, &dm));
  PetscCall(TestDiscretizeDiffusion(dm));
  PetscCall(TestCountSince("DMPlexPrealloc", &graphs));
  PetscCall(DMCreateMatrix(dm, &mat));
  PetscCall(TestCountSince("DMPlexPrealloc", &graphs));
  EXPECT(!graphs, "DMCreateMatrix() built a graph");
  PetscCall(DMCreateLocalVector(dm, &u));
  PetscCall(CeedGenComputeJacobianFEM(dm, u, mat, mat, NULL));
  EXPECT_ERROR(MatNorm(mat, NORM_1, &norm), "-mat_ceedgen_strict");
  if (!rank) EXPECT_ERROR(MatGetRow(mat, 0, NULL, NULL, NULL), size > 1 ? "not collective" : "-mat_ceedgen_strict");
  PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
  PetscCall(PCSetOperators(pc, mat, mat));
  EXPECT_ERROR(PCSetUp(pc), "needs its entries");
  PetscCall(DMSetMatType(dm, MATIS));
  EXPECT_ERROR(DMCreateMatrix(dm, &copy), "type is");
  PetscCall(DMSetMatType(dm, MATAIJ));
  PetscCall(MatDuplicate(mat, MAT_DO_NOT_COPY_VALUES, &copy));
  PetscCall(FillIdentity(copy));
  EXPECT_ERROR(MatAssemblyBegin(copy, MAT_FINAL_ASSEMBLY), "fills it itself");
  PetscCall(MatDestroy(&copy));
  PetscCall(MatCreateFromOptions(PETSC_COMM_WORLD, NULL, 1, 2, 2, PETSC_DETERMINE, PETSC_DETERMINE, &copy));
  PetscCall(MatXAIJSetPreallocation(copy, 1, (PetscInt[]){1, 1}, NULL, NULL, NULL));
  PetscCall(FillIdentity(copy));
  PetscCall(MatAssemblyBegin(copy, MAT_FINAL_ASSEMBLY));
  EXPECT_ERROR(MatAssemblyEnd(copy, MAT_FINAL_ASSEMBLY), "fills it itself");
  PetscCall(MatCreateVecs(mat, NULL, &sums));
  PetscCall(MatGetRowSum(mat, sums));
  PetscCall(VecSum(sums, &area));
  EXPECT(fabs(area - 1) < 1e-11, "The entries add up to %g, not to the area", area);
  PetscCall(VecDestroy(&sums));
  PetscCall(VecDestroy(&u));
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&copy));
  PetscCall(MatDestroy(&mat));
  PetscCall(DMDestroy(&dm));
  PetscCall(DMDestroy(&mesh));
  PetscCall(TestPopOptions(&database));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(CheckOtherTypes());
  PetscCall(CheckHandFilled());
  PetscCall(CheckRefusals());
  return PetscFinalize();
}
