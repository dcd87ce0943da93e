/* In which precision the cycle of ceedpmg runs. Single precision is taken only after it has been seen to give what
   double does. Every call is collective. */
#pragma once

#include "pc/singlelevels.h"

/* Start from {wanted}. */
typedef struct {
  PetscBool3   wanted;   /* by the option; PETSC_BOOL3_UNKNOWN leaves it to the size */
  const char  *refusal;  /* why it is double until the next reset; or NULL */
  const char  *reason;   /* why the last cycle was; or NULL */
  SingleLevels levels;   /* for the present coefficients, once needed */
  Vec          diagonal; /* its absolute values, when the precisions were last compared; NULL before */
  PetscReal    typical;  /* of those */
  PetscReal    error;    /* of that comparison, in the energy norm */
  PetscReal    gain;     /* the most by which the first cycle after a set-up has multiplied a norm since */
} Precision;

/* For a new hierarchy, before its first set-up. Not collective. */
PetscErrorCode PrecisionAnnounce(const Precision *precision, const Hierarchy *hierarchy);

/* After a change of the coefficients; and of the PCMG. */
PetscErrorCode PrecisionUpdate(Precision *precision);
PetscErrorCode PrecisionReset(Precision *precision);

/* PCApply() of the PCMG, in single precision where that pays. */
PetscErrorCode PrecisionApply(Precision *precision, const Hierarchy *hierarchy, PC mg, Vec b, Vec x);
PetscErrorCode PrecisionView(const Precision *precision, PetscViewer viewer);
