/* The Jacobian callbacks of a patch. Their arrays g0 to g3, one after another, are the entries of its coefficients. */
#pragma once

#include "ds/sampler.h"

/* One array of one pair of fields. Its entries are [test component][trial component][test direction][trial
   direction]. */
typedef struct {
  int           test, trial;
  PetscBool     testGradient, trialGradient;
  int           extents[4], first, size;
  PetscInt      count[2];
  PetscVoidFn **callbacks[2]; /* the second are the dynamic ones, which are multiplied by the shift */
} Term;

typedef struct {
  int           count, numEntries;
  Term         *terms;
  const double *rotation;
  double       *entries; /* [numEntries + 1], the last being 0 */
  double       *dynamic; /* scratch for one array */
} Terms;

PetscErrorCode TermsCreate(DM dm, const Patch *patch, PetscBool preconditioner, Terms *terms);
PetscErrorCode TermsDestroy(Terms *terms);

/* Sets terms->entries. */
void TermsEvaluate(const Terms *terms, const Point *point);

/* The integrand of the linear map with this pattern, whose stored values are data[variation]. Its pointwise function is
   for the caller to release; all else is borrowed. */
PetscErrorCode TermsCreateIntegrand(const Terms *terms, const Pattern *pattern, const Patch *patch, const Buffer data[],
                                    Integrand *is);
