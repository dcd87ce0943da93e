/* Evaluates the callbacks of one region of a PetscDS: in the kernels where they can be translated, else on the host. */
#pragma once

#include "ds/term.h"

/* Where a term goes: a residual to the entries of a local Vec, and the other kinds to an operator. The state and the
   auxiliary Vecs join the list. */
typedef struct {
  Form           *form;
  const Solution *state;
  FormVecs        vecs;
  Translations    translations;
  PetscBool       mended; /* a derived Jacobian has taken differences */

  /* A graph that fails spoils the residual. So that is copied before the first one that can, and the regions from that
     one on are added again. */
  Buffer    residual, copy;
  size_t    residualBytes;
  DSRegion *copiedAt;

  const GivenCallback *given; /* stands for the residual's callbacks, unless it is NULL */
} Evaluation;

/* When a residual is first evaluated: starts to compile its kernels, or those for its Jacobian's coefficients. */
PetscErrorCode AnnounceCallbacks(Evaluation *evaluation, DSRegion *r, CallbackKind kind);

/* *next is the region after this one; or an earlier one, to which the residual has been taken back. */
PetscErrorCode AddResidualCallbacks(Evaluation *evaluation, DSRegion *r, DSRegion **next);
PetscErrorCode AddJacobianCallbacks(Evaluation *evaluation, DSRegion *r, CallbackKind kind, Operator op);
