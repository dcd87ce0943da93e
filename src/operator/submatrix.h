/* Submatrices. The integrals stay as they are, but for restrictions that mask what is left out and renumber the rest.
 */
#pragma once

#include "operator/operator.h"

/* Collective. The given rows and columns, laid out as by MatCreateSubMatrix(). Only fields that keep an entry are
   computed. Indices may belong to any rank; *sub is NULL if one is repeated. `previous`, unless NULL, is an earlier
   result for the same index sets, whose index arrays are used again if they still fit. So are those of the
   newest submatrix that has the same rows or columns. */
PetscErrorCode OperatorCreateSubOperator(Operator op, IS rows, IS columns, Operator previous, Operator *sub);

/* Borrowed: what a submatrix's rows have of a restriction of the whole; NULL if that is nothing. */
Restriction SubOperatorGetPart(Operator sub, Restriction whole);
