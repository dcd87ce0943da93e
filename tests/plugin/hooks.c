/* The hooks, as an unmodified program meets them. Each scenario runs three times: before the library is loaded, with it
   loaded and not asked for, and with -mat_type ceedgen. The second run must equal the first to the bit. */
// run: serial 1 cpu,emulator*,gpu
// run: parallel 2 cpu*,gpu
#include "support/diffusion.h"
#include <petscts.h>

/* What the program does beyond the usual. */
typedef enum { USUAL, LATE_CALLBACKS, OWN_JACOBIAN, WRAPPED_CALLBACK, ADDS_VALUES, OPTIONS_TWICE, TRANSIENT } Habit;

typedef struct {
  const char *options;
  const char *says; /* part of the line about assembly; NULL runs under -mat_ceedgen_strict */
  Habit       habit;
  PetscBool   petsc; /* the Mat ends as one of PETSc's, and has a graph */
  PetscBool   noisy; /* finite differences amplify rounding */
} Scenario;

static const Scenario scenarios[] = {
    {.options = "-pc_type jacobi"},
    {.options = "-pc_type vpbjacobi -snes_type newtontr"},
    {.options = "-pc_type jacobi", .habit = LATE_CALLBACKS},
    {.options = "-pc_type jacobi", .habit = OPTIONS_TWICE},
    {.options = "-pc_type jacobi -ts_type beuler -ts_max_steps 2", .habit = TRANSIENT},
    {.options = "-pc_type jacobi -snes_mf_operator", .noisy = PETSC_TRUE},
    {.options = "-pc_type mg -dm_refine_hierarchy 1 -mg_levels_pc_type jacobi -mg_coarse_pc_type jacobi"},
    {.options = "-pc_type jacobi -snes_fd_color", .says = "colouring", .petsc = PETSC_TRUE},
    {.options = "-pc_type jacobi -snes_fd_color -mat_coloring_type greedy", .says = "colouring", .petsc = PETSC_TRUE},
    {.options = "-pc_type jacobi", .habit = OWN_JACOBIAN, .says = "fills it itself", .petsc = PETSC_TRUE},
    {.options = "-pc_type jacobi", .habit = WRAPPED_CALLBACK, .says = "fills it itself", .petsc = PETSC_TRUE},
    {.options = "-pc_type jacobi", .habit = ADDS_VALUES, .says = "adds values"},
    {.options = "-pc_type jacobi -dm_mat_type is", .says = "type is", .petsc = PETSC_TRUE},
    {.options = "-dm_mat_type baij", .says = "type baij", .petsc = PETSC_TRUE},
    {.options = "-pc_type jacobi -dm_mat_type aijperm"},
    {.options = "", .says = "ceedpmg"},
    {.options = "-pc_type sor", .says = "preconditioner sor"},
    {.options = "-pc_type asm -snes_lag_preconditioner 2", .says = "preconditioner asm"},
    {.options = "-pc_type gamg -pc_gamg_coarse_eq_limit 10", .says = "preconditioner gamg"},
    {.options = "-pc_type ksp -ksp_type fgmres -ksp_pc_type redundant", .says = "preconditioner redundant"},
    {.options = "-pc_type mg -dm_refine_hierarchy 1 -pc_mg_galerkin -mg_levels_pc_type jacobi", .says = "Galerkin"},
    {.options = "-pc_type jacobi -pc_jacobi_type rowl1", .says = "MatGetRowSumAbs"},
};

typedef struct {
  PetscReal norm, residuals[4]; /* of the solution; the first ones of the first linear solve */
  PetscInt  newtonSteps, linearSteps, graphs, elementMatrices;
  char      preconditioner[32], operatorType[32], matrixType[32];
} Outcome;

/* Not quite the Jacobian, so that replacing it would show. */
static PetscErrorCode WrappedJacobian(DM dm, Vec u, Mat J, Mat P, void *context)
{
  PetscFunctionBegin;
  PetscCall(DMPlexSNESComputeJacobianFEM(dm, u, J, P, context));
  PetscCall(MatShift(P, 1e-4));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OwnJacobian(SNES snes, Vec global, Mat J, Mat P, void *context)
{
  DM  dm;
  Vec u;

  PetscFunctionBegin;
  PetscCall(SNESGetDM(snes, &dm));
  PetscCall(DMGetLocalVector(dm, &u));
  PetscCall(DMGlobalToLocal(dm, global, INSERT_VALUES, u));
  PetscCall(WrappedJacobian(dm, u, J, P, context));
  PetscCall(DMRestoreLocalVector(dm, &u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode JacobianPlusValues(DM dm, Vec u, Mat J, Mat P, void *context)
{
  PetscFunctionBegin;
  PetscCall(CeedGenComputeJacobianFEM(dm, u, J, P, context));
  PetscCall(MatSetValue(P, 0, 0, 1e-3, ADD_VALUES));
  PetscCall(TestAssemble(P));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Monitor(PETSC_UNUSED KSP ksp, PetscInt step, PetscReal norm, void *context)
{
  Outcome *outcome = context;

  if (step < 4 && outcome->residuals[step] == 0) outcome->residuals[step] = norm;
  outcome->linearSteps += step > 0;
  return PETSC_SUCCESS;
}

static PetscErrorCode Watch(SNES snes, Outcome *outcome)
{
  KSP ksp;

  PetscFunctionBegin;
  PetscCall(SNESGetKSP(snes, &ksp));
  PetscCall(KSPMonitorSet(ksp, Monitor, outcome, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Describe(SNES snes, Outcome *outcome)
{
  KSP         ksp;
  PC          pc;
  Mat         J, P;
  const char *type;

  PetscFunctionBegin;
  PetscCall(SNESGetIterationNumber(snes, &outcome->newtonSteps));
  PetscCall(SNESGetKSP(snes, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCGetType(pc, &type));
  PetscCall(PetscStrncpy(outcome->preconditioner, type, sizeof outcome->preconditioner));
  PetscCall(SNESGetJacobian(snes, &J, &P, NULL, NULL));
  PetscCall(MatGetType(J, &type));
  PetscCall(PetscStrncpy(outcome->operatorType, J == P ? "" : type, sizeof outcome->operatorType));
  PetscCall(MatGetType(P, &type));
  PetscCall(PetscStrncpy(outcome->matrixType, type, sizeof outcome->matrixType));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveSteady(DM dm, Habit habit, Vec u, Outcome *outcome)
{
  SNES snes;
  Mat  J = NULL;

  PetscFunctionBegin;
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetDM(snes, dm));
  if (habit == LATE_CALLBACKS) PetscCall(SNESSetFromOptions(snes));
  PetscCall(DMPlexSetSNESLocalFEM(dm, PETSC_FALSE, NULL));
  if (habit == WRAPPED_CALLBACK) PetscCall(DMSNESSetJacobianLocal(dm, WrappedJacobian, NULL));
  if (habit == ADDS_VALUES) PetscCall(DMSNESSetJacobianLocal(dm, JacobianPlusValues, NULL));
  if (habit == OWN_JACOBIAN || habit == OPTIONS_TWICE) {
    PetscCall(DMCreateMatrix(dm, &J));
    PetscCall(MatSetOption(J, MAT_SYMMETRIC, PETSC_FALSE));
    PetscCall(MatSetOption(J, MAT_SYMMETRY_ETERNAL, PETSC_TRUE));
    PetscCall(SNESSetJacobian(snes, J, J, habit == OWN_JACOBIAN ? OwnJacobian : NULL, NULL));
  }
  if (habit != LATE_CALLBACKS) PetscCall(SNESSetFromOptions(snes));
  if (habit == OPTIONS_TWICE) {
    PetscCall(SNESComputeJacobian(snes, u, J, J));
    PetscCall(MatSetFromOptions(J));
    PetscCall(SNESSetLagJacobian(snes, -1));
    PetscCall(SNESSetType(snes, SNESKSPONLY));
  }
  PetscCall(Watch(snes, outcome));
  PetscCall(SNESSolve(snes, NULL, u));
  PetscCall(Describe(snes, outcome));
  PetscCall(MatDestroy(&J));
  PetscCall(SNESDestroy(&snes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveTransient(DM dm, Vec u, Outcome *outcome)
{
  TS   ts;
  SNES snes;

  PetscFunctionBegin;
  PetscCall(TSCreate(PETSC_COMM_WORLD, &ts));
  PetscCall(TSSetDM(ts, dm));
  PetscCall(DMTSSetIFunctionLocal(dm, DMPlexTSComputeIFunctionFEM, NULL));
  PetscCall(DMTSSetIJacobianLocal(dm, DMPlexTSComputeIJacobianFEM, NULL));
  PetscCall(TSSetExactFinalTime(ts, TS_EXACTFINALTIME_STEPOVER));
  PetscCall(TSSetFromOptions(ts));
  PetscCall(TSGetSNES(ts, &snes));
  PetscCall(Watch(snes, outcome));
  PetscCall(TSSolve(ts, u));
  PetscCall(Describe(snes, outcome));
  PetscCall(TSDestroy(&ts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(const Scenario *scenario, const char more[], Outcome *outcome)
{
  PetscOptions database;
  DM           dm;
  Vec          u;

  PetscFunctionBegin;
  PetscCall(PetscMemzero(outcome, sizeof *outcome));
  PetscCall(TestPushOptions(scenario->options, more, &database));
  PetscCall(TestCreateDiffusion(&dm));
  PetscCall(TestCountSince("DMPlexPrealloc", &outcome->graphs));
  PetscCall(TestCountSince("DMPlexJacobianFE", &outcome->elementMatrices));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(VecSet(u, 1));
  PetscCall(scenario->habit == TRANSIENT ? SolveTransient(dm, u, outcome)
                                         : SolveSteady(dm, scenario->habit, u, outcome));
  PetscCall(VecNorm(u, NORM_2, &outcome->norm));
  PetscCall(TestCountSince("DMPlexPrealloc", &outcome->graphs));
  PetscCall(TestCountSince("DMPlexJacobianFE", &outcome->elementMatrices));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&dm));
  PetscCall(TestPopOptions(&database));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool AreIdentical(const Outcome *a, const Outcome *b)
{
  for (int k = 0; k < 4; k++)
    if (a->residuals[k] != b->residuals[k]) return PETSC_FALSE;
  return a->norm == b->norm && a->newtonSteps == b->newtonSteps && a->linearSteps == b->linearSteps &&
         a->graphs == b->graphs && a->elementMatrices == b->elementMatrices &&
         !strcmp(a->preconditioner, b->preconditioner) && !strcmp(a->operatorType, b->operatorType) &&
         !strcmp(a->matrixType, b->matrixType);
}

static PetscErrorCode ExpectAlike(const Scenario *scenario, const Outcome *got, const Outcome *want)
{
  const char     *name      = scenario->options;
  const PetscReal tolerance = scenario->noisy ? 1e-5 : 1e-8;

  PetscFunctionBegin;
  EXPECT(fabs(got->norm - want->norm) <= tolerance * want->norm, "%s: the solution differs", name);
  for (int k = 0; k < 4; k++)
    EXPECT(fabs(got->residuals[k] - want->residuals[k]) <= tolerance * want->residuals[0],
           "%s: residual %d is %g, with AIJ %g", name, k, got->residuals[k], want->residuals[k]);
  EXPECT(got->newtonSteps == want->newtonSteps, "%s: other Newton steps", name);
  EXPECT(scenario->noisy || PetscAbs(got->linearSteps - want->linearSteps) <= 2 + want->linearSteps / 20,
         "%s: %d Krylov steps, with AIJ %d", name, (int)got->linearSteps, (int)want->linearSteps);
  EXPECT(!strcmp(got->operatorType, want->operatorType), "%s: the operator is a %s", name, got->operatorType);
  EXPECT(!strcmp(got->matrixType, scenario->petsc ? want->matrixType : MATCEEDGEN), "%s: the Mat is a %s", name,
         got->matrixType);
  EXPECT(got->graphs == scenario->petsc, "%s: %d graphs were built", name, (int)got->graphs);
  EXPECT(got->elementMatrices == (scenario->petsc ? want->elementMatrices : 0),
         "%s: PETSc computed element matrices %d times", name, (int)got->elementMatrices);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Standard error goes to `said` until something fails. */
static FILE *said;

static PetscErrorCode ShowError(MPI_Comm comm, int line, const char function[], const char file[], PetscErrorCode code,
                                PetscErrorType type, const char message[], void *context)
{
  PETSC_STDERR = stderr;
  return PetscTraceBackErrorHandler(comm, line, function, file, code, type, message, context);
}

/* The lines so far that contain `text`. */
static int CountLines(const char text[])
{
  char line[2048];
  int  count = 0;

  rewind(said);
  while (fgets(line, sizeof line, said)) count += strstr(line, text) != NULL;
  return count;
}

static PetscErrorCode ExpectSaid(const char text[], int linesBefore)
{
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  EXPECT(CountLines("assembled") - linesBefore <= (text && !rank), "Too many lines beside '%s'", text ? text : "");
  EXPECT(!text || rank || CountLines(text) == 1, "'%s' was said %d times", text, CountLines(text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckScenario(const Scenario *scenario, const Outcome *want)
{
  const int lines = CountLines("assembled");
  Outcome   got;

  PetscFunctionBegin;
  PetscCall(Solve(scenario, "", &got));
  EXPECT(AreIdentical(&got, want), "%s: loading the library changed the run", scenario->options);
  PetscCall(ExpectSaid(NULL, lines));
  PetscCall(Solve(scenario, scenario->says ? "-mat_type ceedgen" : "-mat_type ceedgen -mat_ceedgen_strict", &got));
  PetscCall(ExpectAlike(scenario, &got, want));
  EXPECT(!strcmp(got.preconditioner, want->preconditioner), "%s: the PC is %s", scenario->options, got.preconditioner);
  PetscCall(ExpectSaid(scenario->says, lines));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Pairs of options that must give the same run: with AIJ, and with a strict ceedgen. */
static PetscErrorCode CheckStrictAlternatives(void)
{
  static const char *const pairs[][2] = {
      {"-pc_type jacobi", "-pc_type jacobi -dm_mat_type ceedgen"},
      {"", "-mat_type ceedgen -pc_type ceedassembled"},
      {"-pc_type asm -sub_pc_type lu",
       "-mat_type ceedgen -pc_type ceedassembled -assembled_pc_type asm -assembled_sub_pc_type lu"}};
  const int lines = CountLines("assembled");

  PetscFunctionBegin;
  for (size_t p = 0; p < PETSC_STATIC_ARRAY_LENGTH(pairs); p++) {
    const Scenario ours = {.options = pairs[p][1]};
    Outcome        want, got;

    PetscCall(Solve(&(Scenario){.options = pairs[p][0]}, "", &want));
    PetscCall(Solve(&ours, "-mat_ceedgen_strict", &got));
    PetscCall(ExpectAlike(&ours, &got, &want));
  }
  PetscCall(ExpectSaid(NULL, lines));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The report of -snes_test_jacobian is the relative distance to finite differences. */
static PetscErrorCode CheckJacobianTest(void)
{
  PetscOptions database;
  DM           dm;
  SNES         snes;
  Vec          u;
  PetscReal    norms[2], distances[2];
  FILE        *out = PETSC_STDOUT;

  PetscFunctionBegin;
  PETSC_STDOUT = said; /* the viewer that is made for it closes the file in PetscFinalize() */
  for (int k = 0; k < 2; k++) {
    PetscCall(TestPushOptions("-snes_type ksponly -pc_type jacobi", k ? "-mat_type ceedgen" : "", &database));
    PetscCall(TestCreateDiffusion(&dm));
    PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
    PetscCall(SNESSetDM(snes, dm));
    PetscCall(DMPlexSetSNESLocalFEM(dm, PETSC_FALSE, NULL));
    PetscCall(SNESSetFromOptions(snes));
    PetscCall(DMCreateGlobalVector(dm, &u));
    PetscCall(VecSet(u, 1));
    PetscCall(SNESSolve(snes, NULL, u));
    PetscCall(VecSet(u, 1));
    PetscCall(SNESTestJacobian(snes, &norms[k], &distances[k]));
    PetscCall(VecDestroy(&u));
    PetscCall(SNESDestroy(&snes));
    PetscCall(DMDestroy(&dm));
    PetscCall(TestPopOptions(&database));
  }
  PETSC_STDOUT = out;
  EXPECT(fabs(norms[1] - norms[0]) <= 1e-11 * norms[0] && distances[1] <= 1e-6 * norms[0],
         "The Jacobian test finds norm %g and distance %g, with AIJ %g and %g", norms[1], distances[1], norms[0],
         distances[0]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  enum { COUNT = PETSC_STATIC_ARRAY_LENGTH(scenarios) };
  Outcome assembled[COUNT];

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscLogDefaultBegin());
  for (int s = 0; s < COUNT; s++) PetscCall(Solve(&scenarios[s], "", &assembled[s]));
  PetscCall(CeedGenInitializePackage());
  said = tmpfile();
  EXPECT(said, "No temporary file");
  PetscCall(PetscPushErrorHandler(ShowError, NULL));
  PETSC_STDERR = said;
  for (int s = 0; s < COUNT; s++) PetscCall(CheckScenario(&scenarios[s], &assembled[s]));
  PetscCall(CheckStrictAlternatives());
  PetscCall(CheckJacobianTest());
  PETSC_STDERR = stderr;
  PetscCall(PetscPopErrorHandler());
  return PetscFinalize();
}
