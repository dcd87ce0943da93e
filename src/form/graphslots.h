/* The coefficients of a Jacobian from a graph. The graph shows which are zero, which are equal and which are the same
   everywhere. Of those that the state changes, nothing more is assumed, so that neither the first guess nor round-off
   decides a kernel's text. Of the others, the values decide. */
#pragma once

#include "form/pointkernel.h"

/* The caller releases the slots, also after a failure. */
PetscErrorCode GraphFillSlots(const GroupTerm *t, Pattern *pattern, Slots *slots);

/* Starts to compile the kernel for that. */
PetscErrorCode GraphAnnounceSlots(const GroupTerm *t, Pattern *pattern);
