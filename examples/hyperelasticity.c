/* A plain PETSc program: it includes nothing of ceedgen's and is not linked with it. Compare

     hyperelasticity -dm_plex_filename examples/meshes/twisted-beam.msh -dm_refine 1 -load 0.004
     hyperelasticity -dm_plex_filename examples/meshes/twisted-beam.msh -dm_refine 1 -load 0.004 \
       -dll_append libceedgen.so -mat_type ceedgen -pc_type ceedpmg
*/
static const char help[] = "Bends a compressible neo-Hookean solid, clamped at one end, by a dead load on the other.\n"
                           "Takes DMPlex's mesh options, -petscspace_degree and -solution_view vtk:FILE.vtu.\n\n";

#include <petscdmplex.h>
#include <petscds.h>
#include <petscsnes.h>

/* What PetscDS passes to each pointwise function before the arguments that differ between them. */
#define POINT_STATE \
  PetscInt dim, PetscInt Nf, PetscInt NfAux, const PetscInt uOff[], const PetscInt uOff_x[], const PetscScalar u[], \
      const PetscScalar u_t[], const PetscScalar u_x[], const PetscInt aOff[], const PetscInt aOff_x[], \
      const PetscScalar a[], const PetscScalar a_t[], const PetscScalar a_x[], PetscReal t

/* Values of the label "Face Sets": a Gmsh mesh's physical groups, and on a box the ends of the x axis. */
enum { LOADED = 5, CLAMPED = 6 };
/* The constants of the PetscDS. */
enum { MU, LAMBDA, LOAD, DAMPING, CONSTANTS };

/* The displacement gradient of the patch test. */
static const PetscScalar patch_gradient[9] = {0.01, 0.02, -0.01, 0.004, -0.02, 0.01, -0.003, 0.03, 0.02};

/* With F = I + H, sets G = F^-T and returns ln det F. */
static PetscScalar Kinematics(const PetscScalar H[9], PetscScalar G[3][3])
{
  const PetscScalar F[3][3] = {{1 + H[0], H[1], H[2]}, {H[3], 1 + H[4], H[5]}, {H[6], H[7], 1 + H[8]}};
  PetscScalar       J, inverse;

  for (int i = 0; i < 3; i++) {
    const PetscScalar *p = F[(i + 1) % 3], *q = F[(i + 2) % 3];

    G[i][0] = p[1] * q[2] - p[2] * q[1];
    G[i][1] = p[2] * q[0] - p[0] * q[2];
    G[i][2] = p[0] * q[1] - p[1] * q[0];
  }
  J       = F[0][0] * G[0][0] + F[0][1] * G[0][1] + F[0][2] * G[0][2];
  inverse = 1 / J;
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) G[i][j] *= inverse;
  return PetscLogScalar(J);
}

/* P = mu F + (lambda ln J - mu) F^-T */
static void FirstPiola(const PetscScalar H[9], const PetscScalar constants[], PetscScalar P[9])
{
  PetscScalar       G[3][3];
  const PetscScalar mu = constants[MU], factor = constants[LAMBDA] * Kinematics(H, G) - mu;

  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) P[3 * i + j] = mu * (H[3 * i + j] + (i == j)) + factor * G[i][j];
}

static void Stress(POINT_STATE, const PetscReal x[], PetscInt count, const PetscScalar constants[], PetscScalar f1[])
{
  FirstPiola(u_x, constants, f1);
}

/* Adds weight delta_ik G_mj G_ml. With the weight |mu - lambda ln J|, the tangent is positive definite in any state. */
static void Damp(PetscScalar G[3][3], PetscScalar weight, PetscScalar g3[])
{
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      for (int l = 0; l < 3; l++)
        g3[36 * i + 3 * j + l] += weight * (G[0][j] * G[0][l] + G[1][j] * G[1][l] + G[2][j] * G[2][l]);
}

/* g3[i][k][j][l] = dP_ij / dF_kl = lambda G_ij G_kl + (mu - lambda ln J) G_il G_kj + mu delta_ik delta_jl.
   Each outer product is formed once for a pair of components, and the major symmetry holds to the last bit. */
static void Tangent(POINT_STATE, PetscReal shift, const PetscReal x[], PetscInt count, const PetscScalar constants[],
                    PetscScalar g3[])
{
  PetscScalar       G[3][3];
  const PetscScalar mu = constants[MU], lambda = constants[LAMBDA], factor = mu - lambda * Kinematics(u_x, G);

  for (int i = 0; i < 3; i++) {
    for (int k = i; k < 3; k++) {
      PetscScalar *upper = g3 + 9 * (3 * i + k), *lower = g3 + 9 * (3 * k + i), outer[3][3];

      for (int j = 0; j < 3; j++)
        for (int l = 0; l < 3; l++) outer[j][l] = G[i][j] * G[k][l];
      for (int j = 0; j < 3; j++)
        for (int l = 0; l < 3; l++) upper[3 * j + l] = lower[3 * l + j] = lambda * outer[j][l] + factor * outer[l][j];
    }
    for (int j = 0; j < 3; j++) g3[36 * i + 4 * j] += mu;
  }
  if (constants[DAMPING] > 0) Damp(G, constants[DAMPING] * PetscAbsScalar(factor), g3);
}

/* A boundary term of the residual is minus the traction, which here points down the z axis. */
static void EndLoad(POINT_STATE, const PetscReal x[], const PetscReal normal[], PetscInt count,
                    const PetscScalar constants[], PetscScalar f0[])
{
  f0[0] = f0[1] = 0;
  f0[2]         = constants[LOAD];
}

static void PatchLoad(POINT_STATE, const PetscReal x[], const PetscReal normal[], PetscInt count,
                      const PetscScalar constants[], PetscScalar f0[])
{
  PetscScalar P[9];

  FirstPiola(patch_gradient, constants, P);
  for (int i = 0; i < 3; i++) f0[i] = -(P[3 * i] * normal[0] + P[3 * i + 1] * normal[1] + P[3 * i + 2] * normal[2]);
}

static PetscErrorCode PatchSolution(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt Nc, PetscScalar u[],
                                    void *ctx)
{
  for (int i = 0; i < 3; i++) {
    u[i] = 0;
    for (int j = 0; j < 3; j++) u[i] += patch_gradient[3 * i + j] * x[j];
  }
  return PETSC_SUCCESS;
}

static PetscErrorCode Zero(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt Nc, PetscScalar u[], void *ctx)
{
  for (PetscInt c = 0; c < Nc; c++) u[c] = 0;
  return PETSC_SUCCESS;
}

static PetscErrorCode RigidBodyModes(DM dm, PetscInt original_field, PetscInt field, MatNullSpace *modes)
{
  return DMPlexCreateRigidBody(dm, field, modes);
}

/* Newton's full step, for as long as that works. The strain is singular where the clamp ends, so on a fine mesh a step
   can turn a cell inside out, or reach a state whose tangent is indefinite. The first shortens the step. The second
   stops CG early, at a direction of descent, and damps the next tangents. */
static PetscErrorCode TakeStep(SNESLineSearch search, void *ctx)
{
  PetscScalar       *constants = ctx;
  PetscReal          length    = 2, norm;
  KSPConvergedReason reason;
  Vec                u, residual, step, trial;
  SNES               snes;
  KSP                ksp;
  DM                 dm;
  PetscDS            ds;

  PetscFunctionBeginUser;
  PetscCall(SNESLineSearchGetSNES(search, &snes));
  PetscCall(SNESLineSearchGetVecs(search, &u, &residual, &step, &trial, NULL));
  do {
    length /= 2;
    PetscCall(VecWAXPY(trial, -length, step, u));
    PetscCall(SNESComputeFunction(snes, trial, residual));
    PetscCall(VecNorm(residual, NORM_2, &norm));
  } while (PetscIsInfOrNanReal(norm) && length > 1e-9);
  PetscCall(VecCopy(trial, u));
  PetscCall(SNESLineSearchSetLambda(search, length));
  PetscCall(SNESLineSearchComputeNorms(search));

  PetscCall(SNESGetKSP(snes, &ksp));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  if (reason < 0 || length < 1) constants[DAMPING] = PetscClipInterval(4 * constants[DAMPING], 0.1, 1);
  else constants[DAMPING] /= 3;
  if (reason < 0)
    PetscCall(SNESLineSearchSetNorms(search, 0, norm, 1)); /* a short step is then no sign of convergence */
  PetscCall(SNESGetDM(snes, &dm));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetConstants(ds, CONSTANTS, constants));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetDefaultOptions(void)
{
  static const char *const defaults[][2] = {
      {"-dm_plex_dim", "3"}, {"-dm_plex_simplex", "0"}, {"-petscspace_degree", "2"}, {"-snes_linesearch_type", "shell"},
      {"-ksp_type", "cg"},   {"-pc_type", "gamg"},
  };

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(defaults); i++) {
    PetscBool given;

    PetscCall(PetscOptionsHasName(NULL, NULL, defaults[i][0], &given));
    if (!given) PetscCall(PetscOptionsSetValue(NULL, defaults[i][0], defaults[i][1]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadOptions(PetscScalar constants[], PetscBool *patch_test)
{
  PetscFunctionBeginUser;
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "Neo-Hookean solid", NULL);
  PetscCall(PetscOptionsScalar("-mu", "Shear modulus", NULL, constants[MU], &constants[MU], NULL));
  PetscCall(PetscOptionsScalar("-lambda", "First Lame parameter", NULL, constants[LAMBDA], &constants[LAMBDA], NULL));
  PetscCall(PetscOptionsScalar("-load", "Force on a unit of area", NULL, constants[LOAD], &constants[LOAD], NULL));
  PetscCall(PetscOptionsBool("-patch_test", "Impose a uniform deformation, and print the error", NULL, *patch_test,
                             patch_test, NULL));
  PetscOptionsEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSpace(DM *dm)
{
  PetscInt  dim;
  PetscBool simplex;
  PetscFE   fe;

  PetscFunctionBeginUser;
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(DMGetDimension(*dm, &dim));
  PetscCheck(dim == 3, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "The mesh has dimension %" PetscInt_FMT ", not 3", dim);
  PetscCall(DMPlexIsSimplex(*dm, &simplex));
  PetscCall(PetscFECreateDefault(PETSC_COMM_SELF, dim, dim, simplex, NULL, PETSC_DETERMINE, &fe));
  PetscCall(PetscObjectSetName((PetscObject)fe, "displacement"));
  PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));
  PetscCall(DMSetNearNullSpaceConstructor(*dm, 0, RigidBodyModes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetEquations(DM dm, PetscScalar constants[], PetscBool patch_test)
{
  const PetscInt loaded = LOADED, held[] = {CLAMPED, 1, 2, 3, 4}; /* the patch test also holds the sides */
  PetscDS        ds;
  PetscWeakForm  form;
  DMLabel        faces;
  PetscInt       boundary;

  PetscFunctionBeginUser;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetConstants(ds, CONSTANTS, constants));
  PetscCall(PetscDSSetResidual(ds, 0, NULL, Stress));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, NULL, NULL, NULL, Tangent));

  PetscCall(DMGetLabel(dm, "Face Sets", &faces));
  PetscCheck(faces, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "The mesh has no label \"Face Sets\"; it needs physical surfaces %d (clamped) and %d (loaded)", CLAMPED,
             LOADED);
  PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "clamp", faces, patch_test ? 5 : 1, held, 0, 0, NULL,
                          (PetscVoidFn *)(patch_test ? PatchSolution : Zero), NULL, NULL, NULL));
  PetscCall(DMAddBoundary(dm, DM_BC_NATURAL, "load", faces, 1, &loaded, 0, 0, NULL, NULL, NULL, NULL, &boundary));
  PetscCall(PetscDSGetBoundary(ds, boundary, &form, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
  PetscCall(PetscWeakFormAddBdResidual(form, faces, loaded, 0, 0, patch_test ? PatchLoad : EndLoad, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Report(SNES snes, Vec u, PetscBool patch_test)
{
  PetscInt  dofs, steps, iterations;
  PetscReal largest;

  PetscFunctionBeginUser;
  PetscCall(VecGetSize(u, &dofs));
  PetscCall(SNESGetIterationNumber(snes, &steps));
  PetscCall(SNESGetLinearSolveIterations(snes, &iterations));
  PetscCall(VecNorm(u, NORM_INFINITY, &largest));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "Unknowns: %" PetscInt_FMT "\nNewton steps: %" PetscInt_FMT "\nIterations: %" PetscInt_FMT
                        "\nLargest displacement: %.6f\n",
                        dofs, steps, iterations, (double)largest));
  if (patch_test) {
    PetscSimplePointFn *exact[] = {PatchSolution};
    DM                  dm;
    PetscReal           error;

    PetscCall(SNESGetDM(snes, &dm));
    PetscCall(DMComputeL2Diff(dm, 0, exact, NULL, u, &error));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "L2 error: %.4e\n", (double)error));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscScalar    constants[CONSTANTS] = {[MU] = 1, [LAMBDA] = 1.5, [LOAD] = 0.15};
  PetscBool      patch_test           = PETSC_FALSE;
  DM             dm;
  SNES           snes;
  SNESLineSearch search;
  Vec            u;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SetDefaultOptions());
  PetscCall(ReadOptions(constants, &patch_test));
  PetscCall(CreateSpace(&dm));
  PetscCall(SetEquations(dm, constants, patch_test));

  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetDM(snes, dm));
  PetscCall(DMPlexSetSNESLocalFEM(dm, PETSC_FALSE, NULL));
  PetscCall(SNESSetErrorIfNotConverged(snes, PETSC_TRUE));
  PetscCall(SNESSetTolerances(snes, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, 1000, PETSC_CURRENT));
  PetscCall(SNESSetMaxLinearSolveFailures(snes, PETSC_UNLIMITED)); /* TakeStep() deals with them */
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(SNESGetLineSearch(snes, &search));
  PetscCall(SNESLineSearchShellSetApply(search, TakeStep, constants));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(PetscObjectSetName((PetscObject)u, "solution"));
  PetscCall(SNESSolve(snes, NULL, u));
  PetscCall(Report(snes, u, patch_test));
  PetscCall(VecViewFromOptions(u, NULL, "-solution_view"));

  PetscCall(VecDestroy(&u));
  PetscCall(SNESDestroy(&snes));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}
