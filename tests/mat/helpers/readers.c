/* Everything that reads a Mat. What a reader makes is kept and reused, so that staleness shows. */
#include "subject.h"

static PetscErrorCode ReadProducts(TestSubject *s)
{
  PetscFunctionBeginUser;
  PetscCall(TestCheckProduct("The Mat", &s->system->random, s->pair, PETSC_FALSE, 0));
  PetscCall(TestCheckProduct("The Mat", &s->system->random, s->pair, PETSC_TRUE, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadDiagonal(TestSubject *s)
{
  PetscFunctionBeginUser;
  PetscCall(TestCheckDiagonal("The Mat", s->pair, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Into a third vector, then in place. */
static PetscErrorCode ReadMultAdd(TestSubject *s)
{
  Vec       x, y, found, expected;
  PetscReal scale;

  PetscFunctionBeginUser;
  PetscCall(TestLargestEntry(s->pair.aij, &scale));
  PetscCall(MatCreateVecs(s->pair.ours, &x, &y));
  PetscCall(MatCreateVecs(s->pair.ours, &found, &expected));
  for (PetscInt transpose = 0; transpose < 2; transpose++) {
    PetscErrorCode (*const add)(Mat, Vec, Vec, Vec) = transpose ? MatMultTransposeAdd : MatMultAdd;

    PetscCall(TestRandomFill(&s->system->random, x));
    PetscCall(TestRandomFill(&s->system->random, y));
    PetscCall(VecScale(y, scale));
    PetscCall(TestFillNaN(found));
    PetscCall(add(s->pair.aij, x, y, expected));
    PetscCall(add(s->pair.ours, x, y, found));
    PetscCall(TestCompareVecs(transpose ? "MatMultTransposeAdd" : "MatMultAdd", found, expected, scale));
    PetscCall(add(s->pair.ours, x, y, y));
    PetscCall(TestCompareVecs(transpose ? "MatMultTransposeAdd in place" : "MatMultAdd in place", y, expected, scale));
  }
  PetscCall(MatResidual(s->pair.aij, y, x, expected));
  PetscCall(MatResidual(s->pair.ours, y, x, found));
  PetscCall(TestCompareVecs("MatResidual", found, expected, scale));
  PetscCall(TestCatchBegin());
  const PetscErrorCode inPlace = MatResidual(s->pair.ours, y, x, x);

  PetscCall(TestCatchEnd(NULL));
  PetscCheck(inPlace, PETSC_COMM_SELF, PETSC_ERR_PLIB, "MatResidual() overwrote its own x");
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&found));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { DENSE_COLUMNS = 3 };

static PetscErrorCode CheckDenseProduct(TestSubject *s, PetscBool transpose, Mat X, MatReuse reuse, Mat *Y)
{
  Vec       x, y, expected;
  PetscReal scale;

  PetscFunctionBeginUser;
  for (PetscInt j = 0; j < DENSE_COLUMNS; j++) {
    PetscCall(MatDenseGetColumnVecWrite(X, j, &x));
    PetscCall(TestRandomFill(&s->system->random, x));
    PetscCall(MatDenseRestoreColumnVecWrite(X, j, &x));
  }
  PetscCall((transpose ? MatTransposeMatMult : MatMatMult)(s->pair.ours, X, reuse, PETSC_DETERMINE, Y));
  PetscCall(TestLargestEntry(s->pair.aij, &scale));
  PetscCall(MatCreateVecs(s->pair.aij, NULL, &expected));
  for (PetscInt j = 0; j < DENSE_COLUMNS; j++) {
    PetscCall(MatDenseGetColumnVecRead(X, j, &x));
    PetscCall((transpose ? MatMultTranspose : MatMult)(s->pair.aij, x, expected));
    PetscCall(MatDenseRestoreColumnVecRead(X, j, &x));
    PetscCall(MatDenseGetColumnVecRead(*Y, j, &y));
    PetscCall(TestCompareVecs(transpose ? "MatTransposeMatMult" : "MatMatMult", y, expected, scale));
    PetscCall(MatDenseRestoreColumnVecRead(*Y, j, &y));
  }
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadDenseProducts(TestSubject *s)
{
  VecType  type;
  PetscInt n;
  Mat      X, Y;

  PetscFunctionBeginUser;
  PetscCall(DMGetVecType(s->system->dm, &type));
  PetscCall(MatGetLocalSize(s->pair.aij, &n, NULL));
  PetscCall(MatCreateDenseFromVecType(PETSC_COMM_WORLD, type, n, PETSC_DECIDE, PETSC_DETERMINE, DENSE_COLUMNS,
                                      PETSC_DECIDE, NULL, &X));
  PetscCall(MatAssemblyBegin(X, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(X, MAT_FINAL_ASSEMBLY));
  for (PetscInt transpose = 0; transpose < 2; transpose++) {
    PetscCall(CheckDenseProduct(s, transpose, X, MAT_INITIAL_MATRIX, &Y));
    PetscCall(CheckDenseProduct(s, transpose, X, MAT_REUSE_MATRIX, &Y));
    PetscCall(MatDestroy(&Y));
  }
  PetscCall(MatDestroy(&X));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y is the inverse of AIJ's blocks applied to x. *growth estimates their condition, and is infinite if one is
   singular. The copy keeps PETSc's record of a zero pivot off the oracle. */
static PetscErrorCode InvertBlocks(Mat aij, PCType type, Vec x, Vec y, PetscReal *growth)
{
  PCFailedReason failed;
  PetscReal      entry;
  Mat            copy;
  PC             pc;

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(aij, MAT_COPY_VALUES, &copy));
  {
    const PetscInt *sizes;
    PetscInt        blocks;

    PetscCall(MatGetVariableBlockSizes(aij, &blocks, &sizes));
    PetscCall(MatSetVariableBlockSizes(copy, blocks, sizes));
  }
  PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
  PetscCall(PCSetType(pc, type));
  PetscCall(PCSetOperators(pc, copy, copy));
  PetscCall(PCApply(pc, x, y));
  PetscCall(PCGetFailedReason(pc, &failed));
  if (failed) PetscCall(TestFillNaN(y));
  PetscCall(TestLargest(y, growth));
  PetscCall(TestLargestEntry(aij, &entry));
  *growth *= entry;
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where the blocks are ill conditioned, both Mats are first shifted until they are not. */
static PetscErrorCode CheckBlockJacobi(TestSubject *s, PCType type, PC *pc)
{
  Vec       x, found, expected, host;
  PetscReal growth, size;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(s->pair.ours, &x, &found));
  PetscCall(MatCreateVecs(s->pair.aij, &host, &expected));
  PetscCall(TestRandomFill(&s->system->random, host));
  PetscCall(VecCopy(host, x));
  PetscCall(InvertBlocks(s->pair.aij, type, host, expected, &growth));
  if (growth > 1e4) {
    PetscCall(MatNorm(s->pair.aij, NORM_INFINITY, &size));
    PetscCall(MatShift(s->pair.ours, 2 * size));
    PetscCall(MatShift(s->pair.aij, 2 * size));
    PetscCall(InvertBlocks(s->pair.aij, type, host, expected, &growth));
  }
  if (!*pc) {
    PetscCall(PCCreate(PETSC_COMM_WORLD, pc));
    PetscCall(PCSetType(*pc, type));
    PetscCall(PCSetOperators(*pc, s->pair.ours, s->pair.ours));
  }
  PetscCall(TestFillNaN(found));
  PetscCall(PCApply(*pc, x, found));
  PetscCall(TestLargest(expected, &size));
  PetscCall(TestCompareVecs(type, found, expected, growth * size));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&host));
  PetscCall(VecDestroy(&found));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadPointBlocks(TestSubject *s)
{
  PetscBool assembled;

  PetscFunctionBeginUser;
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)s->pair.ours, &assembled, MATSEQAIJ, MATMPIAIJ, ""));
  if (AIJ_KEEPS_STALE_INVERSES && assembled) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CheckBlockJacobi(s, PCPBJACOBI, &s->block_jacobi[0]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadVariableBlocks(TestSubject *s)
{
  PetscFunctionBeginUser;
  PetscCall(CheckBlockJacobi(s, PCVPBJACOBI, &s->block_jacobi[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static MatReuse Reuse(Mat kept)
{
  return kept ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX;
}

static PetscErrorCode ReadConversion(TestSubject *s)
{
  PetscFunctionBeginUser;
  PetscCall(MatConvert(s->pair.ours, MATAIJ, Reuse(s->converted), &s->converted));
  PetscCall(TestCompareEntries("MatConvert", s->converted, s->pair.aij, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSubmatrix(TestSubject *s, const char *what, IS rows, IS columns, Mat *kept)
{
  TestPair  block;
  PetscReal scale;

  PetscFunctionBeginUser;
  PetscCall(TestLargestEntry(s->pair.aij, &scale));
  PetscCall(MatCreateSubMatrix(s->pair.ours, rows, columns, Reuse(*kept), kept));
  PetscCall(MatCreateSubMatrix(s->pair.aij, rows, columns, MAT_INITIAL_MATRIX, &block.aij));
  block.ours = *kept;
  PetscCall(TestCheckProduct(what, &s->system->random, block, PETSC_FALSE, scale));
  PetscCall(TestCheckProduct(what, &s->system->random, block, PETSC_TRUE, scale));
  if (rows == columns) {
    Mat converted;

    PetscCall(TestCheckDiagonal(what, block, scale));
    PetscCall(MatConvert(block.ours, MATAIJ, MAT_INITIAL_MATRIX, &converted));
    PetscCall(TestCompareEntries(what, converted, block.aij, scale));
    PetscCall(MatDestroy(&converted));
  }
  PetscCall(MatDestroy(&block.aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadFieldBlocks(TestSubject *s)
{
  PetscInt n;
  IS      *fields;

  PetscFunctionBeginUser;
  PetscCall(DMCreateFieldIS(s->system->dm, &n, NULL, &fields));
  PetscCall(CheckSubmatrix(s, "A field's block", fields[s->fields[0]], fields[s->fields[0]], &s->diagonal_block));
  if (n > 1)
    PetscCall(
        CheckSubmatrix(s, "The block of two fields", fields[s->fields[0]], fields[s->fields[1]], &s->coupling_block));
  for (PetscInt f = 0; f < n; f++) PetscCall(ISDestroy(&fields[f]));
  PetscCall(PetscFree(fields));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* About two thirds of the indices, in a random order, dealt to the ranks without regard to who owns them. */
static PetscErrorCode CreateArbitrarySet(TestSubject *s, IS *set)
{
  PetscInt size, *order, n = 0;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(s->pair.aij, &size, NULL));
  PetscCall(PetscMalloc1(size, &order));
  for (PetscInt i = 0; i < size; i++) {
    const PetscInt j = TestRandomBelow(&s->system->random, i + 1);

    order[i] = j < i ? order[j] : i;
    order[j] = i;
  }
  for (PetscInt i = 0; i < size - size / 3; i++)
    if (TestRandomBelow(&s->system->random, PetscGlobalSize) == PetscGlobalRank) order[n++] = order[i];
  PetscCall(ISCreateGeneral(PETSC_COMM_WORLD, n, order, PETSC_OWN_POINTER, set));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadArbitraryBlocks(TestSubject *s)
{
  Mat square = NULL;

  PetscFunctionBeginUser;
  if (!s->rows) PetscCall(CreateArbitrarySet(s, &s->rows));
  if (!s->columns) PetscCall(CreateArbitrarySet(s, &s->columns));
  PetscCall(CheckSubmatrix(s, "An arbitrary submatrix", s->rows, s->columns, &s->arbitrary_block));
  PetscCall(CheckSubmatrix(s, "An arbitrary square submatrix", s->rows, s->rows, &square));
  PetscCall(MatDestroy(&square));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadNorms(TestSubject *s)
{
  const NormType norms[] = {NORM_1, NORM_FROBENIUS, NORM_INFINITY};

  PetscFunctionBeginUser;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(norms); k++) {
    PetscReal found, expected;

    PetscCall(MatNorm(s->pair.ours, norms[k], &found));
    PetscCall(MatNorm(s->pair.aij, norms[k], &expected));
    PetscCheck(PetscAbsReal(found - expected) <= TEST_TOLERANCE * expected, PETSC_COMM_WORLD, PETSC_ERR_PLIB,
               "Norm %s is %.15g, not %.15g", NormTypes[norms[k]], (double)found, (double)expected);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const struct {
  const char *name;
  PetscErrorCode (*check)(TestSubject *);
  PetscBool needs_entries;
} readers[] = {
    {"products", ReadProducts, PETSC_FALSE},
    {"mult_add", ReadMultAdd, PETSC_FALSE},
    {"dense", ReadDenseProducts, PETSC_FALSE},
    {"diagonal", ReadDiagonal, PETSC_FALSE},
    {"conversion", ReadConversion, PETSC_FALSE},
    {"field_blocks", ReadFieldBlocks, PETSC_FALSE},
    {"arbitrary_blocks", ReadArbitraryBlocks, PETSC_TRUE},
    {"norms", ReadNorms, PETSC_TRUE},
    {"pbjacobi", ReadPointBlocks, PETSC_FALSE},
    {"vpbjacobi", ReadVariableBlocks, PETSC_FALSE},
};

PetscErrorCode TestSubjectSetStrict(TestSubject *s, PetscBool needs_entries)
{
  PetscFunctionBeginUser;
  PetscCall(MatCeedGenSetStrict(s->pair.ours, s->system->problem.strict && !s->assembled && !needs_entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Once the Mat is an AIJ, PETSc's rule holds: nothing can be reused after its pattern has changed. */
static PetscErrorCode ForgetIfPatternChanged(TestSubject *s)
{
  MatInfo   now, before;
  PetscBool shell;

  PetscFunctionBeginUser;
  PetscCall(PetscObjectTypeCompare((PetscObject)s->pair.ours, MATCEEDGEN, &shell));
  if (shell || !s->converted) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetInfo(s->pair.ours, MAT_GLOBAL_SUM, &now));
  PetscCall(MatGetInfo(s->converted, MAT_GLOBAL_SUM, &before));
  if (now.nz_used != before.nz_used) PetscCall(TestSubjectForget(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSubjectRead(TestSubject *s)
{
  char      list[256];
  PetscBool given;
  PetscInt  done = 0;

  PetscFunctionBeginUser;
  PetscCall(ForgetIfPatternChanged(s));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-readers", list, sizeof(list), &given));
  for (size_t r = 0; r < PETSC_STATIC_ARRAY_LENGTH(readers); r++) {
    PetscBool wanted = PETSC_TRUE;

    if (given) PetscCall(PetscStrInList(readers[r].name, list, ',', &wanted));
    if (!wanted) continue;
    PetscCall(TestSubjectSetStrict(s, readers[r].needs_entries));
    PetscCall(readers[r].check(s));
    done++;
  }
  PetscCheck(done, PETSC_COMM_WORLD, PETSC_ERR_ARG_WRONG, "-readers %s names none of those in " __FILE__, list);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSubjectForget(TestSubject *s)
{
  PetscFunctionBeginUser;
  PetscCall(ISDestroy(&s->rows));
  PetscCall(ISDestroy(&s->columns));
  PetscCall(MatDestroy(&s->converted));
  PetscCall(MatDestroy(&s->diagonal_block));
  PetscCall(MatDestroy(&s->coupling_block));
  PetscCall(MatDestroy(&s->arbitrary_block));
  PetscCall(PCDestroy(&s->block_jacobi[0]));
  PetscCall(PCDestroy(&s->block_jacobi[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
