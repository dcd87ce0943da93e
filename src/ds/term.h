/* The callbacks of one region of a PetscDS, with their arguments, as a term. */
#pragma once

#include "ds/discretization.h"
#include "ds/weakform.h"
#include "form/translations.h"
#include "form/vecs.h"

/* A derived Jacobian, be it mended with differences, has no callbacks, and the four arrays of each pair of fields that
   the residual allows. */
typedef enum {
  CALLBACKS_JACOBIAN,
  CALLBACKS_PRECONDITIONER,
  CALLBACKS_DERIVED,
  CALLBACKS_MENDED,
  CALLBACKS_RESIDUAL
} CallbackKind;
_Static_assert((int)CALLBACKS_RESIDUAL == NUM_JACOBIAN_KINDS, "a region has patterns for each kind of Jacobian");

/* The callbacks that fill one array, one after another: f0 or f1 of a field, or one of g0 to g3 of a pair of fields. A
   Jacobian's array may have a second list, the dynamic one, which is multiplied by the shift and added. */
typedef struct {
  const Coupling *array;
  int             test, trial; /* fields; a residual has no trial field */
  PetscBool       dynamic, onHost;
  PetscInt        count;
  PetscVoidFn   **functions; /* some may be NULL */
  Translated    **translated;
} CallbackList;

/* A function with the arguments of f0 that is no part of the weak form, and the field that takes its values. */
typedef struct {
  PetscVoidFn *function;
  const char  *role;
  int          field;
  TermField    output;
  PetscInt    *activePoint; /* of the DM, where PETSc would set that; else NULL */
} GivenCallback;

/* What the callbacks get, under PETSc's names. */
typedef struct {
  PetscInt     dim, Nf, NfAux, *uOff, *uOff_x, *aOff, *aOff_x, numConstants;
  PetscReal    t, shift, *x, *n; /* n is NULL on cells */
  PetscScalar *u, *u_t, *u_x, *a, *a_x;
  PetscScalar *constants; /* the user's; then the test field, the trial field and the cell's size */
} PointArguments;

/* The arrays, one after another, are the function's results. Its inputs are x, det J and n; u and u_x; u_t; a and a_x,
   and start at point.x. */
typedef struct {
  Term           term;
  Coupling      *arrays;
  int            numLists, numInputs;
  CallbackList  *lists;
  PointArguments point;
  const double  *rotation;
  int            slack;             /* the entries after an array that a callback may write, to no effect */
  double        *results, *scratch; /* the second is for one array */

  Integral prepared[MAX_GROUPS][2]; /* of the function */

  const GivenCallback *given;       /* or NULL */
  PetscInt64           evaluations; /* the fewest that a translated function has had, or -1 if there is none */
} DSTerm;

/* The values of a field, or its gradient. */
TermField FieldOf(const Term *term, DofMap map, PetscBool gradient, Vec vec, Buffer data);

/* Whether the region has any f0 or f1 on that side. */
PetscErrorCode HasResidualCallbacks(const DSRegion *r, Side side, PetscBool *has);

/* The state and the auxiliary Vecs join the list. Its function is still empty. Destroy it after a failure too. */
PetscErrorCode DSTermCreate(DSRegion *r, CallbackKind kind, const Solution *state, FormVecs *vecs, DSTerm *t);
PetscErrorCode DSTermCreateGiven(DSRegion *r, const GivenCallback *given, const Solution *state, FormVecs *vecs,
                                 DSTerm *t);
PetscErrorCode DSTermDestroy(DSTerm *t);

/* Calls one function of a list at the point whose inputs are in place. */
void DSTermCall(DSTerm *t, const CallbackList *list, PetscVoidFn *function, double values[]);

/* The function's part on the host: the lists that are marked for it. */
void DSTermEvaluate(void *term);
