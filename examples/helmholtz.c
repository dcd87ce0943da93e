/* The explicit route, for a program with no SNES: link with libceedgen, and turn the DM's weak form into the Mat. */
static const char help[] = "Solves -div grad u - k^2 u = 0 for a plane wave along the diagonal, with a KSP alone.\n"
                           "Takes DMPlex's mesh options, -degree and -wavenumber.\n\n";

#include <ceedgen.h>
#include <petscdmplex.h>
#include <petscds.h>
#include <petscsnes.h>

/* What PetscDS passes to each pointwise function before the arguments that differ between them. */
#define POINT_STATE \
  PetscInt dim, PetscInt Nf, PetscInt NfAux, const PetscInt uOff[], const PetscInt uOff_x[], const PetscScalar u[], \
      const PetscScalar u_t[], const PetscScalar u_x[], const PetscInt aOff[], const PetscInt aOff_x[], \
      const PetscScalar a[], const PetscScalar a_t[], const PetscScalar a_x[], PetscReal t

/* A plane wave of the equation's own wavenumber needs no source: the boundary values drive it. */
static PetscErrorCode Wave(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt Nc, PetscScalar u[], void *k)
{
  PetscReal distance = 0;

  for (PetscInt d = 0; d < dim; d++) distance += x[d] / PetscSqrtReal(dim);
  u[0] = PetscSinReal(*(PetscReal *)k * distance);
  return PETSC_SUCCESS;
}

static void Reaction(POINT_STATE, const PetscReal x[], PetscInt n, const PetscScalar k[], PetscScalar f0[])
{
  f0[0] = -k[0] * k[0] * u[0];
}

static void Flux(POINT_STATE, const PetscReal x[], PetscInt n, const PetscScalar k[], PetscScalar f1[])
{
  for (PetscInt d = 0; d < dim; d++) f1[d] = u_x[d];
}

static void ReactionDerivative(POINT_STATE, PetscReal shift, const PetscReal x[], PetscInt n, const PetscScalar k[],
                               PetscScalar g0[])
{
  g0[0] = -k[0] * k[0];
}

static void FluxDerivative(POINT_STATE, PetscReal shift, const PetscReal x[], PetscInt n, const PetscScalar k[],
                           PetscScalar g3[])
{
  for (PetscInt d = 0; d < dim; d++) g3[d * dim + d] = 1;
}

static PetscErrorCode CreateMesh(DM *dm)
{
  PetscBool given;

  PetscFunctionBeginUser;
  /* DMPlex's default, simplices, needs a mesh generator */
  PetscCall(PetscOptionsHasName(NULL, NULL, "-dm_plex_simplex", &given));
  if (!given) PetscCall(PetscOptionsSetValue(NULL, "-dm_plex_simplex", "0"));
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetMatType(*dm, MATCEEDGEN));
  PetscCall(DMSetFromOptions(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetWeakForm(DM dm, PetscInt degree, PetscReal *k)
{
  const PetscInt wall = 1;
  PetscInt       dim;
  PetscBool      simplex;
  PetscFE        fe;
  PetscDS        ds;
  DMLabel        boundary;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMPlexIsSimplex(dm, &simplex));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, dim, 1, simplex, degree, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(dm));

  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetConstants(ds, 1, k));
  PetscCall(PetscDSSetResidual(ds, 0, Reaction, Flux));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, ReactionDerivative, NULL, NULL, FluxDerivative));
  PetscCall(DMGetLabel(dm, "marker", &boundary));
  PetscCheck(boundary, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "The mesh has no label \"marker\" for its boundary; add -dm_plex_boundary_label marker");
  PetscCall(
      DMAddBoundary(dm, DM_BC_ESSENTIAL, "wall", boundary, 1, &wall, 0, 0, NULL, (PetscVoidFn *)Wave, NULL, k, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A is the Jacobian, and b minus the residual, at the state that has the boundary values and is zero inside. */
static PetscErrorCode FormSystem(DM dm, Mat A, Vec b)
{
  Vec state, residual;

  PetscFunctionBeginUser;
  PetscCall(DMCreateLocalVector(dm, &state));
  PetscCall(DMCreateLocalVector(dm, &residual));
  PetscCall(DMPlexInsertBoundaryValues(dm, PETSC_TRUE, state, 0, NULL, NULL, NULL));
  PetscCall(CeedGenComputeJacobianFEM(dm, state, A, A, NULL));
  PetscCall(DMPlexSNESComputeResidualFEM(dm, state, residual, NULL));
  PetscCall(VecZeroEntries(b));
  PetscCall(DMLocalToGlobal(dm, residual, ADD_VALUES, b));
  PetscCall(VecScale(b, -1));
  PetscCall(VecDestroy(&residual));
  PetscCall(VecDestroy(&state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(Mat A, Vec b, Vec u)
{
  KSP ksp;
  PC  pc;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPMINRES)); /* symmetric, and indefinite from the first resonance on */
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCJACOBI));
  PetscCall(PCJacobiSetUseAbs(pc, PETSC_TRUE));
  PetscCall(KSPSetTolerances(ksp, 1e-10, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, u));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscSimplePointFn *exact[]    = {Wave};
  PetscReal           k          = 6, error;
  void               *contexts[] = {&k};
  PetscInt            degree     = 4;
  DM                  dm;
  Mat                 A;
  Vec                 u, b;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CeedGenInitializePackage());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-degree", &degree, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-wavenumber", &k, NULL));
  PetscCall(CreateMesh(&dm));
  PetscCall(SetWeakForm(dm, degree, &k));

  PetscCall(DMCreateMatrix(dm, &A));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(VecDuplicate(u, &b));
  PetscCall(FormSystem(dm, A, b));
  PetscCall(Solve(A, b, u));
  PetscCall(DMComputeL2Diff(dm, 0, exact, contexts, u, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "L2 error: %.4e\n", (double)error));

  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&u));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}
