/* Fields of an operator that are copies of those of a DMSwarm. */
#pragma once

#include "api/operator.h"

/* Collective. Before an operator runs, and after. The first also takes up the swarms' points. */
PetscErrorCode ReadSwarmFields(CeedGenOperator op);
PetscErrorCode WriteSwarmFields(CeedGenOperator op);
