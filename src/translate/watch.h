/* What outlasts a translation: the memory to read again, and the guards to compare. */
#pragma once

#include "translate/machine.h"

typedef struct MemoryWatch MemoryWatch;

/* Copies the machine's guards to the caller's graph. `unloads` is ProcessCountUnloads() before the machine began. NULL
   without memory. */
MemoryWatch *WatchCreate(Machine *m, Graph *graph, uint64_t unloads);
void         WatchDestroy(MemoryWatch *watch);
bool         WatchUpdate(MemoryWatch *watch); /* as TranslationUpdate() */
