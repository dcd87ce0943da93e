/* Comparisons in which the block of each pair of components is right relative to itself. */
#include "compare.h"

#define MAX_COMPONENTS 32

/* The owned, unconstrained entries of one component of a field, or with `stride` 1 of the whole field. */
static PetscErrorCode CreateComponentSet(DM dm, PetscInt field, PetscInt component, PetscInt stride, IS *set)
{
  PetscSection local, global;
  PetscInt     start, end, size, n = 0, *indices;

  PetscFunctionBeginUser;
  PetscCall(DMGetLocalSection(dm, &local));
  PetscCall(DMGetGlobalSection(dm, &global));
  PetscCall(PetscSectionGetChart(local, &start, &end));
  PetscCall(PetscSectionGetStorageSize(local, &size));
  PetscCall(PetscMalloc1(size, &indices));
  for (PetscInt p = start; p < end; p++) {
    PetscInt next;

    PetscCall(PetscSectionGetOffset(global, p, &next));
    for (PetscInt f = 0; f <= field && next >= 0; f++) {
      const PetscInt *fixed = NULL;
      PetscInt        dofs, fixed_dofs;

      PetscCall(PetscSectionGetFieldDof(local, p, f, &dofs));
      PetscCall(PetscSectionGetFieldConstraintDof(local, p, f, &fixed_dofs));
      if (fixed_dofs) PetscCall(PetscSectionGetFieldConstraintIndices(local, p, f, &fixed));
      for (PetscInt d = 0, k = 0; d < dofs; d++) {
        if (k < fixed_dofs && fixed[k] == d) k++;
        else if (f == field && d % stride == component) indices[n++] = next++;
        else next++;
      }
    }
  }
  PetscCall(ISCreateGeneral(PETSC_COMM_WORLD, n, indices, PETSC_OWN_POINTER, set));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComparePart(const char *what, Vec found, Vec expected, IS set, PetscReal scale)
{
  Vec a, b;

  PetscFunctionBeginUser;
  PetscCall(VecGetSubVector(found, set, &a));
  PetscCall(VecGetSubVector(expected, set, &b));
  PetscCall(TestCompareVecs(what, a, b, scale));
  PetscCall(VecRestoreSubVector(found, set, &a));
  PetscCall(VecRestoreSubVector(expected, set, &b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The product with a vector that is zero outside `from`, seen on `to`. */
static PetscErrorCode CheckBlockProduct(TestRandom *random, TestPair pair, PetscBool transpose, IS from, IS to,
                                        PetscReal scale)
{
  PetscErrorCode (*const multiply)(Mat, Vec, Vec) = transpose ? MatMultTranspose : MatMult;
  Vec x, part, found, expected;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(pair.ours, &x, &found));
  PetscCall(VecDuplicate(found, &expected));
  PetscCall(VecZeroEntries(x));
  PetscCall(VecGetSubVector(x, from, &part));
  PetscCall(TestRandomFill(random, part));
  PetscCall(VecRestoreSubVector(x, from, &part));
  PetscCall(multiply(pair.ours, x, found));
  PetscCall(multiply(pair.aij, x, expected));
  PetscCall(ComparePart(transpose ? "A block's transpose" : "A block's product", found, expected, to, scale));
  if (from == to) {
    PetscCall(MatGetDiagonal(pair.ours, found));
    PetscCall(MatGetDiagonal(pair.aij, expected));
    PetscCall(ComparePart("A block's diagonal", found, expected, to, scale));
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&found));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckBlock(TestRandom *random, TestPair pair, Mat converted, IS rows, IS columns)
{
  Mat       found, expected;
  PetscReal scale;

  PetscFunctionBeginUser;
  PetscCall(MatCreateSubMatrix(converted, rows, columns, MAT_INITIAL_MATRIX, &found));
  PetscCall(MatCreateSubMatrix(pair.aij, rows, columns, MAT_INITIAL_MATRIX, &expected));
  PetscCall(TestLargestEntry(expected, &scale));
  scale = PetscMax(scale, 1e-100); /* a block without terms is zero */
  PetscCall(TestCompareEntries("A block's entries", found, expected, scale));
  PetscCall(CheckBlockProduct(random, pair, PETSC_FALSE, columns, rows, scale));
  PetscCall(CheckBlockProduct(random, pair, PETSC_TRUE, rows, columns, scale));
  PetscCall(MatDestroy(&found));
  PetscCall(MatDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCheckBlocks(TestSystem *system, TestPair pair)
{
  const TestProblem *problem = &system->problem;
  IS                 sets[MAX_COMPONENTS];
  PetscInt           n = 0;
  Mat                converted;

  PetscFunctionBeginUser;
  for (PetscInt f = 0; f < problem->fields; f++) {
    const PetscInt stride = problem->space[f] >= TEST_RT || problem->rotated ? 1 : problem->components[f];

    PetscCheck(n + stride <= MAX_COMPONENTS, PETSC_COMM_WORLD, PETSC_ERR_SUP, "Over %d components", MAX_COMPONENTS);
    for (PetscInt c = 0; c < stride; c++) PetscCall(CreateComponentSet(system->dm, f, c, stride, &sets[n++]));
  }
  PetscCall(MatConvert(pair.ours, MATAIJ, MAT_INITIAL_MATRIX, &converted));
  for (PetscInt k = 0; k < n * n; k++)
    PetscCall(CheckBlock(&system->random, pair, converted, sets[k / n], sets[k % n]));
  PetscCall(MatDestroy(&converted));
  for (PetscInt k = 0; k < n; k++) PetscCall(ISDestroy(&sets[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
