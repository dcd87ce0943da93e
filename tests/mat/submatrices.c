/* Many submatrices at once, against AIJ's. They share their rows and columns just where all ranks chose the same. */
// run: serial 1 cpu,gpu -cases stokes
// run: parallel 3 cpu,emulator*,gpu -cases vector,empty_rank
#include "mat/shell.h"
#include "support/compare.h"

enum { EVEN, EVEN_AGAIN, ODD, ODD_ON_ONE_RANK, NUM_SETS, NUM_BLOCKS = NUM_SETS * NUM_SETS };

static PetscErrorCode CreateSets(Mat mat, IS sets[])
{
  PetscInt start, end;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(mat, &start, &end));
  for (int k = 0; k < NUM_SETS; k++) {
    const int odd = k == ODD || (k == ODD_ON_ONE_RANK && start == 0);

    PetscCall(ISCreateStride(PETSC_COMM_WORLD, (end - start) / 2, start + odd, 2, &sets[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Those that exist are reused. */
static PetscErrorCode CheckBlocks(TestSystem *system, const IS sets[], Mat blocks[])
{
  PetscReal scale;

  PetscFunctionBeginUser;
  PetscCall(TestLargestEntry(system->P.aij, &scale));
  for (int k = 0; k < NUM_BLOCKS; k++)
    PetscCall(MatCreateSubMatrix(system->P.ours, sets[k / NUM_SETS], sets[k % NUM_SETS],
                                 blocks[k] ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, &blocks[k]));
  for (int k = 0; k < NUM_BLOCKS; k++) {
    TestPair pair = {.ours = blocks[k]};

    PetscCall(MatCreateSubMatrix(system->P.aij, sets[k / NUM_SETS], sets[k % NUM_SETS], MAT_INITIAL_MATRIX, &pair.aij));
    PetscCall(TestCheckProduct("A block", &system->random, pair, k % 2, scale));
    PetscCall(MatDestroy(&pair.aij));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSharing(const Mat blocks[])
{
  const OperatorSum *first, *sum;

  PetscFunctionBeginUser;
  PetscCall(MatCeedGenGetSum(blocks[0], &first));
  for (int k = 0; k < NUM_BLOCKS; k++) {
    PetscCall(MatCeedGenGetSum(blocks[k], &sum));
    EXPECT_TRUE((sum->terms->op->rows == first->terms->op->rows) == (k / NUM_SETS <= EVEN_AGAIN));
    EXPECT_TRUE((sum->terms->op->columns == first->terms->op->rows) == (k % NUM_SETS <= EVEN_AGAIN));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only one rank's index is out of range, and all ranks must hear of it. */
static PetscErrorCode CheckRefusal(Mat mat, IS rows)
{
  PetscInt size;
  Mat      block = NULL;
  IS       columns;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(mat, NULL, &size));
  PetscCall(ISCreateStride(PETSC_COMM_WORLD, !PetscGlobalRank, size, 1, &columns));
  EXPECT_ERROR(MatCreateSubMatrix(mat, rows, columns, MAT_INITIAL_MATRIX, &block), "The index set runs from");
  PetscCall(MatDestroy(&block));
  PetscCall(ISDestroy(&columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const TestProblem *problem)
{
  Mat        blocks[NUM_BLOCKS] = {NULL};
  IS         sets[NUM_SETS];
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  for (int round = 0; round < 2; round++) {
    PetscCall(TestSystemLinearize(&system));
    if (!round) PetscCall(CreateSets(system.P.aij, sets));
    PetscCall(CheckBlocks(&system, sets, blocks));
    PetscCall(CheckSharing(blocks));
    for (int k = 0; k < NUM_BLOCKS; k++) /* first all that have one of the sets, and in the end all */
      if (round || k / NUM_SETS == ODD || k % NUM_SETS == ODD) PetscCall(MatDestroy(&blocks[k]));
  }
  PetscCall(CheckRefusal(system.P.ours, sets[EVEN]));
  for (int k = 0; k < NUM_SETS; k++) PetscCall(ISDestroy(&sets[k]));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return TestProblemMain(argc, argv, Check);
}
