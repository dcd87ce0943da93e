/* The text of a user's pointwise function, made ready to stand at the end of a kernel. */
#pragma once

#include "sys/text.h"

typedef struct {
  const char  *file, *string; /* one of them; a string's includes are found as if it were in the working folder */
  const char  *name;          /* of the function */
  int          numFolders, numDefines;
  char *const *folders;
  char *const *defines;  /* each is "NAME VALUE" */
  bool         onDevice; /* the text is for NVRTC, and not for the C compiler */
} Source;

/* Appends text that needs no file of the user's, and compiles as C and under NVRTC. It defines

     static inline int ceedgen_function(void *context, int Q, const double *const *in, double *const *out)

   which calls the user's. Not collective. */
PetscErrorCode SourceExpand(const Source *source, Text *text);
