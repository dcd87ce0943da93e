/* The values that a pointer may have, if it depends on data: it selects among others, or comes from a table. */
#pragma once

#include "translate/machine.h"

typedef struct {
  Value condition, value;
} ValueChoice;

/* One step: a choice may have choices of its own. The conditions exclude one another, and where none holds the graph
   fails. Returns their number, which is 0 if the value is of neither kind. */
int ChoicesList(Machine *m, Value value, ValueChoice **choices);
