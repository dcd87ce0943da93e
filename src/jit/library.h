/* Loading a shared library from its bytes. */
#pragma once

#include "jit/files.h"

typedef struct {
  void *handle;     /* for dlsym() */
  int   descriptor; /* of the memory file behind it, or -1 */
} Library;

/* Returns NULL, or why it failed (valid until the next call of the loader). */
const char *LibraryLoad(const char name[], const void *data, size_t size, Library *library);
void        LibraryUnload(Library *library);
