/* A function that only the host can call runs between kernels, on a chunk of batches at a time. One kernel gives it
   its inputs at the points; it is an identity function, as is the one that tests its results. */
#pragma once

#include "form/term.h"
#include "operator/operator.h"

/* For a term with active inputs, which come first. The results are compressed on their way to the back end, and exist
   in full for one point at a time. Adds the integral of their table function. */
PetscErrorCode HostAddTable(const Term *term, const CellGroup *group, const Numbering numberings[2], Cache *cache,
                            Operator op);

/* For a term without: tests the results, and adds them to the entries of a local Vec. */
PetscErrorCode HostAddResults(const Term *term, const CellGroup *group, Cache *cache, Buffer local);
