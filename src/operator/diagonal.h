/* Diagonals and diagonal blocks. Where a block is a node's components, or a part of them, they come from the diagonal
   kernel. Any other block is picked out of element matrices, a few at a time. Every call is collective. */
#pragma once

#include "operator/operator.h"

/* Overwrites the Vec. The rows and columns must have one layout. */
PetscErrorCode OperatorGetDiagonal(Operator op, Vec diagonal);

/* Starts to compile the kernels for that, and for the blocks of nodes. */
PetscErrorCode OperatorAnnounceDiagonal(Operator op);

/* The diagonal blocks, of the given sizes, that cover this rank's rows. `values` is a host array that is overwritten
   with block after block, each by columns, as in MatInvertVariableBlockDiagonal(). */
PetscErrorCode OperatorGetBlockDiagonal(Operator op, PetscInt numBlocks, const PetscInt sizes[], PetscScalar values[]);

/* Whether only the diagonals of the element matrices land on the diagonal, with size 1; or, with a larger size, whether
   each block is one node. If so, a column has each row's entry for that component of its own node; or, if it is
   negative, for the row's own component. */
PetscErrorCode OperatorHasNodalBlocks(Operator op, int size, PetscBool *nodal);
PetscErrorCode OperatorGetNodalColumn(Operator op, int column, Vec v);
