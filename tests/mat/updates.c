/* A Mat over time: `-check NAME` is one of those in the table at the end. */
// run: changes 1 cpu,emulator*,gpu -check changes -cases transient
// run: changes-parallel 2 cpu,gpu -check changes -cases transient
// run: from-zero 2 cpu*,gpu -check from_zero -cases vector,stokes -form nonlinear
// run: snapshots 2 cpu*,gpu -check snapshots -cases scaled -form general
// run: compilations 1 cpu,gpu -check compiles -form nonlinear -degree 2
// run: nan-parallel 2 cpu,emulator,gpu -check nan -cases vector
// run: nan 1 cpu,gpu -check nan -cases laplace
// run: memory 1 cpu,gpu -check memory -cases vector -malloc_debug
// run: streams 1 gpu -check streams -cases laplace -root_device_context_stream_type nonblocking
// run: streams-parallel 2 gpu -check streams -cases vector -root_device_context_stream_type nonblocking
// run: cell-counts 1 cpu,emulator,gpu -check cell_counts -cases vector
// run: cell-counts-multilinear 1 cpu*,gpu -check cell_counts -cases q1 -geometry multilinear
// run: cell-counts-3d 1 gpu -check cell_counts -cases laplace,tets -degree 3
#include "support/compare.h"
#include <stdlib.h>

static PetscErrorCode Update(const char *what, TestSystem *system)
{
  PetscFunctionBeginUser;
  PetscCall(TestSystemLinearize(system));
  PetscCall(TestCheckSystem(what, system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Also makes sure that the change is one that shows. */
static PetscErrorCode UpdateAfterChange(const char *what, TestSystem *system)
{
  Mat       difference;
  PetscReal change, size;

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(system->P.aij, MAT_COPY_VALUES, &difference));
  PetscCall(Update(what, system));
  PetscCall(MatAXPY(difference, -1, system->P.aij, SAME_NONZERO_PATTERN));
  PetscCall(TestLargestEntry(difference, &change));
  PetscCall(TestLargestEntry(system->P.aij, &size));
  PetscCheck(change > 1e-4 * size, PETSC_COMM_WORLD, PETSC_ERR_ARG_WRONG, "%s: the problem does not depend on it",
             what);
  PetscCall(MatDestroy(&difference));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc keeps the geometry of a DM's first Jacobian, so the oracle is a twin that has moved before its first. */
static PetscErrorCode CheckMovedMesh(const TestProblem *problem)
{
  TestSystem system, twin;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(TestSystemCreate(problem, &twin));
  PetscCall(TestSystemLinearizeOurs(&system, system.A.ours, system.P.ours));
  PetscCall(TestMeshWarp(problem, system.dm));
  PetscCall(TestMeshWarp(problem, twin.dm));
  PetscCall(TestSystemLinearize(&twin));
  PetscCall(TestSystemLinearizeOurs(&system, system.A.ours, system.P.ours));
  PetscCall(TestCheckPair("New coordinates", &system.random, (TestPair){system.P.ours, twin.P.aij}));
  PetscCall(TestSystemDestroy(&system));
  PetscCall(TestSystemDestroy(&twin));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReplaceAuxiliary(TestSystem *system)
{
  Vec old = system->auxiliary;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(old, &system->auxiliary));
  PetscCall(TestSystemRandomize(system, system->auxiliary));
  PetscCall(DMSetAuxiliaryVec(system->dm, NULL, 0, 0, system->auxiliary));
  PetscCall(VecDestroy(&old));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckChanges(const TestProblem *problem)
{
  TestProblem affine = *problem;
  TestSystem  system;

  PetscFunctionBeginUser;
  PetscCheck(problem->transient && problem->auxiliary, PETSC_COMM_WORLD, PETSC_ERR_ARG_WRONG,
             "This check needs -transient 1 -auxiliary 1");
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(VecZeroEntries(system.u));
  PetscCall(Update("At u = 0", &system));
  PetscCall(TestSystemRandomize(&system, system.u));
  PetscCall(UpdateAfterChange("A new state", &system));
  PetscCall(TestSystemRandomize(&system, system.u_t));
  PetscCall(UpdateAfterChange("A new u_t", &system));
  PetscCall(TestSystemSetConstant(&system, TEST_FACTOR, 2.3));
  PetscCall(UpdateAfterChange("A new constant", &system));
  PetscCall(TestSystemRandomize(&system, system.auxiliary));
  PetscCall(UpdateAfterChange("New auxiliary values", &system));
  PetscCall(ReplaceAuxiliary(&system));
  PetscCall(UpdateAfterChange("Another auxiliary vector", &system));
  system.time += 1;
  PetscCall(UpdateAfterChange("A new time", &system));
  system.shift = 0;
  PetscCall(UpdateAfterChange("No shift", &system));
  system.shift = 5;
  PetscCall(UpdateAfterChange("A new shift", &system));
  PetscCall(TestSystemSetCallbacks(&system, TEST_OTHER_JACOBIAN));
  PetscCall(UpdateAfterChange("Other callbacks", &system));
  system.problem.terms[0] &= ~TEST_G1;
  PetscCall(TestSystemSetCallbacks(&system, TEST_OTHER_JACOBIAN));
  PetscCall(UpdateAfterChange("One callback fewer", &system));
  PetscCall(TestSystemDestroy(&system));
  affine.geometry = TEST_AFFINE; /* and multilinear once it has moved */
  PetscCall(CheckMovedMesh(&affine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* At u = 0 the coefficients are constant, and most are zero or equal. */
static PetscErrorCode CheckFromZero(const TestProblem *problem)
{
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(VecZeroEntries(system.u));
  PetscCall(Update("At u = 0", &system));
  PetscCall(TestSystemRandomize(&system, system.u));
  PetscCall(UpdateAfterChange("Away from u = 0", &system));
  PetscCall(VecZeroEntries(system.u));
  PetscCall(UpdateAfterChange("Back at u = 0", &system));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A duplicate, a field's block and a block that cuts across fields, through an update and the end of their parent. */
static PetscErrorCode CheckSnapshots(const TestProblem *problem)
{
  const char *const names[] = {"A duplicate", "A field's block", "A block of every other row"};
  TestSystem        system;
  TestPair          kept[3];
  IS                sets[3], *fields;
  PetscInt          n, start, end;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(TestSystemLinearize(&system));
  PetscCall(MatDuplicate(system.P.ours, MAT_COPY_VALUES, &kept[0].ours));
  PetscCall(MatDuplicate(system.P.aij, MAT_COPY_VALUES, &kept[0].aij));
  PetscCall(DMCreateFieldIS(system.dm, &n, NULL, &fields));
  PetscCall(MatGetOwnershipRange(system.P.aij, &start, &end));
  PetscCall(ISDuplicate(fields[0], &sets[1]));
  PetscCall(ISCreateStride(PETSC_COMM_WORLD, (end - start) / 2, start, 2, &sets[2]));
  for (PetscInt f = 0; f < n; f++) PetscCall(ISDestroy(&fields[f]));
  PetscCall(PetscFree(fields));
  for (PetscInt k = 1; k < 3; k++) {
    PetscCall(MatCeedGenSetStrict(system.P.ours, problem->strict && k == 1));
    PetscCall(MatCreateSubMatrix(system.P.ours, sets[k], sets[k], MAT_INITIAL_MATRIX, &kept[k].ours));
    PetscCall(MatCreateSubMatrix(system.P.aij, sets[k], sets[k], MAT_INITIAL_MATRIX, &kept[k].aij));
    PetscCall(ISDestroy(&sets[k]));
  }
  PetscCall(TestSystemRandomize(&system, system.u));
  PetscCall(UpdateAfterChange("The parent", &system));
  PetscCall(MatShift(system.P.ours, 3));
  for (PetscInt k = 0; k < 3; k++) PetscCall(TestCheckPair(names[k], &system.random, kept[k]));
  PetscCall(TestSystemDestroy(&system));
  for (PetscInt k = 0; k < 3; k++) {
    PetscCall(TestCheckPair(names[k], &system.random, kept[k]));
    PetscCall(MatDestroy(&kept[k].ours));
    PetscCall(MatDestroy(&kept[k].aij));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckCompilesStill(const char *what, PetscInt before)
{
  PetscInt now;

  PetscFunctionBeginUser;
  PetscCall(TestCountEvent("CeedGenCompile", &now));
  PetscCheck(now == before, PETSC_COMM_SELF, PETSC_ERR_PLIB, "%s compiled %d kernels", what, (int)(now - before));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only real compilations are logged, so the cache starts empty. Ranks would share it, hence one rank. */
static PetscErrorCode CheckCompiles(const TestProblem *problem)
{
  char       cache[PETSC_MAX_PATH_LEN];
  TestSystem system, second;
  PetscInt   product = 0, diagonal = 0, settled = 0;

  PetscFunctionBeginUser;
  PetscCheck(PetscGlobalSize == 1, PETSC_COMM_WORLD, PETSC_ERR_WRONG_MPI_SIZE, "This check is for one rank");
  PetscCall(PetscSNPrintf(cache, sizeof(cache), "%s/ceedgen-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp"));
  PetscCall(PetscMkdtemp(cache));
  PetscCheck(!setenv("CEEDGEN_CACHE_DIR", cache, 1), PETSC_COMM_SELF, PETSC_ERR_SYS, "Cannot set CEEDGEN_CACHE_DIR");
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(VecZeroEntries(system.u));
  PetscCall(TestSystemLinearize(&system));
  PetscCall(TestCheckProduct("At u = 0", &system.random, system.P, PETSC_FALSE, 0));
  PetscCall(TestCountEvent("CeedGenCompile", &product));
  PetscCall(TestCheckDiagonal("At u = 0", system.P, 0));
  PetscCall(TestCountEvent("CeedGenCompile", &diagonal));
  PetscCheck(0 < product && product < diagonal, PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "%d kernels were compiled for the product, and %d with the diagonal", (int)product, (int)diagonal);
  for (PetscInt step = 2; step <= 12; step++) {
    PetscCall(TestSystemRandomize(&system, system.u));
    PetscCall(VecScale(system.u, PetscPowRealInt(0.5, step - 2)));
    PetscCall(Update("A Newton step", &system));
    if (step == 2) PetscCall(TestCountEvent("CeedGenCompile", &settled));
  }
  PetscCall(CheckCompilesStill("Ten more Newton steps", settled));
  PetscCall(TestSystemCreate(problem, &second));
  PetscCall(Update("A second Mat", &second));
  PetscCall(CheckCompilesStill("A second Mat", settled));
  PetscCall(TestSystemDestroy(&system));
  PetscCall(TestSystemDestroy(&second));
  PetscCall(PetscRMTree(cache));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The NaN is in one corner only, and must leave no trace once it is gone. */
static PetscErrorCode CheckNaN(const TestProblem *problem)
{
  TestSystem system;
  Vec        x, y;
  PetscReal  largest;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(MatCreateVecs(system.P.ours, &x, &y));
  PetscCall(TestRandomFill(&system.random, x));
  for (PetscInt round = 0; round < 2; round++) {
    PetscCall(TestSystemSetConstant(&system, TEST_POISON, 1));
    PetscCall(TestSystemLinearizeOurs(&system, system.A.ours, system.P.ours));
    PetscCall(VecZeroEntries(y));
    PetscCall(MatMult(system.P.ours, x, y));
    PetscCall(TestLargest(y, &largest));
    PetscCheck(largest == INFINITY, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "A callback's NaN did not reach the product");
    PetscCall(TestSystemSetConstant(&system, TEST_POISON, 0));
    PetscCall(Update("After a NaN", &system));
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckMemory(const TestProblem *problem)
{
  TestSystem     system;
  PetscLogDouble settled = 0, now;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(TestSystemLinearize(&system));
  for (PetscInt cycle = -3; cycle < 200; cycle++) {
    TestPair pair = {NULL, system.P.aij};

    if (cycle == 0) PetscCall(PetscMallocGetCurrentUsage(&settled));
    PetscCall(TestSystemCreateMat(&system, &pair.ours));
    PetscCall(TestSystemLinearizeOurs(&system, pair.ours, pair.ours));
    PetscCall(TestCheckProduct("A new Mat", &system.random, pair, PETSC_FALSE, 0));
    PetscCall(TestCheckDiagonal("A new Mat", pair, 0));
    PetscCall(MatDestroy(&pair.ours));
  }
  PetscCall(PetscMallocGetCurrentUsage(&now));
  PetscCheck(settled > 0, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "This check needs -malloc_debug");
  PetscCheck(now <= settled, PETSC_COMM_SELF, PETSC_ERR_PLIB, "Memory grew by %g bytes", now - settled);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Nothing here waits for the device between the three calls, so a kernel on the wrong stream sees a wrong scale. */
static PetscErrorCode CheckStreams(const TestProblem *problem)
{
  TestSystem system;
  Vec        x, y, hostX, hostY;
  PetscReal  expected, found;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(TestSystemLinearize(&system));
  PetscCall(MatCreateVecs(system.P.ours, &x, &y));
  PetscCall(MatCreateVecs(system.P.aij, &hostX, &hostY));
  PetscCall(TestRandomFill(&system.random, hostX));
  PetscCall(MatMult(system.P.aij, hostX, hostY));
  PetscCall(VecNorm(hostY, NORM_2, &expected));
  PetscCall(VecCopy(hostX, x));
  PetscCall(VecDestroy(&hostX));
  PetscCall(VecDestroy(&hostY));
  for (PetscInt round = 0; round < 1000; round++) {
    const PetscReal factor = round % 3 ? 2 : 0.25;

    PetscCall(VecScale(x, factor));
    PetscCall(MatMult(system.P.ours, x, y));
    PetscCall(VecNorm(y, NORM_2, &found));
    expected *= factor;
    PetscCheck(PetscAbsReal(found - expected) < TEST_TOLERANCE * expected, PETSC_COMM_WORLD, PETSC_ERR_PLIB,
               "Round %" PetscInt_FMT ": the norm is %.15g, not %.15g", round, (double)found, (double)expected);
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Kernels take cells in batches of 4 to 32. */
static PetscErrorCode CheckCellCounts(const TestProblem *problem)
{
  TestProblem row = *problem;

  PetscFunctionBeginUser;
  row.cells[1] = row.cells[2] = 1;
  for (row.cells[0] = 1; row.cells[0] <= 40; row.cells[0]++) {
    TestSystem system;
    char       what[64];

    PetscCall(PetscSNPrintf(what, sizeof(what), "-cells %" PetscInt_FMT ",1,1", row.cells[0]));
    PetscCall(TestSystemCreate(&row, &system));
    PetscCall(Update(what, &system));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const struct {
  const char *name;
  PetscErrorCode (*check)(const TestProblem *);
} checks[] = {
    {"changes", CheckChanges},
    {"from_zero", CheckFromZero},
    {"snapshots", CheckSnapshots},
    {"compiles", CheckCompiles},
    {"nan", CheckNaN},
    {"memory", CheckMemory},
    {"streams", CheckStreams},
    {"cell_counts", CheckCellCounts},
};

int main(int argc, char **argv)
{
  PetscInt row;

  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TestChooseRow(TEST_TABLE(checks), "-check", &row));
  PetscCall(TestForEachCase(checks[row].check));
  return PetscFinalize();
}
