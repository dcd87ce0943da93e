/* The compressed rows of an operator's matrix on this rank, and their values. Rows and columns are places: the owned
   entries, and then the ghosts. All unknowns of a cell are coupled, and a square matrix has its diagonal as far as this
   rank owns the columns. Nothing here is collective. */
#pragma once

#include "operator/operator.h"

enum { TABLE_ROWS, TABLE_COLUMNS, TABLE_CELLS, TABLE_CELL_STARTS, TABLE_CELL_COLUMNS, NUM_SPARSITY_TABLES };

typedef struct {
  Shared     shared;
  PetscInt   numRows, numColumns;
  PetscCount numValues, numEntries; /* of the matrix, and of all element matrices */
  MatrixRow *rows;                  /* on the host, with the next, until SparsityFreeHostCopy() */
  int       *columns;
  int        numIntegrals;
  Buffer    *rowStarts;                   /* of each integral, as in Arguments */
  Buffer     tables[NUM_SPARSITY_TABLES]; /* as in RowSumArguments */
} * Sparsity;

PetscErrorCode SparsityCreate(Operator op, Sparsity *result);
PetscErrorCode SparsityFreeHostCopy(Sparsity sparsity);

/* The column of an owned row's diagonal entry, or -1 if the sparsity leaves that out. */
PetscInt OperatorDiagonalColumn(Operator op, PetscInt row);

/* Sets values[numValues], in the back end's memory, for an operator with the same restrictions. */
PetscErrorCode SparsityComputeValues(Sparsity sparsity, Operator op, double values[]);
