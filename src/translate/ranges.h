/* Bounds of an integer that depends on data. */
#pragma once

#include "translate/machine.h"

typedef struct {
  int64_t least, most;
} IntegerRange;

/* On the present path, by how it was computed and by what it has been compared with. */
IntegerRange RangeOf(Machine *m, Value value);
