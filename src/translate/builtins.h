/* The functions of the system's libraries that are not executed, since what they do is known. */
#pragma once

#include "translate/architecture.h"
#include "translate/values.h"

typedef struct LibraryFunction {
  const char *name;

  /* With the arguments in their registers. It does not return from the call. */
  void (*run)(Machine *m, const struct LibraryFunction *function);
  GraphOperation operation;
  int            size;             /* of its numbers; 0 in a table if it has a variant for floats */
  int            lanes;            /* 1, or more for a vector variant */
  int            numLaneArguments; /* if it can have such variants */
  bool           isReserved;       /* no program can mean anything else by its name */
} LibraryFunction;

/* Each ends with an empty row. */
extern const LibraryFunction mathFunctions[], runtimeFunctions[];

static inline Value GetInteger(Machine *m, int k)
{
  return REGISTER(m, m->architecture->convention.integerArguments[k]);
}

static inline void SetInteger(Machine *m, Value value)
{
  REGISTER(m, m->architecture->convention.integerResult) = value;
}
