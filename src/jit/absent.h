/* A node without a compiler runs the kernels that another node has put in the cache. For that, the cache has a note on
   each compiler that has used it. */
#pragma once

#include "jit/compiler.h"

typedef struct {
  char description[128];
  char identity[DIGEST_DIGITS + 1];
  int  number;      /* CPU: the lanes of a vector; GPU: the major version of CUDA */
  char needs[2048]; /* CPU: the features of the processor */
} CompilerNote;

/* Leaves `why` empty if the compiler's code can run here. */
typedef PetscErrorCode NoteCheck(const CompilerNote *note, int given, char why[], size_t size);

PetscErrorCode CompilerLeaveNote(const Compiler *compiler, int number, const char needs[]);

/* Makes a stand-in, which compiles nothing, for the latest compiler with its settings that passes the check. *why has
   the reason that there is no real one, and is emptied if there is a stand-in. */
PetscErrorCode CompilerFindAbsent(Compiler *compiler, NoteCheck *check, int given, int *number, Text *why);
