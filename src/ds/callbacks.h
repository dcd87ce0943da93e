/* The callbacks of one region of a PetscDS as a term with a host function. */
#pragma once

#include "ds/discretization.h"
#include "ds/weakform.h"
#include "form/vecs.h"

typedef enum { CALLBACKS_JACOBIAN, CALLBACKS_PRECONDITIONER, CALLBACKS_RESIDUAL } CallbackKind;

/* Whether the region has any f0 or f1. */
PetscErrorCode HasResidualCallbacks(const DSRegion *r, PetscBool *has);

/* Where a term goes: a residual to the entries of a local Vec, and the other kinds to an operator. The state and the
   auxiliary Vecs join the list. */
typedef struct {
  Form           *form;
  const Solution *state;
  FormVecs        vecs;
  Buffer          residual;
} Evaluation;

PetscErrorCode AddCallbacks(Evaluation *evaluation, DSRegion *r, CallbackKind kind, Operator op);
