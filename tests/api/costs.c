/* What must not grow with use: compilations and memory. */
// run: compilations-and-memory 1 cpu,emulator*,gpu -cases compiles,cycles -malloc_debug
#include "helpers/tensor.h"

static PetscErrorCode ExpectCompiles(const char what[], PetscInt least, PetscInt most, PetscInt *count)
{
  const PetscInt before = *count;

  PetscFunctionBeginUser;
  PetscCall(TestCountEvent("CeedGenCompile", count));
  EXPECT(*count - before >= least && *count - before <= most, "%s compiled %" PetscInt_FMT " kernels", what,
         *count - before);
  PetscFunctionReturn(PETSC_SUCCESS);
}

ORACLE_LAW(counted, return c[0] * (i == j) + s / (c[1] + i + 2 * j););

/* A kernel is compiled when it is first needed, and never again. The cache on disk would hide that. */
static PetscErrorCode Compiles(const void *shape)
{
  PetscInt      count = 0;
  TensorProblem p;
  Mat           A, second, expected;

  PetscFunctionBeginUser;
  EXPECT(!setenv("CEEDGEN_CACHE_MB", "0", 1), "Could not turn the cache off");
  PetscCall(TestCountEvent("CeedGenCompile", &count));
  PetscCall(TensorProblemSetUp(shape, &counted, &p));
  PetscCall(ExpectCompiles("Setting up", 0, 0, &count));
  PetscCall(OracleAssemble(1, &p.term, PETSC_FALSE, &expected));
  PetscCall(CreateCaseMat(p.term.op, &A));
  PetscCall(TestCheckProduct("The Mat", &case_random, (TestPair){A, expected}, PETSC_FALSE, 0));
  PetscCall(ExpectCompiles("A Mat and its product", 1, 3, &count)); /* two more check the function and its linearity */
  PetscCall(TestCheckDiagonal("The Mat", (TestPair){A, expected}, 0));
  PetscCall(ExpectCompiles("The first diagonal", 1, 2, &count));
  PetscCall(OracleCheckMat("The Mat", A, expected));
  PetscCall(ExpectCompiles("The first transpose and assembly", 2, 3, &count));
  PetscCall(OracleCheckApply(1, &p.term, p.term.op));
  PetscCall(ExpectCompiles("Apply", 0, 1, &count));
  for (int step = 0; step < 10; step++) {
    PetscCall(OracleTermChangeContext(&p.term));
    PetscCall(TestRandomFill(&case_random, p.r.vec));
    PetscCall(CeedGenOperatorUpdateMat(p.term.op, A));
    PetscCall(OracleAssemble(1, &p.term, PETSC_FALSE, &expected));
    PetscCall(OracleCheckMat("The updated Mat", A, expected));
    PetscCall(OracleCheckApply(1, &p.term, p.term.op));
  }
  PetscCall(ExpectCompiles("Ten updates", 0, 0, &count));
  PetscCall(TensorProblemSetUp(shape, &counted, &p));
  PetscCall(OracleAssemble(1, &p.term, PETSC_FALSE, &expected));
  PetscCall(CreateCaseMat(p.term.op, &second));
  PetscCall(OracleCheckMat("A second Mat", second, expected));
  PetscCall(ExpectCompiles("A second Mat like the first", 0, 0, &count));
  EXPECT(!unsetenv("CEEDGEN_CACHE_MB"), "Could not turn the cache on");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each cycle makes every object anew, and destroys it. */
static PetscErrorCode Cycles(const void *shape)
{
  PetscLogDouble early = 0, late = 0;

  PetscFunctionBeginUser;
  for (int cycle = 0; cycle < 200; cycle++) {
    TensorProblem p;
    Mat           A;
    Vec           y;

    PetscCall(TensorProblemSetUp(shape, &counted, &p));
    PetscCall(CreateRandomVecLike(p.r.vec, &y));
    PetscCall(CeedGenOperatorApply(p.term.op, p.r.vec, y));
    PetscCall(CreateCaseMat(p.term.op, &A));
    PetscCall(CeedGenOperatorUpdateMat(p.term.op, A));
    PetscCall(MatMult(A, p.r.vec, y));
    PetscCall(MatGetDiagonal(A, y));
    PetscCall(EndCase());
    PetscCall(PetscMallocGetCurrentUsage(cycle < 10 ? &early : &late));
  }
  EXPECT(early > 0 && late == early, "The memory went from %g to %g bytes", early, late);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const TestCase cases[] = {
    {"compiles", Compiles, TENSOR_SHAPE(1, 2, 3, 1)},
    {"cycles", Cycles, TENSOR_SHAPE(1, 2, 3, 1)},
};

int main(int argc, char **argv)
{
  return TestCaseMain(argc, argv, TEST_TABLE(cases));
}
