/* The Jacobian of one region of a PetscDS, by differentiating the graphs of its f0 and f1. Nothing is collective. */
#pragma once

#include "ds/callbacks.h"

#define INSTEAD_OF_DERIVING \
  "Give the form Jacobian functions, without -mat_ceedgen_derive; or use -snes_fd_color or -snes_mf"

typedef struct {
  DSTerm     residual, jacobian; /* with the same inputs */
  Graph     *graph;              /* NULL if the region has no residual */
  GraphNode *values, *results;   /* of the two, each followed by its failure */
  double     failure;
} DSDerivative;

/* With `mend`, differences take the place of the derivative where it fails. Destroy it after a failure too. */
PetscErrorCode DSDerivativeCreate(Evaluation *evaluation, DSRegion *r, PetscBool mend, DSDerivative *d);
PetscErrorCode DSDerivativeDestroy(DSDerivative *d);

/* It mends only if it must, and notes that in the evaluation. */
PetscErrorCode AddDerivedJacobian(Evaluation *evaluation, DSRegion *r, Operator op);
