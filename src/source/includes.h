/* A user's files as one text. */
#pragma once

#include "source/source.h"

/* Appends the defines, then the file or string with each #include replaced by what it names, under #line directives.
   A file that may not be needed and is missing becomes an #error. */
PetscErrorCode IncludesFlatten(const Source *source, Text *text);
