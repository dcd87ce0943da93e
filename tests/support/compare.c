/* Comparisons relative to the whole matrix. */
#include "compare.h"

PetscErrorCode TestFillNaN(Vec v)
{
  PetscScalar *values;
  PetscInt     n;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(v, &n));
  PetscCall(VecGetArrayWrite(v, &values));
  for (PetscInt i = 0; i < n; i++) values[i] = NAN;
  PetscCall(VecRestoreArrayWrite(v, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Larger(PetscReal largest, PetscScalar value)
{
  return PetscIsNanScalar(value) ? INFINITY : PetscMax(largest, PetscAbsScalar(value));
}

static PetscErrorCode LargestOnAnyRank(PetscReal *largest)
{
  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, largest, 1, MPIU_REAL, MPI_MAX, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of a - b, where b may be NULL. */
static PetscErrorCode LargestDifference(Vec a, Vec b, PetscReal *largest)
{
  const PetscScalar *x, *y = NULL;
  PetscInt           n;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(a, &n));
  PetscCall(VecGetArrayRead(a, &x));
  if (b) PetscCall(VecGetArrayRead(b, &y));
  *largest = 0;
  for (PetscInt i = 0; i < n; i++) *largest = Larger(*largest, b ? x[i] - y[i] : x[i]);
  if (b) PetscCall(VecRestoreArrayRead(b, &y));
  PetscCall(VecRestoreArrayRead(a, &x));
  PetscCall(LargestOnAnyRank(largest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestLargest(Vec v, PetscReal *largest)
{
  PetscFunctionBeginUser;
  PetscCall(LargestDifference(v, NULL, largest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Judge(const char *what, PetscReal error, PetscReal scale)
{
  PetscFunctionBeginUser;
  PetscCheck(scale > 0 && scale < INFINITY, PETSC_COMM_WORLD, PETSC_ERR_PLIB,
             "%s: the expected values have size %g, which proves nothing", what, (double)scale);
  PetscCheck(error <= TEST_TOLERANCE * scale, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "%s: off by %g among values of size %g",
             what, (double)error, (double)scale);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCompareVecs(const char *what, Vec found, Vec expected, PetscReal scale)
{
  PetscReal error, size;

  PetscFunctionBeginUser;
  PetscCall(LargestDifference(found, expected, &error));
  PetscCall(TestLargest(expected, &size));
  PetscCall(Judge(what, error, PetscMax(size, scale)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of a - b, where b may be NULL. Each row is summed into a dense one, then read and cleared entry by entry. */
static PetscErrorCode LargestEntryDifference(Mat a, Mat b, PetscReal *largest)
{
  const Mat    mats[] = {a, b};
  PetscScalar *dense;
  PetscInt     start, end, width;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(a, &start, &end));
  PetscCall(MatGetSize(a, NULL, &width));
  PetscCall(PetscCalloc1(width, &dense));
  *largest = 0;
  for (PetscInt row = start; row < end; row++) {
    for (PetscInt pass = 0; pass < 4; pass++) {
      const PetscScalar *values;
      const PetscInt    *columns;
      PetscInt           n;

      if (!mats[pass % 2]) continue;
      PetscCall(MatGetRow(mats[pass % 2], row, &n, &columns, &values));
      for (PetscInt k = 0; k < n && pass < 2; k++) dense[columns[k]] += pass ? -values[k] : values[k];
      for (PetscInt k = 0; k < n && pass >= 2; k++) {
        *largest          = Larger(*largest, dense[columns[k]]);
        dense[columns[k]] = 0;
      }
      PetscCall(MatRestoreRow(mats[pass % 2], row, &n, &columns, &values));
    }
  }
  PetscCall(PetscFree(dense));
  PetscCall(LargestOnAnyRank(largest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestLargestEntry(Mat aij, PetscReal *largest)
{
  PetscFunctionBeginUser;
  PetscCall(LargestEntryDifference(aij, NULL, largest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompareSizes(const char *what, Mat found, Mat expected)
{
  PetscInt m[2], n[2];

  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(found, &m[0], &n[0]));
  PetscCall(MatGetLocalSize(expected, &m[1], &n[1]));
  PetscCheck(m[0] == m[1] && n[0] == n[1], PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "%s: local size %" PetscInt_FMT " x %" PetscInt_FMT ", not %" PetscInt_FMT " x %" PetscInt_FMT, what, m[0],
             n[0], m[1], n[1]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCompareEntries(const char *what, Mat found, Mat expected, PetscReal scale)
{
  PetscReal error, size;

  PetscFunctionBeginUser;
  PetscCall(CompareSizes(what, found, expected));
  PetscCall(LargestEntryDifference(found, expected, &error));
  PetscCall(TestLargestEntry(expected, &size));
  PetscCall(Judge(what, error, PetscMax(size, scale)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCheckProduct(const char *what, TestRandom *random, TestPair pair, PetscBool transpose,
                                PetscReal scale)
{
  PetscErrorCode (*const multiply)(Mat, Vec, Vec) = transpose ? MatMultTranspose : MatMult;
  Vec       x, found, expected;
  PetscReal size;
  char      name[256];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(name, sizeof(name), "%s, %s", what, transpose ? "transpose" : "product"));
  PetscCall(CompareSizes(name, pair.ours, pair.aij));
  PetscCall(MatCreateVecs(pair.ours, transpose ? &found : &x, transpose ? &x : &found));
  PetscCall(VecDuplicate(found, &expected));
  PetscCall(TestRandomFill(random, x));
  PetscCall(TestFillNaN(found));
  PetscCall(multiply(pair.ours, x, found));
  PetscCall(multiply(pair.aij, x, expected));
  PetscCall(TestLargestEntry(pair.aij, &size));
  PetscCall(TestCompareVecs(name, found, expected, PetscMax(size, scale)));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&found));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCheckDiagonal(const char *what, TestPair pair, PetscReal scale)
{
  Vec       found, expected;
  PetscReal size;
  char      name[256];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(name, sizeof(name), "%s, diagonal", what));
  PetscCall(MatCreateVecs(pair.ours, NULL, &found));
  PetscCall(MatCreateVecs(pair.aij, NULL, &expected));
  PetscCall(TestFillNaN(found));
  PetscCall(MatGetDiagonal(pair.ours, found));
  PetscCall(MatGetDiagonal(pair.aij, expected));
  PetscCall(TestLargestEntry(pair.aij, &size));
  PetscCall(TestCompareVecs(name, found, expected, PetscMax(size, scale)));
  PetscCall(VecDestroy(&found));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCheckPair(const char *what, TestRandom *random, TestPair pair)
{
  Mat  converted;
  char name[256];

  PetscFunctionBeginUser;
  PetscCall(TestCheckProduct(what, random, pair, PETSC_FALSE, 0));
  PetscCall(TestCheckProduct(what, random, pair, PETSC_TRUE, 0));
  PetscCall(TestCheckDiagonal(what, pair, 0));
  PetscCall(PetscSNPrintf(name, sizeof(name), "%s, conversion", what));
  PetscCall(MatConvert(pair.ours, MATAIJ, MAT_INITIAL_MATRIX, &converted));
  PetscCall(TestCompareEntries(name, converted, pair.aij, 0));
  PetscCall(MatDestroy(&converted));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCheckSystem(const char *what, TestSystem *system)
{
  const TestProblem *problem = &system->problem;
  char               name[256];

  PetscFunctionBeginUser;
  PetscCall(TestCheckPair(what, &system->random, system->P));
  if (problem->form == TEST_SCALED) PetscCall(TestCheckBlocks(system, system->P));
  if (problem->distinct && problem->preconditioner) {
    PetscCall(PetscSNPrintf(name, sizeof(name), "%s, first Mat", what));
    PetscCall(TestCheckPair(name, &system->random, system->A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
