/* Faults on the PetscDS route: `-fault NAME` is one of those in the table at the end. */
// run: full-device 2 emulator -fault full_device -form per_point -degree 2 -cells 12,12 -terms 9
// run: full-device-serial 1 emulator* -fault full_device -form per_point -degree 2 -cells 12,12 -terms 9
// run: no-driver 2 cpu -fault no_driver -cases vector -strict 0
// run: no-nvrtc 2 emulator -fault no_nvrtc -cases vector -strict 0
// run: inverted-cells 1 cpu,gpu -fault cells -geometry box -cells 3,2 -form constant -terms 9
// run: nan-rows 2 cpu,emulator*,gpu -fault nan_rows -cases vector -strict 0
// run: mat-made-first 1 cpu,emulator*,gpu -fault mat_first
// run: many-fields 1 cpu,gpu -fault many_fields
// run: options-twice 1 cpu,gpu -fault options_twice -geometry box -cells 3,2 -form constant -terms 9
#include "operator/backend.h"
#include "backend/backends.h"
#include "support/compare.h"
#include "support/diffusion.h"

static PetscBool IsLastRank(void)
{
  return PetscGlobalRank == PetscGlobalSize - 1;
}

/* The Jacobian fails on every rank, and the last one's message has these words. */
static PetscErrorCode Fails(TestSystem *system, PetscErrorCode expected, const char words[])
{
  const char    *message;
  PetscErrorCode code;

  PetscFunctionBeginUser;
  PetscCall(TestCatchBegin());
  code = CeedGenComputeJacobianFEM(system->dm, system->u, system->A.ours, system->P.ours, NULL);
  PetscCall(TestCatchEnd(&message));
  EXPECT(code == expected && (!IsLastRank() || strstr(message, words)), "Error %d: \"%s\"", (int)code, message);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fills the last rank's device, and gives it back in small steps, so that the allocations of a Jacobian, or of a
   residual, fail in turn. */
static PetscErrorCode Squeeze(TestSystem *system, Vec residual)
{
  const Backend *backend;
  const char    *message;
  void          *ballast[256];
  int            count = 0, failures = 0;
  PetscErrorCode code;

  PetscFunctionBeginUser;
  PetscCall(BackendGetCUDA(&backend, NULL));
  EXPECT(!IsLastRank() || !setenv("CEEDGEN_EMULATOR_MB", "1", 1), "No setenv()");
  PetscCall(TestCatchBegin());
  while (IsLastRank() && count < 256 && !backend->allocate(4096, &ballast[count])) count++;
  PetscCall(TestCatchEnd(&message));
  do {
    PetscCall(TestCatchBegin());
    if (residual) code = CeedGenComputeResidualFEM(system->dm, system->u, residual, NULL);
    else code = CeedGenComputeJacobianFEM(system->dm, system->u, system->A.ours, system->P.ours, NULL);
    PetscCall(TestCatchEnd(&message));
    EXPECT(!code || (code == PETSC_ERR_GPU_RESOURCE && strstr(message, IsLastRank() ? "Out of GPU memory" : "Rank")),
           "Error %d: \"%s\"", (int)code, message);
    if (count) PetscCall(backend->deallocate(ballast[--count]));
  } while (code && ++failures < 256);
  EXPECT(!code && failures > 3, "The call failed %d times", failures);
  while (count) PetscCall(backend->deallocate(ballast[--count]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FullDevice(const TestProblem *problem)
{
  TestSystem system;
  Vec        residual;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(TestSystemLinearize(&system));
  PetscCall(MatZeroEntries(system.P.ours));
  PetscCall(Squeeze(&system, NULL));
  PetscCall(TestSystemSetLoads(&system));
  PetscCall(DMCreateLocalVector(system.dm, &residual));
  PetscCall(Squeeze(&system, residual));
  PetscCall(VecDestroy(&residual));
  PetscCall(TestSystemLinearize(&system));
  PetscCall(TestCheckProduct("With room again", &system.random, system.P, PETSC_FALSE, 0));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last rank has no C compiler and no cache, and lacks the library that this variable names. */
static PetscErrorCode Lacks(const TestProblem *problem, const char variable[])
{
  TestSystem system;
  PetscBool  aij;

  PetscFunctionBeginUser;
  if (IsLastRank()) EXPECT(!setenv(variable, "./absent", 1) && !setenv("CEEDGEN_CC", "./absent", 1), "No setenv()");
  if (IsLastRank()) EXPECT(!setenv("CEEDGEN_CACHE_MB", "0", 1), "No setenv()");
  if (!strcmp(variable, "CEEDGEN_CUDA_DRIVER")) EXPECT(!setenv(variable, "./absent", 1), "No setenv()");
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(MatCeedGenSetBackend(system.P.ours, CEEDGEN_BACKEND_CUDA));
  PetscCall(Fails(&system, PETSC_ERR_SUP_SYS, variable));
  PetscCall(MatCeedGenSetBackend(system.P.ours, CEEDGEN_BACKEND_CPU));
  PetscCall(Fails(&system, PETSC_ERR_SUP_SYS, "CEEDGEN_CC"));
  PetscCall(MatCeedGenSetBackend(system.P.ours, CEEDGEN_BACKEND_AUTO));
  PetscCall(MatCeedGenSetStrict(system.P.ours, PETSC_TRUE));
  PetscCall(Fails(&system, PETSC_ERR_SUP, "no back end can run"));
  PetscCall(MatCeedGenSetStrict(system.P.ours, PETSC_FALSE));
  PetscCall(TestSystemLinearize(&system));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)system.P.ours, &aij, MATSEQAIJ, MATMPIAIJ, ""));
  EXPECT(aij, "The Mat has not become an AIJ");
  PetscCall(TestCheckSystem("With no back end", &system));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NoDriver(const TestProblem *problem)
{
  return Lacks(problem, "CEEDGEN_CUDA_DRIVER");
}

static PetscErrorCode NoNVRTC(const TestProblem *problem)
{
  return Lacks(problem, "CEEDGEN_NVRTC");
}

/* Multiplies the last coordinate of the first `count` vertices, or of all, and shifts it. */
static PetscErrorCode CreateDistorted(const TestProblem *problem, PetscInt count, PetscReal factor, PetscReal shift,
                                      TestSystem *system)
{
  PetscScalar *x;
  PetscInt     size;
  Vec          coordinates;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, system));
  PetscCall(DMGetCoordinatesLocal(system->dm, &coordinates));
  PetscCall(VecGetLocalSize(coordinates, &size));
  PetscCall(VecGetArray(coordinates, &x));
  for (PetscInt v = 0; v < (count < 0 ? size / 2 : count); v++) x[2 * v + 1] = factor * x[2 * v + 1] + shift;
  PetscCall(VecRestoreArray(coordinates, &x));
  PetscCall(TestSystemLinearize(system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RowSumsAreFinite(Mat mat, PetscBool *finite)
{
  PetscReal largest;
  Vec       sums;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(mat, NULL, &sums));
  PetscCall(MatGetRowSum(mat, sums));
  PetscCall(TestLargest(sums, &largest));
  PetscCall(VecDestroy(&sums));
  *finite = largest < INFINITY;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As with AIJ, a determinant keeps its sign, and a flat cell adds nothing. The latter takes an AIJ. */
static PetscErrorCode Cells(const TestProblem *problem)
{
  TestSystem  system;
  TestProblem lenient = *problem;

  PetscFunctionBeginUser;
  PetscCall(CreateDistorted(problem, -1, -1, 0, &system));
  PetscCall(TestCheckProduct("A mirrored mesh", &system.random, system.P, PETSC_FALSE, 0));
  PetscCall(TestSystemDestroy(&system));
  PetscCall(CreateDistorted(problem, 1, 1, 3, &system));
  PetscCall(TestCheckProduct("A tangled cell", &system.random, system.P, PETSC_FALSE, 0));
  PetscCall(TestSystemDestroy(&system));
  lenient.strict = 0;
  PetscCall(CreateDistorted(&lenient, problem->cells[0] + 1, 0, 0.5, &system));
  PetscCall(TestCheckSystem("A row of flat cells", &system));
  PetscCall(MatCeedGenSetStrict(system.P.ours, PETSC_TRUE));
  PetscCall(Fails(&system, PETSC_ERR_SUP, "flat cells"));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rows in which AIJ has a NaN are zeroed in both. */
static PetscErrorCode NaNRows(const TestProblem *problem)
{
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(TestSystemSetConstant(&system, TEST_POISON, 1));
  for (int columns = 0; columns < 2; columns++) {
    const PetscScalar *values;
    PetscInt           first, end, count = 0, *rows;
    PetscBool          finite;
    Vec                sums;

    PetscCall(TestSystemLinearize(&system));
    PetscCall(RowSumsAreFinite(system.P.ours, &finite));
    EXPECT(!finite, "There is no NaN to remove");
    PetscCall(MatCreateVecs(system.P.aij, NULL, &sums));
    PetscCall(MatGetRowSum(system.P.aij, sums));
    PetscCall(VecGetOwnershipRange(sums, &first, &end));
    PetscCall(PetscMalloc1(end - first, &rows));
    PetscCall(VecGetArrayRead(sums, &values));
    for (PetscInt row = first; row < end; row++)
      if (isnan(values[row - first])) rows[count++] = row;
    PetscCall(VecRestoreArrayRead(sums, &values));
    PetscCall(MatSetOption(system.P.aij, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
    PetscCall((columns ? MatZeroRowsColumns : MatZeroRows)(system.P.aij, count, rows, 2, NULL, NULL));
    PetscCall((columns ? MatZeroRowsColumns : MatZeroRows)(system.P.ours, count, rows, 2, NULL, NULL));
    PetscCall(TestCheckSystem("Without the rows that had a NaN", &system));
    PetscCall(PetscFree(rows));
    PetscCall(VecDestroy(&sums));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The Jacobian is made from a host Vec, so that ceedgen opens the GPU before PETSc has put anything there. */
static PetscErrorCode MatFirst(const TestProblem *problem)
{
  char         type[64] = VECSTANDARD;
  PetscOptions options;
  TestRandom   random = {1};
  TestPair     pair;
  Vec          u;
  DM           dm;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_vec_type", type, sizeof type, NULL));
  PetscCall(TestPushOptions("-mat_ceedgen_strict", "-use_gpu_aware_mpi 0", &options));
  PetscCall(TestCreateDiffusion(&dm));
  PetscCall(DMCreateMatrix(dm, &pair.aij));
  PetscCall(DMSetMatType(dm, MATCEEDGEN));
  PetscCall(DMCreateMatrix(dm, &pair.ours));
  PetscCall(DMCreateLocalVector(dm, &u));
  PetscCall(TestRandomFill(&random, u));
  PetscCall(CeedGenComputeJacobianFEM(dm, u, pair.ours, pair.ours, NULL));
  PetscCall(DMPlexSNESComputeJacobianFEM(dm, u, pair.aij, pair.aij, NULL));
  PetscCall(MatSetVecType(pair.ours, type));
  PetscCall(TestCheckProduct("A Mat from before the first device Vec", &random, pair, PETSC_FALSE, 0));
  PetscCall(VecDestroy(&u));
  PetscCall(MatDestroy(&pair.ours));
  PetscCall(MatDestroy(&pair.aij));
  PetscCall(DMDestroy(&dm));
  PetscCall(TestPopOptions(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One field past the limit is refused before anything is compiled. */
static PetscErrorCode ManyFields(const TestProblem *problem)
{
  TestSystem   system = {0};
  PetscOptions options;
  PetscFE      fe;
  PetscDS      ds;

  PetscFunctionBeginUser;
  PetscCall(TestPushOptions("-mat_type ceedgen", "-mat_ceedgen_strict", &options));
  PetscCall(TestCreateDiffusion(&system.dm));
  PetscCall(DMGetField(system.dm, 0, NULL, (PetscObject *)&fe));
  for (int f = 1; f < 17; f++) PetscCall(DMAddField(system.dm, NULL, (PetscObject)fe));
  PetscCall(DMCreateDS(system.dm));
  PetscCall(DMGetDS(system.dm, &ds));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, test_cell_callbacks[TEST_JACOBIAN][0], NULL, NULL, NULL));
  PetscCall(DMCreateMatrix(system.dm, &system.P.ours));
  PetscCall(DMCreateLocalVector(system.dm, &system.u));
  system.A = system.P;
  PetscCall(Fails(&system, PETSC_ERR_SUP, "more than 32 fields"));
  PetscCall(VecDestroy(&system.u));
  PetscCall(MatDestroy(&system.P.ours));
  PetscCall(DMDestroy(&system.dm));
  PetscCall(TestPopOptions(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A second DMSetFromOptions() can replace the coordinates' section, and with it their order in a cell. */
static PetscErrorCode OptionsTwice(const TestProblem *problem)
{
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(TestSystemLinearize(&system));
  for (int call = 0; call < 2; call++) {
    PetscCall(DMSetFromOptions(system.dm));
    PetscCall(TestSystemLinearizeOurs(&system, system.A.ours, system.P.ours));
    PetscCall(TestCheckProduct("After DMSetFromOptions()", &system.random, system.P, PETSC_FALSE, 0));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const struct {
  const char *name;
  PetscErrorCode (*check)(const TestProblem *);
} faults[] = {
    {"full_device", FullDevice}, {"no_driver", NoDriver}, {"no_nvrtc", NoNVRTC},       {"cells", Cells},
    {"nan_rows", NaNRows},       {"mat_first", MatFirst}, {"many_fields", ManyFields}, {"options_twice", OptionsTwice},
};

int main(int argc, char **argv)
{
  PetscInt row;

  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TestChooseRow(TEST_TABLE(faults), "-fault", &row));
  PetscCall(TestForEachCase(faults[row].check));
  return PetscFinalize();
}
