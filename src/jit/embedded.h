/* The files of kernels/, which the build puts into the library with conf/embed. */
#pragma once

typedef struct {
  const char *name; /* as in an #include */
  const char *text;
} SourceFile;

/* Ends with a NULL name. */
extern const SourceFile embeddedFiles[];
