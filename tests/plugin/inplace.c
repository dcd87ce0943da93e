/* PETSc resets a DM's methods when it changes the mesh in place. Each such DM must still make a shell, also if many
   other DMs were made in between and are alive. */
// run: serial 1 cpu
// run: parallel 2 cpu
#include "support/diffusion.h"

static const char *const meshes[] = {
    "",
    "-dm_refine 2",
    "-dm_refine_pre 1 -dm_distribute_overlap 1",
    "-dm_refine_hierarchy 2",
#if PETSC_VERSION_GE(3, 26, 0) /* earlier ones never free such a DM */
    "-dm_refine 1 -dm_plex_save_transform",
#endif
    "-dm_plex_dim 1 -dm_plex_box_faces 4 -dm_extrude 3 -dm_plex_transform_extrude_use_tensor 0",
    "-dm_plex_reorder rcm",
    "-dm_plex_shape zbox",
    "-dm_plex_shape annulus",
};
enum { NUM_MESHES = PETSC_STATIC_ARRAY_LENGTH(meshes) };

static PetscErrorCode ExpectShell(DM dm, const char what[])
{
  MatType type;
  Mat     mat;

  PetscFunctionBeginUser;
  PetscCall(TestDiscretizeDiffusion(dm));
  PetscCall(DMSetMatType(dm, MATCEEDGEN));
  PetscCall(DMCreateMatrix(dm, &mat));
  PetscCall(MatGetType(mat, &type));
  EXPECT(!strcmp(type, MATCEEDGEN), "With \"%s\" the DM makes a %s", what, type);
  PetscCall(MatDestroy(&mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  DM           dms[NUM_MESHES + 2];
  PetscOptions options;

  PetscCall(TestInitialize(&argc, &argv));
  for (int m = 0; m < NUM_MESHES; m++) PetscCall(DMPlexCreate(PETSC_COMM_WORLD, &dms[m]));
  for (int m = 0; m < NUM_MESHES; m++) {
    PetscCall(TestPushOptions(meshes[m], "", &options));
    PetscCall(DMSetFromOptions(dms[m]));
    PetscCall(ExpectShell(dms[m], meshes[m]));
    PetscCall(TestPopOptions(&options));
  }
  PetscCall(DMPlexCreateSphereMesh(PETSC_COMM_WORLD, 2, PETSC_FALSE, 1, &dms[NUM_MESHES]));
  PetscCall(ExpectShell(dms[NUM_MESHES], "a sphere"));
  PetscCall(DMClone(dms[NUM_MESHES], &dms[NUM_MESHES + 1]));
  PetscCall(ExpectShell(dms[NUM_MESHES + 1], "its clone"));
  for (int m = 0; m < NUM_MESHES + 2; m++) PetscCall(DMDestroy(&dms[m]));
  return PetscFinalize();
}
