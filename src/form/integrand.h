/* From a term to what one kernel computes. */
#pragma once

#include "form/term.h"

/* Fields without data go through the numbering of their side, if it has one. The caller releases the pointwise
   function; all else is borrowed. */
PetscErrorCode TermCreateIntegrand(const Term *term, const CellGroup *group, const Numbering numberings[2],
                                   Cache *cache, Integrand *is);
