/* The layout of a context, in the program and in a kernel. */
#pragma once

#include "source/source.h"

/* CEEDGEN_DIM and the defines may differ from the program's, but it is an error if they move the members of the
   context. That is a struct to which the function points, and which has the context's size in the program. */
PetscErrorCode LayoutCheck(const Source *source, const char text[], int dim, int programDim, size_t bytes);
