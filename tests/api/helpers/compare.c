/* The matrix of a sum of terms, entry by entry, and the library's results against the oracle's. */
#include "oracle.h"

/* What one output field and one input field have to do with each other in one cell. */
typedef struct {
  const OracleTable *out, *in;
  PetscInt           cell, columns;
  const PetscReal   *law; /* [row][column][point], from this pair's first row and column */
} Block;

static PetscReal BlockEntry(Block b, PetscInt i, PetscInt j)
{
  const OracleTable *out = b.out, *in = b.in;
  const PetscInt     n     = in->points;
  const PetscReal   *test  = out->table + b.cell * out->cellStride + (size_t)(i / out->copies) * out->channels * n;
  const PetscReal   *trial = in->table + b.cell * in->cellStride + (size_t)(j / in->copies) * in->channels * n;
  PetscReal          sum   = 0;

  for (PetscInt r = 0; r < out->channels; r++)
    for (PetscInt c = 0; c < in->channels; c++) {
      const PetscInt row = r * out->copies + i % out->copies, column = c * in->copies + j % in->copies;

      for (PetscInt q = 0; q < n; q++)
        sum += test[r * n + q] * b.law[(row * b.columns + column) * n + q] * trial[c * n + q];
    }
  return sum;
}

static PetscErrorCode AddBlock(Block b, PetscBool diagonalOnly, Mat aij)
{
  const PetscInt  m = b.out->nodes * b.out->copies, n = b.in->nodes * b.in->copies;
  const PetscInt *rows = b.out->index + b.cell * m, *columns = b.in->index + b.cell * n;

  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < m; i++)
    for (PetscInt j = 0; j < n; j++)
      if (!diagonalOnly || rows[i] == columns[j])
        PetscCall(MatSetValue(aij, rows[i], columns[j], BlockEntry(b, i, j), ADD_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTerm(const OracleTerm *term, PetscBool diagonalOnly, Mat aij)
{
  const PetscInt n = term->domain->points, columns = term->columns;
  PetscReal     *s, *law;

  PetscFunctionBeginUser;
  PetscCall(OracleTermPassive(term, &s));
  PetscCall(AllocateForCase(term->rows * columns * n, &law));
  for (PetscInt cell = 0; cell < term->domain->cells; cell++) {
    for (PetscInt k = 0; k < term->rows * columns * n; k++)
      law[k] = term->law->entry((int)(k / n / columns), (int)(k / n % columns), s[cell * n + k % n], term->context);
    for (PetscInt o = 0, row = 0; o < term->numOut; row += term->outTables[o++].size)
      for (PetscInt i = 0, column = 0; i < term->numIn && !term->out[o].vec; i++) {
        const Block block = {&term->outTables[o], &term->inTables[i], cell, columns,
                             law + (row * columns + column) * n};

        if (!term->in[i].restriction || term->in[i].vec) continue;
        PetscCall(AddBlock(block, diagonalOnly, aij));
        column += term->inTables[i].size;
      }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateAIJ(const OracleTerm *term, Mat *aij)
{
  PetscInt m, n;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(term->y, &m));
  PetscCall(VecGetLocalSize(term->x, &n));
  PetscCall(MatCreate(PETSC_COMM_WORLD, aij));
  PetscCall(DestroyAfterCase(*aij));
  PetscCall(MatSetSizes(*aij, m, n, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetType(*aij, MATAIJ));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OracleAssemble(PetscInt count, const OracleTerm terms[], PetscBool diagonalOnly, Mat *aij)
{
  PetscFunctionBeginUser;
  PetscCall(CreateAIJ(&terms[0], aij));
  PetscCall(MatSetUp(*aij));
  for (PetscInt t = 0; t < count; t++) PetscCall(AddTerm(&terms[t], diagonalOnly, *aij));
  PetscCall(MatAssemblyBegin(*aij, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*aij, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds a term to `expected`, and holds its passive outputs against the oracle's. */
static PetscErrorCode CheckPassive(const OracleTerm *term, Vec x, Vec expected)
{
  Vec passive[ORACLE_MAX_FIELDS] = {NULL};

  PetscFunctionBeginUser;
  for (PetscInt k = 0; k < term->numOut; k++) {
    if (!term->out[k].vec) continue;
    for (PetscInt j = 0; j < k; j++)
      if (term->out[j].vec == term->out[k].vec) passive[k] = passive[j];
    if (!passive[k]) PetscCall(CreateRandomVecLike(term->out[k].vec, &passive[k]));
    PetscCall(VecZeroEntries(passive[k]));
  }
  PetscCall(OracleTermApply(term, x, expected, passive));
  for (PetscInt k = 0; k < term->numOut; k++)
    if (passive[k]) PetscCall(TestCompareVecs("A passive output", term->out[k].vec, passive[k], 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckApply(PetscInt count, const OracleTerm terms[], CeedGenOperator op, PetscBool add)
{
  Vec x = NULL, y = NULL, expected = NULL;

  PetscFunctionBeginUser;
  if (terms[0].x) PetscCall(CreateRandomVecLike(terms[0].x, &x));
  if (terms[0].y) {
    PetscCall(CreateRandomVecLike(terms[0].y, &y));
    PetscCall(CreateRandomVecLike(terms[0].y, &expected));
    PetscCall(add ? VecCopy(y, expected) : VecZeroEntries(expected));
    if (!add) PetscCall(TestFillNaN(y));
  }
  for (PetscInt t = 0; t < count; t++)
    for (PetscInt k = 0; k < terms[t].numOut; k++)
      if (terms[t].out[k].vec) PetscCall(TestFillNaN(terms[t].out[k].vec));
  PetscCall(add ? CeedGenOperatorApplyAdd(op, x, y) : CeedGenOperatorApply(op, x, y));
  for (PetscInt t = 0; t < count; t++) PetscCall(CheckPassive(&terms[t], x, expected));
  if (y) PetscCall(TestCompareVecs(add ? "ApplyAdd" : "Apply", y, expected, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OracleCheckApply(PetscInt count, const OracleTerm terms[], CeedGenOperator op)
{
  PetscFunctionBeginUser;
  PetscCall(CheckApply(count, terms, op, PETSC_FALSE));
  PetscCall(CheckApply(count, terms, op, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OracleCheckMat(const char what[], Mat A, Mat expected)
{
  const TestPair pair = {A, expected};
  PetscBool      square;
  Mat            converted;

  PetscFunctionBeginUser;
  PetscCall(TestCheckProduct(what, &case_random, pair, PETSC_FALSE, 0));
  PetscCall(TestCheckProduct(what, &case_random, pair, PETSC_TRUE, 0));
  PetscCall(MatHasCongruentLayouts(expected, &square));
  if (square) PetscCall(TestCheckDiagonal(what, pair, 0));
  PetscCall(MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, &converted));
  PetscCall(TestCompareEntries(what, converted, expected, 0));
  PetscCall(MatDestroy(&converted));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateCaseMat(CeedGenOperator op, Mat *A)
{
  PetscBool ours;

  PetscFunctionBeginUser;
  PetscCall(CeedGenOperatorCreateMat(op, A));
  PetscCall(DestroyAfterCase(*A));
  PetscCall(PetscObjectTypeCompare((PetscObject)*A, MATCEEDGEN, &ours));
  EXPECT(ours, "The Mat is no " MATCEEDGEN);
  PetscCall(MatCeedGenSetStrict(*A, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckCreateVecs(const OracleTerm *term, CeedGenOperator op)
{
  const Vec like[2] = {term->x, term->y};
  Vec       made[2];

  PetscFunctionBeginUser;
  PetscCall(CeedGenOperatorCreateVecs(op, &made[0], &made[1]));
  for (int k = 0; k < 2; k++) {
    PetscInt found, expected;

    PetscCall(VecGetLocalSize(made[k], &found));
    PetscCall(VecGetLocalSize(like[k], &expected));
    EXPECT(found == expected, "CreateVecs gave %" PetscInt_FMT " entries, not %" PetscInt_FMT, found, expected);
    PetscCall(VecDestroy(&made[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OracleCheckAll(PetscInt count, const OracleTerm terms[], CeedGenOperator op)
{
  PetscBool applyOnly = PETSC_FALSE;
  Mat       A, aij, expected;

  PetscFunctionBeginUser;
  PetscCall(OracleCheckApply(count, terms, op));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-apply_only", &applyOnly, NULL));
  if (applyOnly || !terms[0].x || !terms[0].y) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CheckCreateVecs(&terms[0], op));
  PetscCall(OracleAssemble(count, terms, PETSC_FALSE, &expected));
  PetscCall(CreateCaseMat(op, &A));
  PetscCall(OracleCheckMat("The Mat", A, expected));
  PetscCall(CreateAIJ(&terms[0], &aij));
  for (int again = 0; again < 2; again++) {
    PetscCall(CeedGenOperatorUpdateMat(op, aij));
    PetscCall(TestCompareEntries("UpdateMat into AIJ", aij, expected, 0));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OracleSetUpAndCheck(OracleTerm *term)
{
  PetscFunctionBeginUser;
  PetscCall(OracleTermSetUp(term));
  PetscCall(OracleCheckAll(1, term, term->op));
  PetscFunctionReturn(PETSC_SUCCESS);
}
