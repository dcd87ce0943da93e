/* Loads and stores of 1 to 8 bytes, at any address: it may be unaligned, or depend on data. What cannot be translated
   stops the path, or adds to the failure. */
#pragma once

#include "translate/machine.h"

Value AccessLoad(Machine *m, Value address, int size);
void  AccessStore(Machine *m, Value address, int size, Value value); /* it ignores what is above `size` */

/* For a lane under a mask: memory is touched only where the condition holds. Elsewhere the load gives anything. */
Value AccessLoadIf(Machine *m, Value condition, Value address, int size);
void  AccessStoreIf(Machine *m, Value condition, Value address, int size, Value value);

/* The base of this thread's own variables. */
Value AccessThreadPointer(Machine *m);

/* A value that must be the same at all points, such as the length of a copy. If it comes from memory, that makes a
   guard. If it depends on data the path stops, and this is false. */
bool AccessRequireKnown(Machine *m, Value value, uint64_t *bits);
