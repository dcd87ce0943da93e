/* The value of a matrix-free Mat: a sum of scaled operators, a diagonal and entries. Every call is collective. */
#pragma once

#include "operator/operator.h"

/* diag(left) (scale op) diag(right), or the same with op^T. A NULL Vec is the identity. The Vecs never change. */
typedef struct {
  Operator      op;
  PetscBool     transposed;
  PetscScalar   scale;
  Vec           left, right;
  PetscObjectId cutFor; /* the submatrix for whose index sets op was made, or 0 */
} ScaledOperator;

/* The terms + diag(diagonal) + extra. Each part may be missing. Start from {0}. */
typedef struct {
  PetscInt        numTerms;
  ScaledOperator *terms;
  Vec             diagonal; /* never changes; only where rows and columns have one layout */
  Mat             extra;    /* an AIJ that this sum alone holds */
} OperatorSum;

PetscErrorCode OperatorSumAppend(OperatorSum *sum, const ScaledOperator *term);
PetscErrorCode OperatorSumRemoveTerm(OperatorSum *sum, PetscInt t);
PetscErrorCode OperatorSumClear(OperatorSum *sum);

/* These take a snapshot of what they add. */
PetscErrorCode OperatorSumAdd(OperatorSum *sum, PetscScalar a, const OperatorSum *x);
PetscErrorCode OperatorSumAddDiagonal(OperatorSum *sum, PetscScalar a, Vec diagonal);
PetscErrorCode OperatorSumAddEntries(OperatorSum *sum, PetscScalar a, Mat aij);

/* Whether they are made of equal parts. Sums with entries count as different. */
PetscErrorCode OperatorSumEqual(MPI_Comm comm, const OperatorSum *x, const OperatorSum *y, PetscBool *equal);

/* Adds each term from `first` on into an earlier one, where they differ only in their coefficients. */
PetscErrorCode OperatorSumCombineTerms(OperatorSum *sum, PetscInt first);

PetscErrorCode OperatorSumScale(OperatorSum *sum, PetscScalar a);
PetscErrorCode OperatorSumDiagonalScale(OperatorSum *sum, Vec left, Vec right);
PetscErrorCode OperatorSumTranspose(OperatorSum *sum);
