/* Text that carries a field between the reference cell and a cell, around a pointwise function of ours. */
#pragma once

#include "form/term.h"

/* The values or the derivatives of one copy of an operand's basis. A negative copy is the variable c. */
typedef struct {
  int       side, operand, copy;
  PetscBool gradient;
} Channels;

/* Where they start in the arrays of the pointwise stage. */
PetscErrorCode PrintChannels(const TermLayout *layout, Channels channels, char offset[64]);

/* A statement that maps them from `in` to the array `physical`, times a factor; or, with `pull`, its transpose. */
PetscErrorCode WriteMap(const TermLayout *layout, Channels channels, PetscBool pull, const char factor[],
                        const char physical[], Text *text);

/* Completes the integrand with statements that set `Real result[]`, the outputs' physical values and a spare one, from
   `Real input[]`, the inputs'. Outputs that have a basis are weighted. */
PetscErrorCode WriteMappedFunction(TermLayout *layout, const char includes[], const char body[], double flops);

/* One side has the fields, and the other their values as one field of data. Without a geometry it only copies. */
PetscErrorCode WriteIdentityFunction(TermLayout *layout);
