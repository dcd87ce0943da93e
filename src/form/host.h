/* The part of a compiled function that only the host can call runs between kernels, on a chunk of batches at a time.
   One kernel gives it its inputs at the points, and another tests its results. */
#pragma once

#include "form/pointkernel.h"

/* The results are compressed on their way to the back end, and exist in full for one point at a time. The caller
   releases the slots, also after a failure. */
PetscErrorCode HostFillSlots(const GroupTerm *t, Pattern *pattern, Slots *slots);

/* The results are tested, and added to the entries of a local Vec. */
PetscErrorCode HostAddResults(const GroupTerm *t, Buffer local);

/* Calls `visit` at a few points in each of a few batches, with the inputs in the function's `in`. Both are spread over
   the group, and are others at each turn. */
PetscErrorCode HostVisitPoints(const GroupTerm *t, int numBatches, PetscInt64 turn, PetscErrorCode (*visit)(void *),
                               void *context);
PetscErrorCode HostAnnounceVisits(const GroupTerm *t);
