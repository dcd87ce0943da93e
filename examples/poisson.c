/* A plain PETSc program: it includes nothing of ceedgen's and is not linked with it. Compare

     poisson
     poisson -dll_append libceedgen.so -mat_type ceedgen
*/
static const char help[] = "Solves -div grad u = f with u = sin(k . x), and reports error, time and memory.\n"
                           "Takes DMPlex's mesh options and -petscspace_degree.\n\n";

#include <petscdmplex.h>
#include <petscds.h>
#include <petscsnes.h>
#include <sys/resource.h>

/* What PetscDS passes to each pointwise function before the arguments that differ between them. */
#define POINT_STATE \
  PetscInt dim, PetscInt Nf, PetscInt NfAux, const PetscInt uOff[], const PetscInt uOff_x[], const PetscScalar u[], \
      const PetscScalar u_t[], const PetscScalar u_x[], const PetscInt aOff[], const PetscInt aOff_x[], \
      const PetscScalar a[], const PetscScalar a_t[], const PetscScalar a_x[], PetscReal t

static PetscReal Wavenumber(PetscInt direction)
{
  return 2 + 1.5 * direction;
}

static PetscReal Wave(PetscInt dim, const PetscReal x[])
{
  PetscReal phase = 0;

  for (PetscInt d = 0; d < dim; d++) phase += Wavenumber(d) * x[d];
  return PetscSinReal(phase);
}

static PetscErrorCode Solution(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt Nc, PetscScalar u[], void *ctx)
{
  u[0] = Wave(dim, x);
  return PETSC_SUCCESS;
}

/* The residual is the integral of v f0 + grad v . f1, and g3 is the derivative of f1 by grad u. */
static void Source(POINT_STATE, const PetscReal x[], PetscInt n, const PetscScalar constants[], PetscScalar f0[])
{
  f0[0] = 0;
  for (PetscInt d = 0; d < dim; d++) f0[0] -= PetscSqr(Wavenumber(d)) * Wave(dim, x);
}

static void Flux(POINT_STATE, const PetscReal x[], PetscInt n, const PetscScalar constants[], PetscScalar f1[])
{
  for (PetscInt d = 0; d < dim; d++) f1[d] = u_x[d];
}

static void FluxDerivative(POINT_STATE, PetscReal shift, const PetscReal x[], PetscInt n, const PetscScalar constants[],
                           PetscScalar g3[])
{
  for (PetscInt d = 0; d < dim; d++) g3[d * dim + d] = 1;
}

static PetscErrorCode SetDefaultOptions(void)
{
  static const char *const defaults[][2] = {
      {"-dm_plex_dim", "3"},       {"-dm_plex_simplex", "0"}, {"-dm_plex_box_faces", "10,10,10"},
      {"-petscspace_degree", "4"}, {"-snes_type", "ksponly"}, {"-ksp_type", "cg"},
      {"-pc_type", "jacobi"},      {"-ksp_rtol", "1e-10"},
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
  const PetscInt wall = 1;
  PetscInt       dim;
  PetscBool      simplex;
  PetscFE        fe;
  PetscDS        ds;
  DMLabel        boundary;

  PetscFunctionBeginUser;
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(DMGetDimension(*dm, &dim));
  PetscCall(DMPlexIsSimplex(*dm, &simplex));
  PetscCall(PetscFECreateDefault(PETSC_COMM_SELF, dim, 1, simplex, NULL, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));

  PetscCall(DMGetDS(*dm, &ds));
  PetscCall(PetscDSSetResidual(ds, 0, Source, Flux));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, NULL, NULL, NULL, FluxDerivative));
  PetscCall(DMGetLabel(*dm, "marker", &boundary));
  PetscCheck(boundary, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "The mesh has no label \"marker\" for its boundary; add -dm_plex_boundary_label marker");
  PetscCall(DMAddBoundary(*dm, DM_BC_ESSENTIAL, "wall", boundary, 1, &wall, 0, 0, NULL, (PetscVoidFn *)Solution, NULL,
                          NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrintEventTime(const char title[], const char name[])
{
  PetscLogEvent      event;
  PetscEventPerfInfo info;

  PetscFunctionBeginUser;
  PetscCall(PetscLogEventGetId(name, &event));
  PetscCall(PetscLogEventGetPerfInfo(PETSC_DETERMINE, event, &info));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s time: %.3f s\n", title, info.time));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Report(SNES snes, Vec u, PetscLogDouble seconds)
{
  PetscSimplePointFn *exact[] = {Solution};
  struct rusage       usage;
  DM                  dm;
  PetscInt            dofs, iterations;
  PetscReal           error;
  double              megabytes;

  PetscFunctionBeginUser;
  PetscCall(SNESGetDM(snes, &dm));
  PetscCall(VecGetSize(u, &dofs));
  PetscCall(SNESGetLinearSolveIterations(snes, &iterations));
  PetscCall(DMComputeL2Diff(dm, 0, exact, NULL, u, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "Unknowns: %" PetscInt_FMT "\nIterations: %" PetscInt_FMT "\nL2 error: %.4e\n", dofs,
                        iterations, (double)error));
  PetscCall(PrintEventTime("Jacobian", "SNESJacobianEval"));
  PetscCall(PrintEventTime("Krylov", "KSPSolve"));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Total time: %.3f s\n", seconds));

  PetscCheck(!getrusage(RUSAGE_SELF, &usage), PETSC_COMM_SELF, PETSC_ERR_SYS, "getrusage() failed");
  megabytes = (double)usage.ru_maxrss / 1024;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &megabytes, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Peak memory: %.0f MB\n", megabytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  DM             dm;
  SNES           snes;
  Vec            u;
  PetscLogDouble start, end;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(SetDefaultOptions());
  PetscCall(PetscTime(&start));
  PetscCall(CreateProblem(&dm));

  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetDM(snes, dm));
  PetscCall(DMPlexSetSNESLocalFEM(dm, PETSC_FALSE, NULL));
  PetscCall(SNESSetErrorIfNotConverged(snes, PETSC_TRUE));
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(SNESSolve(snes, NULL, u));
  PetscCall(PetscTime(&end));
  PetscCall(Report(snes, u, end - start));

  PetscCall(VecDestroy(&u));
  PetscCall(SNESDestroy(&snes));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}
