/* Whether a kernel will see a function as the program does, and whether the function stays within its arguments. */
#pragma once

#include "source/source.h"
#include "source/trials.h"

/* The function as it was compiled into the program. */
typedef struct {
  CompiledFunction *function; /* NULL if the program has none */
  int               dim;      /* its CEEDGEN_DIM */
} ProgramCopy;

/* Not collective. Raises an error that names the cause. `text` is what SourceExpand() made of the source, and `dim` the
   kernel's CEEDGEN_DIM. Call it again with each new context; most cost only a look-up. */
PetscErrorCode SourceVerify(const Source *source, const char text[], int dim, CallData *data, ProgramCopy copy);
