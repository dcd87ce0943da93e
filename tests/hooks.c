/* The hooks, as an unmodified program meets them. Each scenario runs three times: before the library is loaded, with it
   loaded and not asked for, and with -mat_type ceedgen. The second run must equal the first to the bit. */
// run: 1 cpu,emulator,gpu
// run: 2 cpu,gpu
#include <ceedgen.h>
#include <petscdmplex.h>
#include <petscds.h>
#include <petscts.h>

#define EXPECT(condition, ...) PetscCheck(condition, PETSC_COMM_SELF, PETSC_ERR_PLIB, __VA_ARGS__)

#define POINT_PARAMETERS \
  PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscInt numFields, PETSC_UNUSED PetscInt numAux, \
      PETSC_UNUSED const PetscInt uOff[], PETSC_UNUSED const PetscInt uOff_x[], PETSC_UNUSED const PetscScalar u[], \
      PETSC_UNUSED const PetscScalar u_t[], PETSC_UNUSED const PetscScalar u_x[], PETSC_UNUSED const PetscInt aOff[], \
      PETSC_UNUSED const PetscInt aOff_x[], PETSC_UNUSED const PetscScalar a[], PETSC_UNUSED const PetscScalar a_t[], \
      PETSC_UNUSED const PetscScalar a_x[], PETSC_UNUSED PetscReal time
#define POINT_RESULT \
  PETSC_UNUSED const PetscReal x[], PETSC_UNUSED PetscInt numConstants, PETSC_UNUSED const PetscScalar constants[], \
      PetscScalar out[]

/* u_t - div((1 + u^2) grad u) + u = 1 + 3 x y^2, with natural boundary conditions */
static void F0(POINT_PARAMETERS, POINT_RESULT)
{
  out[0] = (u_t ? u_t[0] : 0) + u[0] - 1 - 3 * x[0] * x[1] * x[1];
}

static void F1(POINT_PARAMETERS, POINT_RESULT)
{
  for (PetscInt d = 0; d < dim; d++) out[d] = (1 + u[0] * u[0]) * u_x[d];
}

static void G0(POINT_PARAMETERS, PetscReal shift, POINT_RESULT)
{
  out[0] = 1 + shift;
}

static void G2(POINT_PARAMETERS, PETSC_UNUSED PetscReal shift, POINT_RESULT)
{
  for (PetscInt d = 0; d < dim; d++) out[d] = 2 * u[0] * u_x[d];
}

static void G3(POINT_PARAMETERS, PETSC_UNUSED PetscReal shift, POINT_RESULT)
{
  for (PetscInt d = 0; d < dim; d++) out[d * dim + d] = 1 + u[0] * u[0];
}

/* What the program does beyond the usual. */
typedef enum { USUAL, LATE_CALLBACKS, OWN_JACOBIAN, WRAPPED_CALLBACK, ADDS_VALUES, OPTIONS_TWICE, TRANSIENT } Habit;

typedef struct {
  const char *options;
  const char *says; /* part of the line about assembly; NULL runs under -mat_ceedgen_strict */
  Habit       habit;
  PetscBool   petsc; /* the Mat ends as an AIJ, and has a graph */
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

static char backend[16] = "auto";

static PetscErrorCode PushOptions(const char options[], const char more[], PetscOptions *database)
{
  PetscFunctionBegin;
  PetscCall(PetscOptionsCreate(database));
  PetscCall(PetscOptionsInsertString(*database, "-dm_plex_simplex 0 -dm_plex_box_faces 4,3 -ksp_rtol 1e-9 "
                                                "-petscpartitioner_type simple -snes_error_if_not_converged"));
  PetscCall(PetscOptionsSetValue(*database, "-mat_ceedgen_backend", backend));
  PetscCall(PetscOptionsInsertString(*database, options));
  PetscCall(PetscOptionsInsertString(*database, more));
  PetscCall(PetscOptionsPush(*database));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PopOptions(PetscOptions *database)
{
  PetscFunctionBegin;
  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(database));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Discretize(DM dm)
{
  PetscFE fe;
  PetscDS ds;
  DM      coarse;

  PetscFunctionBegin;
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 1, PETSC_FALSE, 2, PETSC_DETERMINE, &fe));
  PetscCall(DMSetField(dm, 0, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetResidual(ds, 0, F0, F1));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, G0, NULL, G2, G3));
  PetscCall(DMGetCoarseDM(dm, &coarse));
  if (coarse) PetscCall(DMCopyDisc(dm, coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateProblem(DM *dm)
{
  PetscFunctionBegin;
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(Discretize(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Assemble(Mat mat)
{
  PetscFunctionBegin;
  PetscCall(MatAssemblyBegin(mat, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(mat, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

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
  PetscCall(Assemble(P));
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

/* Replaces *count by the number of times the event has happened since *count was taken. */
static PetscErrorCode CountEvent(const char name[], PetscInt *count)
{
  PetscLogEvent      event;
  PetscEventPerfInfo info;

  PetscFunctionBegin;
  PetscCall(PetscLogEventGetId(name, &event));
  PetscCall(PetscLogEventGetPerfInfo(PETSC_DETERMINE, event, &info));
  *count = info.count - *count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(const Scenario *scenario, const char more[], Outcome *outcome)
{
  PetscOptions database;
  DM           dm;
  Vec          u;

  PetscFunctionBegin;
  PetscCall(PetscMemzero(outcome, sizeof *outcome));
  PetscCall(PushOptions(scenario->options, more, &database));
  PetscCall(CreateProblem(&dm));
  PetscCall(CountEvent("DMPlexPrealloc", &outcome->graphs));
  PetscCall(CountEvent("DMPlexJacobianFE", &outcome->elementMatrices));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(VecSet(u, 1));
  PetscCall(scenario->habit == TRANSIENT ? SolveTransient(dm, u, outcome)
                                         : SolveSteady(dm, scenario->habit, u, outcome));
  PetscCall(VecNorm(u, NORM_2, &outcome->norm));
  PetscCall(CountEvent("DMPlexPrealloc", &outcome->graphs));
  PetscCall(CountEvent("DMPlexJacobianFE", &outcome->elementMatrices));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&dm));
  PetscCall(PopOptions(&database));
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
    PetscCall(PushOptions("-snes_type ksponly -pc_type jacobi", k ? "-mat_type ceedgen" : "", &database));
    PetscCall(CreateProblem(&dm));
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
    PetscCall(PopOptions(&database));
  }
  PETSC_STDOUT = out;
  EXPECT(fabs(norms[1] - norms[0]) <= 1e-11 * norms[0] && distances[1] <= 1e-6 * norms[0],
         "The Jacobian test finds norm %g and distance %g, with AIJ %g and %g", norms[1], distances[1], norms[0],
         distances[0]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KeepMessage(PETSC_UNUSED MPI_Comm comm, PETSC_UNUSED int line, PETSC_UNUSED const char function[],
                                  PETSC_UNUSED const char file[], PetscErrorCode code, PetscErrorType type,
                                  const char message[], void *kept)
{
  if (type == PETSC_ERROR_INITIAL) (void)snprintf(kept, 512, "%s", message);
  return code;
}

#define EXPECT_ERROR(call, text) \
  do { \
    char message[512] = ""; \
\
    PetscCall(PetscPushErrorHandler(KeepMessage, message)); \
    const PetscErrorCode status = call; \
    PetscCall(PetscPopErrorHandler()); \
    EXPECT(status &&strstr(message, text), "The error is '%s', not about '%s'", message, text); \
  } while (0)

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
  PetscCall(PushOptions("-mat_type ceedgen", "", &database));
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constants));
  for (int markedLate = 0; markedLate < 2; markedLate++) {
    PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, 9, 9, 3, NULL, 0, NULL, &mat));
    if (!markedLate) PetscCall(MatSetFromOptions(mat));
    PetscCall(MatSeqAIJSetPreallocation(mat, 3, NULL));
    PetscCall(MatMPIAIJSetPreallocation(mat, 3, NULL, 0, NULL));
    PetscCall(MatSetNullSpace(mat, constants));
    PetscCall(FillIdentity(mat));
    if (!markedLate) PetscCall(MatSetFromOptions(mat));
    PetscCall(Assemble(mat));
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
  PetscCall(PopOptions(&database));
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
  PetscCall(PushOptions("-mat_type ceedgen -mat_ceedgen_strict", "", &database));
  PetscCall(
      DMPlexCreateBoxMesh(PETSC_COMM_WORLD, 2, PETSC_FALSE, NULL, NULL, NULL, NULL, PETSC_TRUE, 0, PETSC_TRUE, &mesh));
  PetscCall(DMClone(mesh, &dm));
  PetscCall(Discretize(dm));
  PetscCall(CountEvent("DMPlexPrealloc", &graphs));
  PetscCall(DMCreateMatrix(dm, &mat));
  PetscCall(CountEvent("DMPlexPrealloc", &graphs));
  EXPECT(!graphs, "DMCreateMatrix() built a graph");
  PetscCall(DMCreateLocalVector(dm, &u));
  PetscCall(CeedGenComputeJacobianFEM(dm, u, mat, mat, NULL));
  EXPECT_ERROR(MatNorm(mat, NORM_1, &norm), "-mat_ceedgen_strict");
  if (!rank) EXPECT_ERROR(MatGetRow(mat, 0, NULL, NULL, NULL), size > 1 ? "not collective" : "-mat_ceedgen_strict");
  PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
  PetscCall(PCSetOperators(pc, mat, mat));
  EXPECT_ERROR(PCSetUp(pc), "needs its entries");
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
  PetscCall(PopOptions(&database));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  enum { COUNT = PETSC_STATIC_ARRAY_LENGTH(scenarios) };
  Outcome assembled[COUNT];

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_ceedgen_backend", backend, sizeof backend, NULL));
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
  PetscCall(CheckHandFilled());
  PetscCall(CheckRefusals());
  PETSC_STDERR = stderr;
  PetscCall(PetscPopErrorHandler());
  PetscCall(PetscFinalize());
  return 0;
}
