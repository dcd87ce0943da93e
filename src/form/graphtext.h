/* A graph as the pointwise function of a kernel. */
#pragma once

#include "form/term.h"

/* The function's context is a double that takes a failure, and then the graph's parameters. */
PetscErrorCode WriteGraphFunction(TermLayout *layout);
