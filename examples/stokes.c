/* A plain PETSc program: it includes nothing of ceedgen's and is not linked with it. Its defaults are MINRES with a
   block-diagonal fieldsplit: GAMG on the velocity, and Jacobi on the pressure's mass matrix. Compare

     stokes
     stokes -dll_append libceedgen.so -mat_type ceedgen -pc_type ceedpmg
*/
static const char help[] = "Solves -div grad u + grad p = f, div u = 0 for a known vortex in the unit box.\n"
                           "Takes DMPlex's mesh options, -degree and -solution_view vtk:FILE.vtu.\n\n";

#include <petscdmplex.h>
#include <petscds.h>
#include <petscsnes.h>

/* What PetscDS passes to each pointwise function before the arguments that differ between them. */
#define POINT_STATE \
  PetscInt dim, PetscInt Nf, PetscInt NfAux, const PetscInt uOff[], const PetscInt uOff_x[], const PetscScalar u[], \
      const PetscScalar u_t[], const PetscScalar u_x[], const PetscInt aOff[], const PetscInt aOff_x[], \
      const PetscScalar a[], const PetscScalar a_t[], const PetscScalar a_x[], PetscReal t
#define RESIDUAL_POINT POINT_STATE, const PetscReal x[], PetscInt n, const PetscScalar constants[]
#define JACOBIAN_POINT POINT_STATE, PetscReal shift, const PetscReal x[], PetscInt n, const PetscScalar constants[]

enum { VELOCITY, PRESSURE, FIELDS };

/* The product of cos(pi x_d) over all directions, with a sine in direction `sine`. */
static PetscReal Mode(PetscInt dim, const PetscReal x[], PetscInt sine)
{
  PetscReal product = 1;

  for (PetscInt d = 0; d < dim; d++)
    product *= d == sine ? PetscSinReal(PETSC_PI * x[d]) : PetscCosReal(PETSC_PI * x[d]);
  return product;
}

/* These sum to zero, so the velocity has no divergence. */
static PetscReal Amplitude(PetscInt dim, PetscInt component)
{
  return component ? 1 : (PetscReal)(1 - dim);
}

static PetscErrorCode Velocity(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt Nc, PetscScalar u[], void *ctx)
{
  for (PetscInt c = 0; c < dim; c++) u[c] = Amplitude(dim, c) * Mode(dim, x, c);
  return PETSC_SUCCESS;
}

static PetscErrorCode Pressure(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt Nc, PetscScalar p[], void *ctx)
{
  p[0] = Mode(dim, x, -1);
  return PETSC_SUCCESS;
}

static PetscErrorCode One(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt Nc, PetscScalar p[], void *ctx)
{
  p[0] = 1;
  return PETSC_SUCCESS;
}

/* The residual is the integral of -v . f + grad v : (grad u - p I) - q div u. */
static void Force(RESIDUAL_POINT, PetscScalar f0[])
{
  for (PetscInt c = 0; c < dim; c++) f0[c] = PETSC_PI * (1 - PETSC_PI * dim * Amplitude(dim, c)) * Mode(dim, x, c);
}

static void Stress(RESIDUAL_POINT, PetscScalar f1[])
{
  for (PetscInt i = 0; i < dim * dim; i++) f1[i] = u_x[i];
  for (PetscInt d = 0; d < dim; d++) f1[d * dim + d] -= u[uOff[PRESSURE]];
}

static void Continuity(RESIDUAL_POINT, PetscScalar f0[])
{
  f0[0] = 0;
  for (PetscInt d = 0; d < dim; d++) f0[0] -= u_x[d * dim + d];
}

static void PressureValue(RESIDUAL_POINT, PetscScalar value[])
{
  value[0] = u[uOff[PRESSURE]];
}

static void Viscosity(JACOBIAN_POINT, PetscScalar g3[])
{
  for (PetscInt c = 0; c < dim; c++)
    for (PetscInt d = 0; d < dim; d++) g3[((c * dim + c) * dim + d) * dim + d] = 1;
}

/* Serves as g2 of the velocity's rows and as g1 of the pressure's. */
static void Divergence(JACOBIAN_POINT, PetscScalar g[])
{
  for (PetscInt d = 0; d < dim; d++) g[d * dim + d] = -1;
}

static void Mass(JACOBIAN_POINT, PetscScalar g0[])
{
  g0[0] = 1;
}

static PetscErrorCode SetDefaultOptions(void)
{
  static const char *const defaults[][2] = {
      {"-dm_plex_simplex", "0"},
      {"-dm_plex_box_faces", "8,8,8"},
      {"-snes_type", "ksponly"},
      {"-ksp_type", "minres"},
      {"-ksp_rtol", "1e-9"},
      {"-pc_type", "fieldsplit"},
      {"-pc_fieldsplit_type", "additive"},
      {"-fieldsplit_velocity_pc_type", "gamg"},
      {"-fieldsplit_pressure_pc_type", "jacobi"},
  };

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(defaults); i++) {
    PetscBool given;

    PetscCall(PetscOptionsHasName(NULL, NULL, defaults[i][0], &given));
    if (!given) PetscCall(PetscOptionsSetValue(NULL, defaults[i][0], defaults[i][1]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSpaces(DM *dm)
{
  static const char *const names[FIELDS] = {"velocity", "pressure"};
  PetscInt                 dim, degree = 2;
  PetscBool                simplex;

  PetscFunctionBeginUser;
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "Stokes flow", NULL);
  PetscCall(
      PetscOptionsBoundedInt("-degree", "Of the velocity; the pressure has one less", NULL, degree, &degree, NULL, 2));
  PetscOptionsEnd();
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(DMGetDimension(*dm, &dim));
  PetscCall(DMPlexIsSimplex(*dm, &simplex));
  for (PetscInt f = 0; f < FIELDS; f++) {
    PetscFE fe;

    PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, dim, f == VELOCITY ? dim : 1, simplex,
                                    f == VELOCITY ? degree : degree - 1, degree, &fe));
    PetscCall(PetscObjectSetName((PetscObject)fe, names[f]));
    PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
    PetscCall(PetscFEDestroy(&fe));
  }
  PetscCall(DMCreateDS(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetEquations(DM dm)
{
  const PetscInt wall = 1;
  PetscDS        ds;
  DMLabel        boundary;

  PetscFunctionBeginUser;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetResidual(ds, VELOCITY, Force, Stress));
  PetscCall(PetscDSSetResidual(ds, PRESSURE, Continuity, NULL));
  PetscCall(PetscDSSetJacobian(ds, VELOCITY, VELOCITY, NULL, NULL, NULL, Viscosity));
  PetscCall(PetscDSSetJacobian(ds, VELOCITY, PRESSURE, NULL, NULL, Divergence, NULL));
  PetscCall(PetscDSSetJacobian(ds, PRESSURE, VELOCITY, NULL, Divergence, NULL, NULL));
  /* The pressure's mass matrix stands for the Schur complement. */
  PetscCall(PetscDSSetJacobianPreconditioner(ds, VELOCITY, VELOCITY, NULL, NULL, NULL, Viscosity));
  PetscCall(PetscDSSetJacobianPreconditioner(ds, PRESSURE, PRESSURE, Mass, NULL, NULL, NULL));
  PetscCall(PetscDSSetObjective(ds, PRESSURE, PressureValue));

  PetscCall(DMGetLabel(dm, "marker", &boundary));
  PetscCheck(boundary, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "The mesh has no label \"marker\" for its boundary; add -dm_plex_boundary_label marker");
  PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "wall", boundary, 1, &wall, VELOCITY, 0, NULL, (PetscVoidFn *)Velocity,
                          NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A fieldsplit also splits the coarser meshes of -dm_refine_hierarchy, so they need the fields. */
static PetscErrorCode CopyToCoarserMeshes(DM dm)
{
  DM coarser;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoarseDM(dm, &coarser));
  while (coarser) {
    PetscCall(DMCopyDisc(dm, coarser));
    PetscCall(DMGetCoarseDM(coarser, &coarser));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* No velocity, and a pressure of 1. */
static PetscErrorCode CreateUnitPressure(DM dm, Vec *v)
{
  PetscSimplePointFn *functions[FIELDS] = {[PRESSURE] = One};

  PetscFunctionBeginUser;
  PetscCall(DMCreateGlobalVector(dm, v));
  PetscCall(DMProjectFunction(dm, 0, functions, NULL, INSERT_ALL_VALUES, *v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateNullSpace(DM dm, PetscInt original_field, PetscInt field, MatNullSpace *space)
{
  Vec v;

  PetscFunctionBeginUser;
  if (field == original_field) {
    PetscCall(CreateUnitPressure(dm, &v));
    PetscCall(VecNormalize(v, NULL));
    PetscCall(MatNullSpaceCreate(PetscObjectComm((PetscObject)dm), PETSC_FALSE, 1, &v, space));
    PetscCall(VecDestroy(&v));
  } else PetscCall(MatNullSpaceCreate(PetscObjectComm((PetscObject)dm), PETSC_TRUE, 0, NULL, space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RemoveMeanPressure(DM dm, Vec u)
{
  PetscScalar volume[FIELDS], integral[FIELDS];
  Vec         one;

  PetscFunctionBeginUser;
  PetscCall(CreateUnitPressure(dm, &one));
  PetscCall(DMPlexComputeIntegralFEM(dm, one, volume, NULL));
  PetscCall(DMPlexComputeIntegralFEM(dm, u, integral, NULL));
  PetscCall(VecAXPY(u, -integral[PRESSURE] / volume[PRESSURE], one));
  PetscCall(VecDestroy(&one));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Report(SNES snes, Vec u)
{
  PetscSimplePointFn *exact[FIELDS] = {Velocity, Pressure};
  DM                  dm;
  PetscInt            dofs, iterations;
  PetscReal           errors[FIELDS];

  PetscFunctionBeginUser;
  PetscCall(SNESGetDM(snes, &dm));
  PetscCall(VecGetSize(u, &dofs));
  PetscCall(SNESGetLinearSolveIterations(snes, &iterations));
  PetscCall(DMComputeL2FieldDiff(dm, 0, exact, NULL, u, errors));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "Unknowns: %" PetscInt_FMT "\nIterations: %" PetscInt_FMT
                        "\nL2 error: %.4e (velocity %.4e, pressure %.4e)\n",
                        dofs, iterations, (double)PetscHypotReal(errors[VELOCITY], errors[PRESSURE]),
                        (double)errors[VELOCITY], (double)errors[PRESSURE]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  DM   dm;
  SNES snes;
  Vec  u;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SetDefaultOptions());
  PetscCall(CreateSpaces(&dm));
  PetscCall(SetEquations(dm));
  PetscCall(CopyToCoarserMeshes(dm));
  PetscCall(DMSetNullSpaceConstructor(dm, PRESSURE, CreateNullSpace));

  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetDM(snes, dm));
  PetscCall(DMPlexSetSNESLocalFEM(dm, PETSC_FALSE, NULL));
  PetscCall(SNESSetErrorIfNotConverged(snes, PETSC_TRUE));
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(PetscObjectSetName((PetscObject)u, "solution"));
  PetscCall(SNESSolve(snes, NULL, u));
  PetscCall(RemoveMeanPressure(dm, u));
  PetscCall(Report(snes, u));
  PetscCall(VecViewFromOptions(u, NULL, "-solution_view"));

  PetscCall(VecDestroy(&u));
  PetscCall(SNESDestroy(&snes));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}
