/* A growing string, which may hold any bytes. Start from {0}. */
#pragma once

#include "sys/sys.h"

typedef struct {
  char  *data; /* NUL-terminated; NULL until something is added */
  size_t length, capacity;
  bool   plain; /* its functions call nothing of PETSc, so any thread may use it */
} Text;

#define PLAIN_TEXT ((Text){.plain = true})

PetscErrorCode TextAdd(Text *text, const char format[], ...) PETSC_ATTRIBUTE_FORMAT(2, 3);
PetscErrorCode TextAddBytes(Text *text, const void *data, size_t length); /* NULL data are zeros */
PetscErrorCode TextDestroy(Text *text);
