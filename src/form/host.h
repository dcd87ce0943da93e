/* A function that only the host can call runs between kernels, on a chunk of batches at a time. One kernel gives it
   its inputs at the points; it is an identity function, as is the one that tests its results. */
#pragma once

#include "form/term.h"
#include "operator/operator.h"

/* A term with active inputs, which come first, adds the integral of a table function to `op`. The results are
   compressed on their way to the back end, and exist in full for one point at a time. With no such inputs and no `op`,
   the results are tested, and added to the entries of a local Vec. */
PetscErrorCode HostRun(const Term *term, const CellGroup *group, const Numbering numberings[2], Cache *cache,
                       Operator op, Buffer local);
