/* The functions of the system's libraries that are not executed, since what they do is known. */
#pragma once

#include "translate/machine.h"

typedef struct LibraryFunction {
  /* With the arguments in their registers. It does not return from the call. */
  void (*run)(Machine *m, const struct LibraryFunction *function);
  GraphOperation operation;
  int            size;       /* of its reals */
  int            lanes;      /* 1, or more for a vector variant */
  bool           isReserved; /* no program can mean anything else by its name */
} LibraryFunction;

bool LibraryFind(const char *name, LibraryFunction *function);

/* The name of the one at this address of a file, or false. This finds those that pick their code by the processor. */
bool LibraryIdentify(const char *path, uint64_t address, char name[], size_t length);
