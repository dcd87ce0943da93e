/* The derivative of an integral's function by its active inputs, as the texts of two more functions. */
#pragma once

#include "api/operator.h"

typedef struct _n_Derivative *Derivative;

/* The first has the integral's inputs, and two outputs at the points: the slopes that vary, and a verdict. The second
   has its active inputs and then those slopes, and its active outputs. */
enum { STORE_SLOPES, APPLY_SLOPES, NUM_STAGES };
enum { SLOPES_HOLD, SLOPES_FAIL, NOT_TRANSLATED }; /* the verdicts */

typedef struct {
  int     numSlopes; /* at least 1 */
  Text    texts[NUM_STAGES];
  int     numParameters[NUM_STAGES];
  double *parameters[NUM_STAGES]; /* their contexts */
} DerivedTexts;

/* None is collective. Release() ends it. The integral is borrowed, and its fields must stay active or passive. */
PetscErrorCode DerivativeCreate(CeedGenOperator term, Derivative *derivative);

/* With the present context. With `mend`, the slopes are differences where they fail. */
PetscErrorCode DerivativeWrite(Derivative derivative, PetscBool mend, DerivedTexts *texts);
PetscErrorCode DerivedTextsDestroy(DerivedTexts *texts);

/* After the verdict NOT_TRANSLATED: an error, unless the next texts may do better. */
PetscErrorCode DerivativeNoteFailure(Derivative derivative);
