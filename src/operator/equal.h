/* Whether an update has changed an operator. */
#pragma once

#include "operator/operator.h"

/* Not collective. True if this rank's integrals are the same but for copies of their data. */
PetscErrorCode OperatorEqual(Operator x, Operator y, PetscBool *equal);
