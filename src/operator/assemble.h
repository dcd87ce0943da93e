/* Full assembly. Kernels write the rows of the element matrices in the order of the Mat's rows, and each row adds up
   its own. A sequential AIJ gets the sums in its array; any other Mat gets them through COO. Collective. */
#pragma once

#include "operator/operator.h"
#include <petscmat.h>

/* Replaces the values of a Mat that has its type and sizes. Its pattern couples all unknowns of each cell,
   as DMCreateMatrix()'s does, and has the whole diagonal if the Mat is square. The pattern is set in the first call,
   and again only if the Mat's pattern has changed since or the operator has other restrictions. */
PetscErrorCode OperatorAssemble(Operator op, Mat matrix);

/* The error that it would raise if there are too many entries. */
PetscErrorCode OperatorCheckAssembly(Operator op);

/* Frees what PETSc keeps of a COO list. */
PetscErrorCode MatForgetCOO(Mat matrix);
