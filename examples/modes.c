/* A plain SLEPc program: it includes nothing of ceedgen's and is not linked with it. Compare

     modes
     modes -dll_append libceedgen.so -mat_type ceedgen -st_pc_type ceedpmg
*/
static const char help[] = "Finds the lowest modes of a steel bar that is clamped at one end, by LOBPCG.\n"
                           "Takes DMPlex's mesh options, -petscspace_degree and -eps_nev.\n\n";

#include <petscdmplex.h>
#include <petscds.h>
#include <petscsnes.h>
#include <slepceps.h>

/* What PetscDS passes to each pointwise function before the arguments that differ between them. */
#define POINT_STATE \
  PetscInt dim, PetscInt Nf, PetscInt NfAux, const PetscInt uOff[], const PetscInt uOff_x[], const PetscScalar u[], \
      const PetscScalar u_t[], const PetscScalar u_x[], const PetscInt aOff[], const PetscInt aOff_x[], \
      const PetscScalar a[], const PetscScalar a_t[], const PetscScalar a_x[], PetscReal t

static const PetscReal young = 210e9, poisson = 0.3, density = 7850;

/* g3[i][k][j][l] = lambda delta_ij delta_kl + mu (delta_ik delta_jl + delta_il delta_kj), over the density */
static void Stiffness(POINT_STATE, PetscReal shift, const PetscReal x[], PetscInt n, const PetscScalar constants[],
                      PetscScalar g3[])
{
  const PetscReal mu = young / (2 + 2 * poisson) / density, lambda = 2 * mu * poisson / (1 - 2 * poisson);

  for (int i = 0; i < 3; i++)
    for (int k = 0; k < 3; k++) {
      g3[30 * i + 10 * k] += lambda;
      g3[36 * i + 4 * k] += mu;
      g3[28 * i + 12 * k] += mu;
    }
}

static PetscErrorCode SetDefaultOptions(void)
{
  static const char *const defaults[][2] = {
      {"-dm_plex_dim", "3"},
      {"-dm_plex_simplex", "0"},
      {"-dm_plex_box_faces", "8,2,2"},
      {"-dm_plex_box_upper", "1,0.1,0.15"},
      {"-petscspace_degree", "2"},
      {"-eps_type", "lobpcg"},
      {"-eps_nev", "3"},
      {"-eps_tol", "1e-5"},
      {"-st_ksp_type", "preonly"},
      {"-st_pc_type", "gamg"},
  };

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(defaults); i++) {
    PetscBool given;

    PetscCall(PetscOptionsHasName(NULL, NULL, defaults[i][0], &given));
    if (!given) PetscCall(PetscOptionsSetValue(NULL, defaults[i][0], defaults[i][1]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateProblem(DM *dm)
{
  const PetscInt clamped = 6; /* on a box, the start of the x axis */
  PetscBool      simplex;
  PetscFE        fe;
  PetscDS        ds;
  DMLabel        faces;

  PetscFunctionBeginUser;
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(DMPlexIsSimplex(*dm, &simplex));
  PetscCall(PetscFECreateDefault(PETSC_COMM_SELF, 3, 3, simplex, NULL, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));
  PetscCall(DMGetDS(*dm, &ds));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, NULL, NULL, NULL, Stiffness));
  PetscCall(DMGetLabel(*dm, "Face Sets", &faces));
  PetscCall(DMAddBoundary(*dm, DM_BC_ESSENTIAL, "clamp", faces, 1, &clamped, 0, 0, NULL, NULL, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The stiffness matrix is the Jacobian of a SNES that solves nothing. */
static PetscErrorCode CreateStiffness(DM dm, Mat *K)
{
  MatNullSpace rigid;
  SNES         snes;
  Vec          u;

  PetscFunctionBeginUser;
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetDM(snes, dm));
  PetscCall(DMPlexSetSNESLocalFEM(dm, PETSC_FALSE, NULL));
  PetscCall(DMCreateMatrix(dm, K));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(SNESSetJacobian(snes, *K, *K, NULL, NULL));
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(SNESSetUp(snes));
  PetscCall(SNESComputeJacobian(snes, u, *K, *K));
  PetscCall(DMPlexCreateRigidBody(dm, 0, &rigid));
  PetscCall(MatSetNearNullSpace(*K, rigid));
  PetscCall(MatNullSpaceDestroy(&rigid));
  PetscCall(VecDestroy(&u));
  PetscCall(SNESDestroy(&snes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Report(EPS eps)
{
  PetscInt    wanted, found, iterations;
  PetscScalar squared;

  PetscFunctionBeginUser;
  PetscCall(EPSGetDimensions(eps, &wanted, NULL, NULL));
  PetscCall(EPSGetConverged(eps, &found));
  PetscCall(EPSGetIterationNumber(eps, &iterations));
  PetscCheck(found >= wanted, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "Only %" PetscInt_FMT " modes converged",
             found);
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Iterations: %" PetscInt_FMT "\n", iterations));
  for (PetscInt k = 0; k < wanted; k++) {
    PetscCall(EPSGetEigenvalue(eps, k, &squared, NULL));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Mode %" PetscInt_FMT ": %.3f Hz\n", k + 1,
                          (double)(PetscSqrtReal(squared) / (2 * PETSC_PI))));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  DM  dm;
  Mat K, M;
  EPS eps;

  PetscFunctionBeginUser;
  PetscCall(SlepcInitialize(&argc, &argv, NULL, help));
  PetscCall(SetDefaultOptions());
  PetscCall(CreateProblem(&dm));
  PetscCall(CreateStiffness(dm, &K));
  PetscCall(DMCreateMassMatrix(dm, dm, &M));

  PetscCall(EPSCreate(PETSC_COMM_WORLD, &eps));
  PetscCall(EPSSetOperators(eps, K, M));
  PetscCall(EPSSetProblemType(eps, EPS_GHEP));
  PetscCall(EPSSetWhichEigenpairs(eps, EPS_SMALLEST_REAL));
  PetscCall(EPSSetFromOptions(eps));
  PetscCall(EPSSolve(eps));
  PetscCall(Report(eps));

  PetscCall(EPSDestroy(&eps));
  PetscCall(MatDestroy(&K));
  PetscCall(MatDestroy(&M));
  PetscCall(DMDestroy(&dm));
  PetscCall(SlepcFinalize());
  return 0;
}
