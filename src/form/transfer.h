/* Interpolation between two levels of one field. */
#pragma once

#include "form/level.h"

/* Collective. Evaluates a function of one level's space at all nodes of the other's. */
PetscErrorCode FormCreateTransfer(const FormLevel *from, const FormLevel *to, Operator *transfer);
