/* Finds the fields of a table function whose gradients enter only through their curls or their divergences. */
#pragma once

#include "form/term.h"

/* One side of a coupling's coefficient. */
typedef struct {
  int component, direction;
  int map; /* the field's if this is a derivative, and else the identity */
} End;

End EndOf(const Term *term, const Coupling *c, int side, int k);

/* Whether the derivative is the one that stands for a component of the curl, or for the divergence. */
PetscBool StandsForReduced(End end);

/* Marks the coefficients that a pattern should hold with the opposite sign. A curl is made of differences of
   derivatives, and the two of each then have equal coefficients. */
void ChooseCurlSigns(const Term *term, bool negated[]);

/* Gives those fields reduced bases. */
PetscErrorCode ReduceFields(TermLayout *layout);
