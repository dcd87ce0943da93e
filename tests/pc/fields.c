/* ceedpmg on several fields, with no other option: the true residual by PETSc's matrix, and the iterations. */
// run: stokes 1 cpu,gpu -cases stokes,contrast,discontinuous,given,minres
// run: stokes-extremes 1 cpu*,gpu -cases gradient,tiny,huge,thin,thick
// run: flows 1 cpu,gpu -cases transient,cavity,channel
// run: solids-and-systems 1 cpu,gpu -cases mixed,biot,elliptic,uncoupled
// run: parallel 2 cpu,gpu -cases given,cavity,biot
// run: simplices-and-3d 1 cpu*,gpu -cases triangles,hexahedra
// run: small 2 emulator* -cases small
#include "helpers/levels.h"
#include "support/callbacks.h"
#include "support/diffusion.h"

/* SCALE (-div(2 mu e(u)) + DENSITY u + WIND w . grad u) + grad p, and -div u - STORAGE p + DIFFUSION lap p, where mu
   rises to CONTRAST across the square. Two scalar fields have Laplacians and a symmetric coupling instead. */
enum { CONTRAST, SCALE, DENSITY, WIND, STORAGE, DIFFUSION, OPEN, CONSTANTS };
enum { PRESSURE_FIRST = 1, GIVEN = 2, GRADIENT = 4, SCALARS = 8, UNCOUPLED = 16 };

typedef struct {
  const char *name, *options;
  PetscScalar constants[CONSTANTS];
  int         flags;
  PetscInt    iterations;
  const char *view; /* a part of what -ksp_view says, or of the error */
} Case;

#define BROKEN \
  "-p_petscspace_poly_tensor 0 -p_petscdualspace_lagrange_continuity 0 -p_petscdualspace_lagrange_node_endpoints 0"

static const Case cases[] = {
    {"stokes", "", {1, 1}, 0, 16, "a constraint, with a weighted mass matrix\n"},
    {"contrast", "", {1e4, 1}, PRESSURE_FIRST, 16},
    {"discontinuous", BROKEN, {1e4, 1}, 0, 18},
    {"given", "", {100, 1}, GIVEN, 16, "the program's preconditioner form"},
    {"minres", "-ksp_type minres -ksp_rtol 1e-10", {1, 1}, 0, 45, "ADDITIVE"},
    {"gradient", "", {1, 1}, GRADIENT, 16},
    {"tiny", "-ksp_rtol 1e-12", {1, 1e-3}, 0, 30},
    {"huge", "-ksp_rtol 1e-12", {1, 1e3}, GIVEN, 25},
    {"thin", "-ksp_type gmres -ksp_rtol 1e-9", {1, 1e-4}, 0, 40},
    {"thick", "-ksp_type gmres -ksp_rtol 1e-9", {1, 1e8}, 0, 40},
    {"transient", "", {1, 1, 1e5}, 0, 16, "Laplacian"},
    {"cavity", "", {1, 1, 0, 100}, 0, 23, "convection"},
    {"channel", "", {1, 1, 0, 100, 0, 0, 1}, 0, 26},
    {"mixed", "", {1, 1, 0, 0, 1e-3}, 0, 24},
    {"biot", "", {1, 1, 0, 0, 1e-4, 1e-3}, 0, 13, "its block plus a weighted mass matrix"},
    {"elliptic", "-ksp_type cg -p_petscspace_degree 2", {1, 1}, SCALARS, 10, "SYMMETRIC_MULTIPLICATIVE"},
    {"uncoupled", "", {1, 1}, UNCOUPLED, 0, "has no diagonal block"},
    {"small", "-dm_plex_box_faces 3,3", {1, 1, 1e3}, 0, 15},
    {"triangles", "-dm_plex_box_crisscross", {100, 1}, 0, 16},
    {"hexahedra",
     "-dm_plex_dim 3 -dm_plex_box_faces 5,5,5 -u_petscspace_degree 3 -p_petscspace_degree 2",
     {100, 1},
     0,
     23},
};

static PetscReal Viscosity(const PetscReal x[], const PetscScalar k[])
{
  return k[SCALE] * exp(log(k[CONTRAST]) * x[0]);
}

static void Density(JACOBIAN_PARAMETERS)
{
  for (PetscInt d = 0; d < dim; d++) out[d * dim + d] = constants[SCALE] * constants[DENSITY];
}

/* A parabolic flow through the square, or a vortex in it. */
static void Wind(JACOBIAN_PARAMETERS)
{
  const PetscReal X = 2 * x[0] - 1, Y = 2 * x[1] - 1, speed = constants[SCALE] * constants[WIND];

  for (PetscInt c = 0; c < dim; c++) {
    out[(c * dim + c) * dim]     = speed * (constants[OPEN] != 0 ? 1 - Y * Y : Y * (1 - X * X));
    out[(c * dim + c) * dim + 1] = speed * (constants[OPEN] != 0 ? 0 : -X * (1 - Y * Y));
  }
}

static void Stress(JACOBIAN_PARAMETERS)
{
  for (PetscInt i = 0; i < dim; i++)
    for (PetscInt d = 0; d < dim; d++) {
      out[((i * dim + i) * dim + d) * dim + d] += Viscosity(x, constants);
      out[((i * dim + d) * dim + d) * dim + i] += Viscosity(x, constants);
    }
}

static void Identity(JACOBIAN_PARAMETERS)
{
  for (PetscInt d = 0; d < dim; d++) out[d * dim + d] = 1;
}

static void MinusIdentity(JACOBIAN_PARAMETERS)
{
  for (PetscInt d = 0; d < dim; d++) out[d * dim + d] = -1;
}

static void Storage(JACOBIAN_PARAMETERS)
{
  out[0] = -constants[STORAGE];
}

static void Diffusion(JACOBIAN_PARAMETERS)
{
  for (PetscInt d = 0; d < dim; d++) out[d * dim + d] = -constants[DIFFUSION];
}

/* With the wrong sign and size. */
static void PressureMass(JACOBIAN_PARAMETERS)
{
  out[0] = 70 / Viscosity(x, constants);
}

static void Coupling(JACOBIAN_PARAMETERS)
{
  out[0] = 10;
}

static PetscErrorCode SetForm(const Case *c, PetscDS ds, PetscInt u, PetscInt p)
{
  const PetscScalar *k = c->constants;

  PetscFunctionBeginUser;
  PetscCall(PetscDSSetConstants(ds, CONSTANTS, (PetscScalar *)k));
  for (int n = 0; n < 4 && c->flags & SCALARS; n++)
    PetscCall(PetscDSSetJacobian(ds, n / 2, n % 2, n % 3 ? Coupling : NULL, NULL, NULL, n % 3 ? NULL : Identity));
  if (c->flags & SCALARS) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscDSSetJacobian(ds, u, u, Density, Wind, NULL, Stress));
  if (c->flags & UNCOUPLED) PetscFunctionReturn(PETSC_SUCCESS);
  if (c->flags & GRADIENT) PetscCall(PetscDSSetJacobian(ds, u, p, NULL, Identity, NULL, NULL));
  else PetscCall(PetscDSSetJacobian(ds, u, p, NULL, NULL, MinusIdentity, NULL));
  PetscCall(PetscDSSetJacobian(ds, p, u, NULL, MinusIdentity, NULL, NULL));
  if (k[STORAGE] != 0)
    PetscCall(PetscDSSetJacobian(ds, p, p, Storage, NULL, NULL, k[DIFFUSION] != 0 ? Diffusion : NULL));
  if (c->flags & GIVEN) PetscCall(PetscDSSetJacobianPreconditioner(ds, u, u, NULL, NULL, NULL, Stress));
  if (c->flags & GIVEN) PetscCall(PetscDSSetJacobianPreconditioner(ds, p, p, PressureMass, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A channel has no wall on the right. */
static PetscErrorCode CreateSpaces(const Case *c, DM *dm)
{
  const PetscInt u = !!(c->flags & PRESSURE_FIRST), walls[] = {1, 3, 4, 2, 5, 6};
  PetscInt       dim;
  PetscBool      simplex;
  PetscDS        ds;
  DMLabel        label;

  PetscFunctionBeginUser;
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(DMGetDimension(*dm, &dim));
  PetscCall(DMPlexIsSimplex(*dm, &simplex));
  for (PetscInt f = 0; f < 2; f++) {
    PetscFE fe;

    PetscCall(PetscFECreateDefault(PETSC_COMM_SELF, dim, f == u && !(c->flags & SCALARS) ? dim : 1, simplex,
                                   f == u ? "u_" : "p_", dim > 2 ? 3 : 2, &fe));
    PetscCall(PetscObjectSetName((PetscObject)fe, f == u ? "u" : "p"));
    PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
    PetscCall(PetscFEDestroy(&fe));
  }
  PetscCall(DMCreateDS(*dm));
  PetscCall(DMGetDS(*dm, &ds));
  PetscCall(SetForm(c, ds, u, !u));
  PetscCall(DMGetLabel(*dm, "marker", &label));
  for (PetscInt f = 0; f < 2; f++)
    if (f == u || c->flags & SCALARS)
      PetscCall(DMAddBoundary(*dm, DM_BC_ESSENTIAL, f ? "second" : "first", label,
                              c->constants[OPEN] != 0 ? 3 : 2 * dim, walls, f, 0, NULL, NULL, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The load comes from a random solution, so a singular system is consistent. */
static PetscErrorCode CheckSolve(const Case *c, KSP ksp, Mat ours, Mat aij)
{
  PetscReal residual, load;
  PetscInt  iterations;
  Vec       x, b, r;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(ours, &x, &b));
  PetscCall(VecDuplicate(b, &r));
  PetscCall(TestRandomFill(&(TestRandom){3}, x));
  PetscCall(MatMult(aij, x, b));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(MatResidual(aij, b, x, r));
  PetscCall(VecNorm(r, NORM_2, &residual));
  PetscCall(VecNorm(b, NORM_2, &load));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s: %" PetscInt_FMT " iterations, to %.1e\n", c->name, iterations,
                        (double)(residual / load)));
  EXPECT(residual < 2e-7 * load && iterations <= c->iterations, "That is too much");
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The second solve has new coefficients, with the same solver. */
static PetscErrorCode Check(const void *row)
{
  const Case  *c = row;
  PetscScalar  constants[CONSTANTS];
  PetscOptions options;
  Mat          mats[4]; /* PETSc's two, and ours */
  PetscDS      ds;
  KSP          ksp;
  PC           pc;
  DM           dm;
  Vec          u;

  PetscFunctionBeginUser;
  PetscCall(TestPushOptionsAndVecs(
      "-dm_plex_box_faces 16,16 -dm_plex_separate_marker -u_petscspace_degree 2 -p_petscspace_degree 1 "
      "-ksp_type fgmres -ksp_gmres_restart 100 -ksp_max_it 100 -ksp_rtol 1e-8 -pc_type ceedpmg",
      c->options, &options));
  PetscCall(CreateSpaces(c, &dm));
  PetscCall(DMGetDS(dm, &ds));
  for (int k = 0; k < 4; k++) {
    PetscCall(DMSetMatType(dm, k < 2 ? MATAIJ : MATCEEDGEN));
    PetscCall(DMCreateMatrix(dm, &mats[k]));
  }
  const int second = c->flags & GIVEN ? 1 : 0;

  PetscCall(DMCreateLocalVector(dm, &u));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, mats[2], mats[2 + second]));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PetscArraycpy(constants, c->constants, CONSTANTS));
  for (int turn = 0; turn < 2; turn++, constants[SCALE] *= 5) {
    PetscCall(PetscDSSetConstants(ds, CONSTANTS, constants));
    PetscCall(DMPlexSNESComputeJacobianFEM(dm, u, mats[0], mats[second], NULL));
    PetscCall(CeedGenComputeJacobianFEM(dm, u, mats[2], mats[2 + second], NULL));
    if (c->iterations) PetscCall(CheckSolve(c, ksp, mats[2], mats[0]));
    else EXPECT_ERROR(PCSetUp(pc), c->view);
  }
  if (c->view && c->iterations) PetscCall(TestCheckView(ksp, c->view));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&u));
  for (int k = 0; k < 4; k++) PetscCall(MatDestroy(&mats[k]));
  PetscCall(DMDestroy(&dm));
  PetscCall(TestPopOptions(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TestRunCases(TEST_TABLE(cases), Check));
  return PetscFinalize();
}
