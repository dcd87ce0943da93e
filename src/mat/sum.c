/* Arithmetic on Sums. Operators and Vecs are shared between Sums, so a Vec is replaced and never changed. */
#include "mat/shell.h"
#include "operator/combine.h"

PetscErrorCode SumRemoveTerm(Sum *sum, PetscInt t)
{
  PetscFunctionBegin;
  PetscCall(Release(&sum->terms[t].op));
  PetscCall(VecDestroy(&sum->terms[t].left));
  PetscCall(VecDestroy(&sum->terms[t].right));
  sum->numTerms--;
  PetscCall(PetscArraymove(sum->terms + t, sum->terms + t + 1, sum->numTerms - t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SumClear(Sum *sum)
{
  PetscFunctionBegin;
  while (sum->numTerms) PetscCall(SumRemoveTerm(sum, sum->numTerms - 1));
  PetscCall(PetscFree(sum->terms));
  PetscCall(VecDestroy(&sum->diagonal));
  PetscCall(MatDestroy(&sum->extra));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool ActAlike(const Term *a, const Term *b)
{
  return a->transposed == b->transposed && a->left == b->left && a->right == b->right;
}

/* A term that differs from an earlier one only in its scale joins it, so that repeated MatAXPY() costs no more. */
PetscErrorCode SumAppend(Sum *sum, const Term *term)
{
  Term *terms;

  PetscFunctionBegin;
  for (PetscInt t = 0; t < sum->numTerms; t++) {
    Term *old = &sum->terms[t];

    if (old->op != term->op || !ActAlike(old, term)) continue;
    old->scale += term->scale;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscMalloc1(sum->numTerms + 1, &terms));
  PetscCall(PetscArraycpy(terms, sum->terms, sum->numTerms));
  PetscCall(PetscFree(sum->terms));
  sum->terms                  = terms;
  sum->terms[sum->numTerms++] = *term;
  Retain(term->op);
  PetscCall(PetscObjectReference((PetscObject)term->left));
  PetscCall(PetscObjectReference((PetscObject)term->right));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SumCombineTerms(Sum *sum, PetscInt first)
{
  PetscFunctionBegin;
  for (PetscInt t = sum->numTerms - 1; t >= first; t--) {
    const Term *term     = &sum->terms[t];
    Operator    combined = NULL;
    Term       *old      = sum->terms + t;

    while (!combined && old > sum->terms)
      if (ActAlike(--old, term)) PetscCall(OperatorCombine(old->scale, old->op, term->scale, term->op, &combined));
    if (!combined) continue;
    PetscCall(Release(&old->op));
    *old = (Term){combined, old->transposed, 1, old->left, old->right};
    PetscCall(SumRemoveTerm(sum, t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Puts a copy of *vec, or of `otherwise` if there is none, in its place. */
static PetscErrorCode Unshare(Vec *vec, Vec otherwise)
{
  Vec source = *vec ? *vec : otherwise, copy;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(source, &copy));
  PetscCall(VecCopy(source, copy));
  PetscCall(VecDestroy(vec));
  *vec = copy;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SumAddDiagonal(Sum *sum, PetscScalar a, Vec diagonal)
{
  const PetscBool first = !sum->diagonal;

  PetscFunctionBegin;
  PetscCall(Unshare(&sum->diagonal, diagonal));
  PetscCall(first ? VecScale(sum->diagonal, a) : VecAXPY(sum->diagonal, a, diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SumAddEntries(Sum *sum, PetscScalar a, Mat aij)
{
  PetscFunctionBegin;
  if (sum->extra) PetscCall(MatAXPY(sum->extra, a, aij, UNKNOWN_NONZERO_PATTERN));
  else {
    PetscCall(MatDuplicate(aij, MAT_COPY_VALUES, &sum->extra));
    PetscCall(MatScale(sum->extra, a));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SumAdd(Sum *sum, PetscScalar a, const Sum *x)
{
  PetscFunctionBegin;
  for (PetscInt t = 0; t < x->numTerms; t++) {
    Term term = x->terms[t];

    term.scale *= a;
    PetscCall(SumAppend(sum, &term));
  }
  if (x->diagonal) PetscCall(SumAddDiagonal(sum, a, x->diagonal));
  if (x->extra) PetscCall(SumAddEntries(sum, a, x->extra));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SumScale(Sum *sum, PetscScalar a)
{
  PetscFunctionBegin;
  if (a == 0) PetscCall(SumClear(sum));
  for (PetscInt t = 0; t < sum->numTerms; t++) sum->terms[t].scale *= a;
  if (sum->diagonal) {
    PetscCall(Unshare(&sum->diagonal, NULL));
    PetscCall(VecScale(sum->diagonal, a));
  }
  if (sum->extra) PetscCall(MatScale(sum->extra, a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *vec = *vec times factor, entry by entry, where NULL stands for ones. */
static PetscErrorCode Multiply(Vec *vec, Vec factor)
{
  const PetscBool first = !*vec;

  PetscFunctionBegin;
  if (!factor) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Unshare(vec, factor));
  if (!first) PetscCall(MultiplyEntries(*vec, *vec, factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SumDiagonalScale(Sum *sum, Vec left, Vec right)
{
  PetscFunctionBegin;
  for (PetscInt t = 0; t < sum->numTerms; t++) {
    PetscCall(Multiply(&sum->terms[t].left, left));
    PetscCall(Multiply(&sum->terms[t].right, right));
  }
  if (sum->diagonal) {
    PetscCall(Multiply(&sum->diagonal, left));
    PetscCall(Multiply(&sum->diagonal, right));
  }
  if (sum->extra) PetscCall(AIJDiagonalScale(sum->extra, left, right));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SumTranspose(Sum *sum)
{
  PetscFunctionBegin;
  for (PetscInt t = 0; t < sum->numTerms; t++) {
    const Term old = sum->terms[t];

    sum->terms[t] =
        (Term){.op = old.op, .transposed = !old.transposed, .scale = old.scale, .left = old.right, .right = old.left};
  }
  if (sum->extra) {
    Mat transpose;

    PetscCall(MatTranspose(sum->extra, MAT_INITIAL_MATRIX, &transpose));
    PetscCall(MatDestroy(&sum->extra));
    sum->extra = transpose;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
