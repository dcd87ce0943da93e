/* Loads and stores at base + offset, where the offset depends on data. A window of entries is taken, and the graph
   fails where the offset may lie outside it. */
#pragma once

#include "translate/machine.h"

/* base + stride index */
typedef struct {
  uint64_t base;
  int64_t  stride;
  Value    index;
} IndexedAddress;

extern const char tableIsShort[]; /* the reason of that failure */

Value TableLoad(Machine *m, IndexedAddress address, int size);
void  TableStore(Machine *m, IndexedAddress address, int size, Value condition, Value value);
