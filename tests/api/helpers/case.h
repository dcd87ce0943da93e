/* The cases of a test of the C API, and what lives until the end of one. */
#pragma once

#include "support/main.h"
#include "support/random.h"

typedef struct {
  const char *name;
  PetscErrorCode (*run)(const void *parameters);
  const void *parameters;
} TestCase;

/* A test's main(): runs the cases of `-cases a,b,...`, or else all. */
int TestCaseMain(int argc, char **argv, TestTable cases);

extern TestRandom case_random; /* starts anew in each case, and differs between ranks */

/* Zeroed memory, and a reference to take over. Both last until EndCase(), which ends each case. */
#define AllocateForCase(count, array) AllocateBytesForCase((size_t)(count) * sizeof(**(array)), array)
PetscErrorCode AllocateBytesForCase(size_t bytes, void *array);
PetscErrorCode DestroyAfterCase(void *object);
PetscErrorCode EndCase(void);
