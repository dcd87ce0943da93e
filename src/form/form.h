/* A form is a sum of terms. A front door describes each term anew for each operator, and the form keeps what does not
   change from one to the next. Start from {0}. */
#pragma once

#include "form/term.h"
#include "operator/operator.h"

typedef struct {
  Numbering numberings[2]; /* of the active inputs and outputs; one object if they have one layout */
  DM        dm;            /* borrowed; only if both are of this DM's unknowns */
  Cache     cache;
} Form;

/* Collective. A form between the global Vecs of a DM. */
PetscErrorCode FormSetDM(Form *form, DM dm, const Backend *backend);
PetscErrorCode FormDestroy(Form *form);

/* An operator with no terms yet. `sides` has a bit for each side whose active fields are in a global Vec. */
enum { GLOBAL_IN = 1 << IN, GLOBAL_OUT = 1 << OUT };
PetscErrorCode FormCreateOperator(const Form *form, int sides, Operator *op);

/* Not collective. Adds an integral for each group of the term's cells. A compiled function runs now. */
PetscErrorCode FormAddTerm(Form *form, const Term *term, Operator op);

/* Not collective. Starts to compile the kernels with which it would compute a compiled function's coefficients. */
PetscErrorCode FormAnnounceTerm(Form *form, const Term *term);

/* Not collective. Adds the value of a term that has a compiled function and no active input to a local Vec's entries.
 */
PetscErrorCode FormEvaluateTerm(Form *form, const Term *term, Buffer local);

/* Not collective. Does the host's part of that in advance, and starts to compile the kernels on spare cores. */
PetscErrorCode FormPrepareTerm(Form *form, const Term *term);

/* Not collective. Starts to compile the kernels of the next function. */
PetscErrorCode FormAnnounceVisits(Form *form, const Term *term);

/* Not collective. Calls `visit` at a few real points in some batches of each group, with a compiled function's inputs
   in its `in`. The points are others at each turn. */
PetscErrorCode FormVisitPoints(Form *form, const Term *term, int numBatches, PetscInt64 turn,
                               PetscErrorCode (*visit)(void *), void *context);
