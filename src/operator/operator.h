/* An operator is a sum of integrals, y = sum E^T B^T D(B E x), between global Vecs.

   It never changes once it is built, so a reference (Retain() and Release()) is as good as a copy. Every call here is
   collective. Vecs may be on the host or on the device, whatever the back end. */
#pragma once

#include "operator/backend.h"
#include <petscmat.h>

typedef struct _n_Operator *Operator;

const Backend *OperatorGetBackend(Operator op);

/* Sets y to scale A x or scale A^T x, or adds that. A side that has no space, and so only passive fields, has no
   Vec. */
PetscErrorCode OperatorApply(Operator op, PetscBool transpose, double scale, Vec x, PetscBool add, Vec y);

/* Overwrites the Vec. The rows and columns must have one layout. */
PetscErrorCode OperatorGetDiagonal(Operator op, Vec diagonal);

/* The diagonal blocks, of the given sizes, that cover this rank's rows. `values` is a host array that is overwritten
   with block after block, each by columns, as in MatInvertVariableBlockDiagonal(). */
PetscErrorCode OperatorGetBlockDiagonal(Operator op, PetscInt numBlocks, const PetscInt sizes[], PetscScalar values[]);

/* Whether only the diagonals of the element matrices land on the diagonal, with size 1; or, with a larger size, whether
   each block is one node. If so, a column has each row's entry for that component of its own node; or, if it is
   negative, for the row's own component. */
PetscErrorCode OperatorHasNodalBlocks(Operator op, int size, PetscBool *nodal);
PetscErrorCode OperatorGetNodalColumn(Operator op, int column, Vec v);

/* Replaces the values of a Mat that has its type and sizes, through COO. Its pattern couples all unknowns of each cell,
   as DMCreateMatrix()'s does, and has the whole diagonal if the Mat is square. The pattern is set in the first call,
   and again only if the Mat's pattern has changed since or the operator has other restrictions. */
PetscErrorCode OperatorAssemble(Operator op, Mat matrix);

/* The error that it would raise if there are too many entries. */
PetscErrorCode OperatorCheckAssembly(Operator op);

/* The given rows and columns, laid out as by MatCreateSubMatrix(). Only fields that keep an entry are computed. Indices
   may belong to any rank; *sub is NULL if one is repeated. `previous`, unless NULL, is an earlier result for the same
   index sets, whose index arrays are used again if they still fit. */
PetscErrorCode OperatorCreateSubOperator(Operator op, IS rows, IS columns, Operator previous, Operator *sub);

/* The memory on this rank, host and device, with all that is kept to update the operator. Not collective. */
PetscErrorCode OperatorGetBytes(Operator op, PetscLogDouble *bytes);

/* ASCII only: the back end; the cells, geometry kind and coefficient pattern of the integrals; the bytes. */
PetscErrorCode OperatorView(Operator op, PetscViewer viewer);
