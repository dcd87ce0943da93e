/* A processor's flags, as a run of NUM_FLAGS registers. Each holds a condition that code can test, though some follow
   from others, so that a branch after a comparison is one node. A comparison of reals must set them all itself. */
#pragma once

#include "translate/machine.h"

enum {
  FLAG_EQUAL,
  FLAG_NEGATIVE,
  FLAG_OVERFLOW,
  FLAG_BELOW, /* the carry of x86-64, and the opposite of AArch64's */
  FLAG_BELOW_EQUAL,
  FLAG_LESS,
  FLAG_LESS_EQUAL,
  NUM_FLAGS
};

/* Of a - b, of a + b, and of a result with neither overflow nor FLAG_BELOW. The operands have `size` bytes. A carry out
   of a sum sets FLAG_BELOW if `carryIsBelow`, and else the lack of one does. */
void FlagsOfDifference(Machine *m, Value a, Value b, int size, Value flags[]);
void FlagsOfSum(Machine *m, Value a, Value b, int size, bool carryIsBelow, Value flags[]);
void FlagsOfResult(Machine *m, Value result, int size, Value flags[]);

/* Sets the last three from the first four. */
void FlagsComplete(Machine *m, Value flags[]);
