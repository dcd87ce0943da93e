/* Products of a shell with a Vec. A lone plain term costs one OperatorApply() and no work Vec. */
#include "mat/shell.h"

static PetscErrorCode GetWork(Mat mat, Shell *shell, PetscBool likeRows, Vec *work)
{
  Vec *kept = likeRows ? &shell->rowWork : &shell->columnWork;

  PetscFunctionBegin;
  if (!*kept) PetscCall(MatCreateVecs(mat, likeRows ? NULL : kept, likeRows ? kept : NULL));
  *work = *kept;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y = T x, or y += T x, where T is the term or its transpose. */
static PetscErrorCode TermApply(Mat mat, Shell *shell, const Term *term, PetscBool transpose, PetscBool add, Vec x,
                                Vec y)
{
  Vec before = transpose ? term->left : term->right, after = transpose ? term->right : term->left;
  Vec in = x, out = y;

  PetscFunctionBegin;
  if (before) {
    PetscCall(GetWork(mat, shell, transpose, &in));
    PetscCall(VecPointwiseMult(in, before, x));
  }
  if (add) PetscCall(GetWork(mat, shell, !transpose, &out));
  PetscCall(OperatorApply(term->op, transpose != term->transposed, in, out));
  if (after) PetscCall(VecPointwiseMult(out, out, after));
  if (add) PetscCall(VecAXPY(y, term->scale, out));
  else if (term->scale != 1) PetscCall(VecScale(y, term->scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y = start + A x, or the same with A^T. `start` may be NULL or y. */
static PetscErrorCode Apply(Mat mat, PetscBool transpose, Vec x, Vec start, Vec y)
{
  Shell     *shell;
  const Sum *sum;

  PetscFunctionBegin;
  PetscCall(ShellGet(mat, &shell));
  sum = &shell->sum;
  if (start) PetscCall(VecCopy(start, y));
  else if (!sum->numTerms) PetscCall(VecZeroEntries(y));
  for (PetscInt t = 0; t < sum->numTerms; t++)
    PetscCall(TermApply(mat, shell, &sum->terms[t], transpose, start || t, x, y));
  if (sum->diagonal) {
    Vec work;

    PetscCall(GetWork(mat, shell, !transpose, &work));
    PetscCall(VecPointwiseMult(work, sum->diagonal, x));
    PetscCall(VecAXPY(y, 1, work));
  }
  if (sum->extra) PetscCall(transpose ? MatMultTransposeAdd(sum->extra, x, y, y) : MatMultAdd(sum->extra, x, y, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_CeedGen(Mat mat, Vec x, Vec y)
{
  return Apply(mat, PETSC_FALSE, x, NULL, y);
}

static PetscErrorCode MatMultAdd_CeedGen(Mat mat, Vec x, Vec start, Vec y)
{
  return Apply(mat, PETSC_FALSE, x, start, y);
}

static PetscErrorCode MatMultTranspose_CeedGen(Mat mat, Vec x, Vec y)
{
  return Apply(mat, PETSC_TRUE, x, NULL, y);
}

static PetscErrorCode MatMultTransposeAdd_CeedGen(Mat mat, Vec x, Vec start, Vec y)
{
  return Apply(mat, PETSC_TRUE, x, start, y);
}

void ShellSetMultiplyOps(MatOps ops)
{
  ops->mult             = MatMult_CeedGen;
  ops->multadd          = MatMultAdd_CeedGen;
  ops->multtranspose    = MatMultTranspose_CeedGen;
  ops->multtransposeadd = MatMultTransposeAdd_CeedGen;
}
