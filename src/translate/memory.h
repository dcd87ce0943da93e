/* Memory at known addresses. The stack, the arguments' arrays and the blocks from malloc() are the machine's own, at
   addresses that no process has, and each state has its own contents of them. All else is the process's, and is only
   read. */
#pragma once

#include "translate/machine.h"

enum { STACK_BYTES = 1 << 24, MAX_BLOCKS = 64 };

/* An array of these words. They are borrowed. */
uint64_t MemoryAddArray(Machine *m, int count, const Value words[], bool writable);
uint64_t MemoryStackTop(void);

/* As malloc() and free(). They stop the path where they fail. */
uint64_t MemoryAllocate(Machine *m);
void     MemoryRelease(Machine *m, uint64_t address);

bool MemoryIsOwn(uint64_t address);
bool MemoryIsAddress(Machine *m, uint64_t bits); /* they point to something */

/* Whether an address is in an argument's array or near it, and if so the array's bounds. */
bool MemoryFindArray(Machine *m, uint64_t address, uint64_t *first, uint64_t *end);

Value MemoryRead(Machine *m, uint64_t address, int size);
void  MemoryWrite(Machine *m, uint64_t address, int size, Value value);
bool  MemoryIsWritable(Machine *m, uint64_t address);

/* The original may still be used. */
MachineState *MemoryCopyState(Machine *m, MachineState *state);

/* A register or a word of memory, or a half of one. Register k has the address 8 k. */
typedef struct {
  uint64_t address;
  int      size;
} StateLocation;

Value MemoryGet(Machine *m, const MachineState *state, StateLocation location);
void  MemorySet(Machine *m, MachineState *state, StateLocation location, Value value);

/* Where two states differ, but for the stack that is no longer in use: a takes combine() of both values. */
typedef Value CombineValues(Machine *m, void *context, StateLocation location, Value a, Value b);
void          MemoryCombine(Machine *m, MachineState *a, const MachineState *b, CombineValues *combine, void *context);
