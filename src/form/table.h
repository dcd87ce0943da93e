/* A table function: the text of a sparse linear map, whose nonzeros are the slots of a pattern. */
#pragma once

#include "form/term.h"

/* Both sides have the same fields, with values and gradients, of which the integrand keeps those that the pattern
   needs. The inputs end with the slots of each variation that has any. */
PetscErrorCode WriteTableFunction(TermLayout *layout);
