/* A table function: the text of a sparse linear map, whose nonzeros are the slots of a pattern. */
#pragma once

#include "form/term.h"

/* Both sides have the same fields, with values and gradients, of which the integrand keeps those that the pattern
   needs. The inputs end with the slots of each variation that has any. */
PetscErrorCode WriteTableFunction(TermLayout *layout);

/* Marks the coefficients that a pattern should hold with the opposite sign. A curl is made of differences of
   derivatives, and the two of each then have equal coefficients. */
void TableChooseSigns(const Term *term, bool negated[]);
