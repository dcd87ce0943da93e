/* An operator is a sum of integrals, y = sum E^T B^T D(B E x), between global Vecs.

   It never changes once it is built, so a reference (Retain() and Release()) is as good as a copy. Calls are
   collective unless they say otherwise. Vecs may be on the host or on the device, whatever the back end. */
#pragma once

#include "operator/plan.h"
#include "operator/space.h"

typedef struct _n_Operator {
  Shared         shared;
  Space          rows, columns; /* one object if the operator maps a space to itself */
  int            numIntegrals;  /* on this rank */
  Integral      *integrals;
  PetscLogDouble keptBytes;  /* what its maker keeps in order to make the next one */
  struct Subset *subsets[2]; /* shared: how a submatrix's rows and columns came from its parent's */
} * Operator;

/* Not collective. An operator starts as zero, and gets its integrals before anyone else sees it. */
PetscErrorCode OperatorCreate(Space rows, Space columns, Operator *op);
PetscErrorCode OperatorAddIntegral(Operator op, const Integrand *integrand);

static inline MPI_Comm OperatorComm(Operator op)
{
  return op->rows->layout->comm;
}

static inline const Backend *OperatorGetBackend(Operator op)
{
  return op->rows->backend;
}

/* Sets y to scale A x or scale A^T x, or adds that. A side that has no space, and so only passive fields, has no
   Vec. */
PetscErrorCode OperatorApply(Operator op, PetscBool transpose, double scale, Vec x, PetscBool add, Vec y);

/* Not collective. Starts to compile a kernel of each integral that is about to run, on spare cores. */
PetscErrorCode OperatorAnnounce(Operator op, KernelKind kind);

/* The memory on this rank, host and device, with all that is kept to update the operator. Not collective. */
PetscErrorCode OperatorGetBytes(Operator op, PetscLogDouble *bytes);

/* ASCII only: the back end; the cells, geometry kind and coefficient pattern of the integrals; the bytes. */
PetscErrorCode OperatorView(Operator op, PetscViewer viewer);

/* The pieces of a product: the first entries of y that need no zeros, and the kernels between the exchanges. */
typedef enum { WHILE_RECEIVING, WITH_GHOSTS, WHILE_SENDING } Phase;

int            OperatorCountStored(Operator op, PetscBool transpose);
PetscErrorCode OperatorApplyPhase(Operator op, PetscBool transpose, Phase phase, double scale, const GhostedArray *x,
                                  const GhostedArray *y);
