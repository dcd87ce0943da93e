/* Arithmetic on sums. Operators and Vecs are shared between sums, so a Vec is replaced and never changed. */
#include "mat/sum.h"
#include "mat/device.h"
#include "operator/combine.h"
#include "operator/equal.h"

PetscErrorCode OperatorSumRemoveTerm(OperatorSum *sum, PetscInt t)
{
  PetscFunctionBegin;
  PetscCall(Release(&sum->terms[t].op));
  PetscCall(VecDestroy(&sum->terms[t].left));
  PetscCall(VecDestroy(&sum->terms[t].right));
  sum->numTerms--;
  PetscCall(PetscArraymove(sum->terms + t, sum->terms + t + 1, sum->numTerms - t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorSumClear(OperatorSum *sum)
{
  PetscFunctionBegin;
  while (sum->numTerms) PetscCall(OperatorSumRemoveTerm(sum, sum->numTerms - 1));
  PetscCall(PetscFree(sum->terms));
  PetscCall(VecDestroy(&sum->diagonal));
  PetscCall(MatDestroy(&sum->extra));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool ActAlike(const ScaledOperator *a, const ScaledOperator *b)
{
  return a->transposed == b->transposed && a->left == b->left && a->right == b->right;
}

/* A term that differs from an earlier one only in its scale joins it, so that repeated MatAXPY() costs no more. */
PetscErrorCode OperatorSumAppend(OperatorSum *sum, const ScaledOperator *term)
{
  ScaledOperator *terms;

  PetscFunctionBegin;
  for (PetscInt t = 0; t < sum->numTerms; t++) {
    ScaledOperator *old = &sum->terms[t];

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

PetscErrorCode OperatorSumCombineTerms(OperatorSum *sum, PetscInt first)
{
  PetscFunctionBegin;
  for (PetscInt t = sum->numTerms - 1; t >= first; t--) {
    const ScaledOperator *term     = &sum->terms[t];
    Operator              combined = NULL;
    ScaledOperator       *old      = sum->terms + t;

    while (!combined && old > sum->terms)
      if (ActAlike(--old, term)) PetscCall(OperatorCombine(old->scale, old->op, term->scale, term->op, &combined));
    if (!combined) continue;
    PetscCall(Release(&old->op));
    *old = (ScaledOperator){combined, old->transposed, 1, old->left, old->right};
    PetscCall(OperatorSumRemoveTerm(sum, t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompareTerms(const OperatorSum *x, const OperatorSum *y, PetscBool *equal)
{
  PetscFunctionBegin;
  *equal = x->numTerms == y->numTerms && !x->extra && !y->extra && !x->diagonal == !y->diagonal;
  for (PetscInt t = 0; t < x->numTerms && *equal; t++) {
    *equal = ActAlike(&x->terms[t], &y->terms[t]) && x->terms[t].scale == y->terms[t].scale;
    if (*equal) PetscCall(OperatorEqual(x->terms[t].op, y->terms[t].op, equal));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorSumEqual(MPI_Comm comm, const OperatorSum *x, const OperatorSum *y, PetscBool *equal)
{
  PetscFunctionBegin;
  PetscCall(FailOnAllRanks(comm, CompareTerms(x, y, equal)));
  PetscCall(OnAllRanks(comm, equal));
  if (*equal && x->diagonal) PetscCall(VecEqual(x->diagonal, y->diagonal, equal));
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

PetscErrorCode OperatorSumAddDiagonal(OperatorSum *sum, PetscScalar a, Vec diagonal)
{
  const PetscBool first = !sum->diagonal;

  PetscFunctionBegin;
  PetscCall(Unshare(&sum->diagonal, diagonal));
  PetscCall(first ? VecScale(sum->diagonal, a) : VecAXPY(sum->diagonal, a, diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorSumAddEntries(OperatorSum *sum, PetscScalar a, Mat aij)
{
  PetscFunctionBegin;
  if (sum->extra) PetscCall(MatAXPY(sum->extra, a, aij, UNKNOWN_NONZERO_PATTERN));
  else {
    PetscCall(MatDuplicate(aij, MAT_COPY_VALUES, &sum->extra));
    PetscCall(MatScale(sum->extra, a));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorSumAdd(OperatorSum *sum, PetscScalar a, const OperatorSum *x)
{
  PetscFunctionBegin;
  for (PetscInt t = 0; t < x->numTerms; t++) {
    ScaledOperator term = x->terms[t];

    term.scale *= a;
    PetscCall(OperatorSumAppend(sum, &term));
  }
  if (x->diagonal) PetscCall(OperatorSumAddDiagonal(sum, a, x->diagonal));
  if (x->extra) PetscCall(OperatorSumAddEntries(sum, a, x->extra));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorSumScale(OperatorSum *sum, PetscScalar a)
{
  PetscFunctionBegin;
  if (a == 0) PetscCall(OperatorSumClear(sum));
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

PetscErrorCode OperatorSumDiagonalScale(OperatorSum *sum, Vec left, Vec right)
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

PetscErrorCode OperatorSumTranspose(OperatorSum *sum)
{
  PetscFunctionBegin;
  for (PetscInt t = 0; t < sum->numTerms; t++) {
    const ScaledOperator old = sum->terms[t];

    sum->terms[t] = (ScaledOperator){
        .op = old.op, .transposed = !old.transposed, .scale = old.scale, .left = old.right, .right = old.left};
  }
  if (sum->extra) {
    Mat transpose;

    PetscCall(MatTranspose(sum->extra, MAT_INITIAL_MATRIX, &transpose));
    PetscCall(MatDestroy(&sum->extra));
    sum->extra = transpose;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
