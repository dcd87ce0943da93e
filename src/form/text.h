/* A user's function: the C text that tells the kernels which of its fields uses which operand. */
#pragma once

#include "form/term.h"

PetscErrorCode WriteTextFunction(TermLayout *layout);
