/* Submatrices of a shell: each part of its OperatorSum is cut by itself, and the result is a shell too. */
#include "mat/assemble.h"
#include "mat/assembledcopy.h"
#include "mat/methods.h"
#include "mat/shell.h"
#include "operator/submatrix.h"

/* The entries of `vec` at the indices, in a new Vec like the rows or the columns of `sub`. NULL gives NULL. */
static PetscErrorCode CutVec(Vec vec, IS indices, Mat sub, PetscBool likeRows, Vec *result)
{
  VecScatter scatter;

  PetscFunctionBegin;
  *result = NULL;
  if (!vec) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCreateVecs(sub, likeRows ? NULL : result, likeRows ? result : NULL));
  PetscCall(VecScatterCreate(vec, indices, *result, NULL, &scatter));
  PetscCall(VecScatterBegin(scatter, vec, *result, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(scatter, vec, *result, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterDestroy(&scatter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `old` is the term that held this place in `sub`, or NULL. *done is false if an index is repeated. */
static PetscErrorCode CutTerm(const ScaledOperator *term, const ScaledOperator *old, IS rows, IS columns, Mat sub,
                              OperatorSum *result, PetscBool *done)
{
  ScaledOperator cut = {.transposed = term->transposed, .scale = term->scale, .cutFor = ((PetscObject)sub)->id};

  PetscFunctionBegin;
  if (old && (old->cutFor != cut.cutFor || old->transposed != cut.transposed)) old = NULL;
  PetscCall(OperatorCreateSubOperator(term->op, cut.transposed ? columns : rows, cut.transposed ? rows : columns,
                                      old ? old->op : NULL, &cut.op));
  *done = cut.op != NULL;
  if (!*done) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CutVec(term->left, rows, sub, PETSC_TRUE, &cut.left));
  PetscCall(CutVec(term->right, columns, sub, PETSC_FALSE, &cut.right));
  PetscCall(OperatorSumAppend(result, &cut));
  PetscCall(Release(&cut.op));
  PetscCall(VecDestroy(&cut.left));
  PetscCall(VecDestroy(&cut.right));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CutEntries(Mat aij, IS rows, IS columns, OperatorSum *result)
{
  Mat cut;

  PetscFunctionBegin;
  PetscCall(MatCreateSubMatrix(aij, rows, columns, MAT_INITIAL_MATRIX, &cut));
  PetscCall(OperatorSumAddEntries(result, 1, cut));
  PetscCall(MatDestroy(&cut));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The diagonal stays one if the index sets are equal and repeat nothing, which a term that was cut has shown. */
static PetscErrorCode CutDiagonal(Mat mat, Vec diagonal, IS rows, IS columns, Mat sub, OperatorSum *result)
{
  PetscBool stays;
  Mat       aij;

  PetscFunctionBegin;
  PetscCall(ISEqualUnsorted(rows, columns, &stays));
  stays = stays && result->numTerms;
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)mat), &stays));
  if (stays) PetscFunctionReturn(CutVec(diagonal, rows, sub, PETSC_TRUE, &result->diagonal));
  PetscCall(CreateAIJ(mat, MATAIJ, &aij));
  PetscCall(MatSetDM(aij, NULL));
  PetscCall(OperatorSumAssemble(&(OperatorSum){.diagonal = diagonal}, aij));
  PetscCall(CutEntries(aij, rows, columns, result));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CutSum(Mat mat, IS rows, IS columns, Mat sub, OperatorSum *result, PetscBool *done)
{
  const OperatorSum *sum, *old;

  PetscFunctionBegin;
  PetscCall(MatCeedGenGetSum(mat, &sum));
  PetscCall(MatCeedGenGetSum(sub, &old));
  *done = PETSC_TRUE;
  for (PetscInt t = 0; t < sum->numTerms && *done; t++)
    PetscCall(
        CutTerm(&sum->terms[t], old && t < old->numTerms ? &old->terms[t] : NULL, rows, columns, sub, result, done));
  if (!*done) PetscFunctionReturn(OperatorSumClear(result));
  if (sum->diagonal) PetscCall(CutDiagonal(mat, sum->diagonal, rows, columns, sub, result));
  if (sum->extra) PetscCall(CutEntries(sum->extra, rows, columns, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateEmpty(Mat mat, IS rows, IS columns, Mat *sub)
{
  const IS    sets[2] = {rows, columns};
  PetscLayout layouts[2];

  PetscFunctionBegin;
  for (int s = 0; s < 2; s++) {
    PetscInt size, blockSize;

    PetscCall(ISGetLocalSize(sets[s], &size));
    PetscCall(ISGetBlockSize(sets[s], &blockSize));
    PetscCall(PetscLayoutCreateFromSizes(mat->rmap->comm, size, PETSC_DECIDE, blockSize, &layouts[s]));
  }
  PetscCall(MatCeedGenCreate(mat, layouts[0], layouts[1], NULL, sub));
  for (int s = 0; s < 2; s++) PetscCall(PetscLayoutDestroy(&layouts[s]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckFits(Mat sub, IS rows, IS columns)
{
  PetscInt  m, n;
  PetscBool fits;

  PetscFunctionBegin;
  PetscCall(ISGetLocalSize(rows, &m));
  PetscCall(ISGetLocalSize(columns, &n));
  fits = m == sub->rmap->n && n == sub->cmap->n;
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)sub), &fits));
  PetscCheck(fits, PetscObjectComm((PetscObject)sub), PETSC_ERR_ARG_SIZ,
             "The submatrix was made for index sets of other sizes; use MAT_INITIAL_MATRIX");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCreateSubMatrix_CeedGen(Mat mat, IS rows, IS columns, MatReuse reuse, Mat *sub)
{
  OperatorSum sum = {0};
  PetscBool   done, asked;
  Mat         assembled;

  PetscFunctionBegin;
  PetscCall(reuse == MAT_INITIAL_MATRIX ? CreateEmpty(mat, rows, columns, sub) : CheckFits(*sub, rows, columns));
  PetscCall(CutSum(mat, rows, columns, *sub, &sum, &done));
  if (!done) {
    PetscCall(MatCeedGenGetAssembledCopy(mat, "a submatrix repeats one of its rows or columns", &assembled));
    PetscCall(CutEntries(assembled, rows, columns, &sum));
  }
  /* A submatrix that is reused may date from when the Mat was an AIJ */
  PetscCall(MatAskedForCeedGen(*sub, &asked));
  if (!asked) PetscCall(MatSettingsInherit(mat, *sub));
  PetscCall(MatCeedGenSetSum(*sub, &sum));
  PetscCall(FinalAssembly(*sub));
  if (reuse == MAT_INITIAL_MATRIX) PetscCall(MatCeedGenAnnounceProduct(*sub, rows == columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void ShellSetSubMatrixOps(MatOps ops)
{
  ops->createsubmatrix = MatCreateSubMatrix_CeedGen;
}
