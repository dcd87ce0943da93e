/* For the layers that build operators. */
#pragma once

#include "operator/operator.h"
#include "operator/program.h"
#include "operator/space.h"

struct _n_Operator {
  Shared         shared;
  Space          rows, columns; /* one object if the operator maps a space to itself */
  int            numIntegrals;  /* on this rank */
  Integral      *integrals;
  PetscLogDouble keptBytes; /* what its maker keeps in order to make the next one */
  void          *subset;    /* shared: how a submatrix's restrictions came from its parent's */
};

/* Not collective. An operator starts as zero, and gets its integrals before anyone else sees it. */
PetscErrorCode OperatorCreate(Space rows, Space columns, Operator *op);
PetscErrorCode OperatorAddIntegral(Operator op, const Integrand *integrand);

static inline MPI_Comm OperatorComm(Operator op)
{
  return op->rows->layout->comm;
}

/* Not collective. The first integral whose user's function is not linear at some point, or NULL. Each turn tries other
   inputs, and turn 0 tries more. */
PetscErrorCode OperatorFindNonlinear(Operator op, int turn, Integral *integral);

/* The indices [cell][entry] of the rows or the columns of an integral's element matrices, for PetscFree(). */
PetscErrorCode IntegralCopyIndices(Integral integral, PetscBool rows, int *result[]);
