/* Applications. The kernels work in the Vecs' own arrays. A global Vec of the active fields goes through the operator's
   spaces, as in a Mat; one of a passive field goes through a local Vec. */
#pragma once

#include "api/operator.h"

/* Collective. Builds the operator for a Mat, with copies of the passive inputs as they are now. */
PetscErrorCode OperatorBuildForMatrix(CeedGenOperator op);
