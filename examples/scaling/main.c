/* The scaling driver's options, its clock, and its rows. */
#include "scaling.h"
#include <sys/resource.h>
#if PetscDefined(HAVE_CUDA)
#include <cuda_runtime_api.h>
#endif

static const char help[] =
    "Times ceedgen's product and solve of a Poisson problem on all ranks, and prints a CSV row for each size.\n"
    "  -weak LIST         rough DoF of a rank\n"
    "  -independent LIST  the same, but every rank has a problem of its own\n"
    "  -strong LIST       rough DoF in all\n"
    "  -solve LIST        those of these sizes at which CG with ceedpmg to 1e-8 is timed too; takes KSP's options\n"
    "  -degree P          (4)\n"
    "  -batches N         the product's time is the best of how many (10)\n"
    "  -solves N          the solve's time is the best of how many, after a first one (1)\n"
    "  -dm_vec_type cuda  run on the GPU\n\n";

static const char header[] = "mode,backend,degree,ranks,cells,dofs,ghosts,neighbours,matrix_bytes,peak_bytes,"
                             "matrix_seconds,product_seconds,solver_seconds,solve_seconds,iterations,error\n";

static const char *const backends[] = {
    [CEEDGEN_BACKEND_AUTO] = "auto", [CEEDGEN_BACKEND_CUDA] = "cuda", [CEEDGEN_BACKEND_CPU] = "cpu"};

enum { MAX_LIST = 32 };

typedef struct {
  const char *name;
  PetscBool   for_each_rank; /* the size is that of a rank */
  PetscBool   alone;         /* on PETSC_COMM_SELF */
} Mode;

static const Mode modes[] = {
    {"weak", PETSC_TRUE, PETSC_FALSE},
    {"independent", PETSC_TRUE, PETSC_TRUE},
    {"strong", PETSC_FALSE, PETSC_FALSE},
};

typedef struct {
  const Mode *mode;
  Box         box;
  PetscBool   solve;
} Run;

typedef struct {
  PetscInt  count;
  PetscReal values[MAX_LIST];
} Sizes;

typedef struct {
  PetscMPIInt ranks;
  PetscInt    degree, batches, solves;
  PetscBool   on_gpu;
  Sizes       solved;
  PetscFE     fe;
  PetscInt    num_runs;
  Run         runs[MAX_LIST * PETSC_STATIC_ARRAY_LENGTH(modes)];
} Settings;

typedef struct {
  double matrix, product, solver, solve;
} Seconds;

typedef PetscErrorCode Action(Problem *problem);

/* The time at which all work that this rank has queued has ended. */
static PetscErrorCode Clock(const Settings *settings, double *seconds)
{
  PetscFunctionBeginUser;
#if PetscDefined(HAVE_CUDA)
  if (settings->on_gpu) {
    const cudaError_t error = cudaDeviceSynchronize();

    PetscCheck(error == cudaSuccess, PETSC_COMM_SELF, PETSC_ERR_GPU, "CUDA: %s", cudaGetErrorString(error));
  }
#endif
  PetscCall(PetscTime(seconds));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The time of one call, on the slowest rank, in the best of some batches that all ranks start together. */
static PetscErrorCode Time(const Settings *settings, Action *action, Problem *problem, PetscInt batches, PetscInt calls,
                           double *best)
{
  PetscFunctionBeginUser;
  *best = PETSC_MAX_REAL;
  for (PetscInt batch = 0; batch < batches; batch++) {
    double start, end, seconds;

    PetscCall(Clock(settings, &start)); /* earlier work ends before the barrier */
    PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
    PetscCall(Clock(settings, &start));
    for (PetscInt i = 0; i < calls; i++) PetscCall(action(problem));
    PetscCall(Clock(settings, &end));
    seconds = (end - start) / calls;
    PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, PETSC_COMM_WORLD));
    *best = PetscMin(*best, seconds);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TimeProduct(const Settings *settings, Problem *problem, double *seconds)
{
  const double batch_seconds = 0.03; /* long against a barrier, and against a rank's turn on a shared GPU */

  PetscFunctionBeginUser;
  PetscCall(Time(settings, ProblemMultiply, problem, 2, 1, seconds));
  PetscCall(Time(settings, ProblemMultiply, problem, settings->batches,
                 (PetscInt)PetscClipInterval(batch_seconds / *seconds, 1, 1000), seconds));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc leaves some set-up, such as the smoothers' eigenvalue estimates, to the first solve. */
static PetscErrorCode TimeSolve(const Settings *settings, Problem *problem, Seconds *seconds)
{
  double first;

  PetscFunctionBeginUser;
  PetscCall(Time(settings, ProblemSetUpSolver, problem, 1, 1, &seconds->solver));
  PetscCall(Time(settings, ProblemSolve, problem, 1, 1, &first));
  PetscCall(Time(settings, ProblemSolve, problem, settings->solves, 1, &seconds->solve));
  seconds->solver += PetscMax(first - seconds->solve, 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double CellsInAll(const Run *run, PetscMPIInt ranks)
{
  return (double)run->box.cells[0] * run->box.cells[1] * run->box.cells[2] * (run->mode->alone ? ranks : 1);
}

static PetscErrorCode PrintRow(const Settings *settings, const Run *run, const Problem *problem, const Seconds *seconds)
{
  enum { GHOSTS, NEIGHBOURS, MATRIX, PEAK, ITERATIONS, ERROR, COUNT };
  double         most[COUNT] = {0};
  PetscInt       dofs, ghosts, neighbours, iterations = 0;
  CeedGenBackend backend;
  MatInfo        info;
  struct rusage  usage;
  char           solve[128] = ",,,";

  PetscFunctionBeginUser;
  PetscCall(VecGetSize(problem->x, &dofs));
  PetscCall(ProblemGetHalo(problem, &ghosts, &neighbours));
  PetscCall(MatCeedGenGetBackend(problem->A, &backend));
  PetscCall(MatGetInfo(problem->A, MAT_LOCAL, &info));
  PetscCheck(!getrusage(RUSAGE_SELF, &usage), PETSC_COMM_SELF, PETSC_ERR_SYS, "getrusage() failed");
  if (problem->ksp) PetscCall(KSPGetIterationNumber(problem->ksp, &iterations));
  if (problem->ksp) PetscCall(ProblemGetError(problem, &most[ERROR]));
  most[GHOSTS]     = ghosts;
  most[NEIGHBOURS] = neighbours;
  most[MATRIX]     = info.memory;
  most[PEAK]       = 1024 * (double)usage.ru_maxrss;
  most[ITERATIONS] = iterations;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, most, COUNT, MPI_DOUBLE, MPI_MAX, PETSC_COMM_WORLD));
  if (problem->ksp)
    PetscCall(PetscSNPrintf(solve, sizeof(solve), "%.4e,%.4e,%.0f,%.4e", seconds->solver, seconds->solve,
                            most[ITERATIONS], most[ERROR]));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s,%s,%" PetscInt_FMT ",%d,%.0f,%.0f,%.0f,%.0f,%.0f,%.0f,%.4e,%.4e,%s\n",
                        run->mode->name, backends[backend], settings->degree, settings->ranks,
                        CellsInAll(run, settings->ranks), (double)dofs * (run->mode->alone ? settings->ranks : 1),
                        most[GHOSTS], most[NEIGHBOURS], most[MATRIX], most[PEAK], seconds->matrix, seconds->product,
                        solve));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateProblem(const Settings *settings, const Run *run, Problem *problem)
{
  return ProblemCreate(run->mode->alone ? PETSC_COMM_SELF : PETSC_COMM_WORLD, &run->box, settings->fe,
                       settings->on_gpu ? VECCUDA : VECSTANDARD, problem);
}

static PetscErrorCode Measure(const Settings *settings, const Run *run)
{
  Problem problem;
  Seconds seconds = {0};

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(settings, run, &problem));
  PetscCall(Time(settings, ProblemSetUpMatrix, &problem, 1, 1, &seconds.matrix));
  PetscCall(TimeProduct(settings, &problem, &seconds.product));
  if (run->solve) PetscCall(TimeSolve(settings, &problem, &seconds));
  PetscCall(PrintRow(settings, run, &problem, &seconds));
  PetscCall(ProblemDestroy(&problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The box of a mode with this many cells along the edge of a brick, or of the whole box. z is cut first. */
static PetscErrorCode RunCreate(const Settings *settings, const Mode *mode, double edge, Run *run)
{
  int    bricks[DIM] = {0};
  double sites       = 1;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Dims_create(mode->alone ? 1 : settings->ranks, DIM, bricks));
  for (PetscInt d = 0; d < DIM; d++) sites *= edge * (mode->for_each_rank ? bricks[d] : 1) * settings->degree + 1;
  PetscCheck(PetscMax(sites, PetscPowRealInt(2 * edge + 1, DIM)) < (double)PETSC_INT_MAX, PETSC_COMM_WORLD,
             PETSC_ERR_USER_INPUT,
             "-%s asks for %.3g nodes, which with their mesh are too many for PETSc's indices; use a smaller size or "
             "--with-64-bit-indices",
             mode->name, sites);
  *run = (Run){.mode = mode};
  for (PetscInt d = 0; d < DIM; d++) {
    run->box.bricks[d] = bricks[DIM - 1 - d];
    run->box.cells[d]  = (PetscInt)edge * (mode->for_each_rank ? run->box.bricks[d] : 1);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A small problem compiles the kernels and starts the libraries, so that no set-up time includes that. */
static PetscErrorCode WarmUp(const Settings *settings)
{
  Problem problem;
  Run     run;

  PetscFunctionBeginUser;
  PetscCall(RunCreate(settings, &modes[0], 6, &run));
  PetscCall(CreateProblem(settings, &run, &problem));
  PetscCall(ProblemSetUpMatrix(&problem));
  PetscCall(ProblemMultiply(&problem));
  if (settings->solved.count) PetscCall(ProblemSetUpSolver(&problem));
  if (settings->solved.count) PetscCall(ProblemSolve(&problem));
  PetscCall(ProblemDestroy(&problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The runs are kept in the order of their sizes, so that no larger one hides a run's peak memory. */
static void Insert(Settings *settings, const Run *run)
{
  PetscInt i = settings->num_runs++;

  for (; i && CellsInAll(&settings->runs[i - 1], settings->ranks) > CellsInAll(run, settings->ranks); i--)
    settings->runs[i] = settings->runs[i - 1];
  settings->runs[i] = *run;
}

static PetscErrorCode ReadSizes(const char name[], Sizes *sizes)
{
  char option[32];

  PetscFunctionBeginUser;
  sizes->count = MAX_LIST;
  PetscCall(PetscSNPrintf(option, sizeof(option), "-%s", name));
  PetscCall(PetscOptionsGetRealArray(NULL, NULL, option, sizes->values, &sizes->count, NULL));
  for (PetscInt i = 0; i < sizes->count; i++)
    PetscCheck(sizes->values[i] > 0, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "%s takes positive sizes, not %g", option,
               (double)sizes->values[i]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadRuns(const Mode *mode, Settings *settings)
{
  Sizes sizes;

  PetscFunctionBeginUser;
  PetscCall(ReadSizes(mode->name, &sizes));
  for (PetscInt i = 0; i < sizes.count; i++) {
    const PetscReal dofs = sizes.values[i];
    Run             run;

    PetscCall(RunCreate(settings, mode, PetscMax(2, round((cbrt(dofs) + 1) / settings->degree)), &run));
    for (PetscInt j = 0; j < settings->solved.count; j++) run.solve |= settings->solved.values[j] == dofs;
    if (run.box.cells[DIM - 1] >= run.box.bricks[DIM - 1]) Insert(settings, &run);
    else
      PetscCall(PetscPrintf(PETSC_COMM_WORLD, "-%s %g is left out: it has too few cells for %d ranks\n", mode->name,
                            (double)dofs, settings->ranks));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The kernels run where the vectors are, even if ceedgen would prefer a GPU. */
static PetscErrorCode ReadProcessor(Settings *settings)
{
  static const char *const types[] = {VECSTANDARD, VECCUDA};
  PetscInt                 type    = 0;
  PetscBool                given;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-dm_vec_type", types, 2, &type, NULL));
  settings->on_gpu = type == 1;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-mat_ceedgen_backend", &given));
  if (!given) PetscCall(PetscOptionsSetValue(NULL, "-mat_ceedgen_backend", settings->on_gpu ? "cuda" : "cpu"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadSettings(Settings *settings)
{
  PetscFunctionBeginUser;
  *settings = (Settings){.degree = 4, .batches = 10, .solves = 1};
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &settings->ranks));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-degree", &settings->degree, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-batches", &settings->batches, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-solves", &settings->solves, NULL));
  PetscCall(ReadSizes("solve", &settings->solved));
  PetscCheck(settings->degree > 0 && settings->batches > 0 && settings->solves > 0, PETSC_COMM_WORLD,
             PETSC_ERR_USER_INPUT, "-degree, -batches and -solves must be positive");
  PetscCall(ReadProcessor(settings));
  for (size_t m = 0; m < PETSC_STATIC_ARRAY_LENGTH(modes); m++) PetscCall(ReadRuns(&modes[m], settings));
  PetscCheck(settings->num_runs, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "There is nothing to run; give sizes to -weak, -independent or -strong");
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Settings settings;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CeedGenInitializePackage());
  PetscCall(ReadSettings(&settings));
  PetscCall(
      PetscFECreateLagrange(PETSC_COMM_SELF, DIM, 1, PETSC_FALSE, settings.degree, PETSC_DETERMINE, &settings.fe));
  PetscCall(WarmUp(&settings));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s", header));
  for (PetscInt i = 0; i < settings.num_runs; i++) PetscCall(Measure(&settings, &settings.runs[i]));
  PetscCall(PetscFEDestroy(&settings.fe));
  PetscCall(PetscFinalize());
  return 0;
}
