/* What a translation takes from this process's memory: parameters and tables, which may change, and guards, which are
   values that follow from those and must not. */
#pragma once

#include "translate/machine.h"

/* The aligned word at this address: a constant if it is read-only, else a parameter. NO_VALUE if it cannot be read. */
Value GuardsReadWord(Machine *m, uint64_t address);

/* What a value that is the same at all points is now. After GuardsKeep() it is known. */
uint64_t GuardsPeek(Machine *m, Value uniform);
uint64_t GuardsKeep(Machine *m, Value uniform);

/* Entries of `size` bytes at first + k stride, for k < count, which can all be read. */
typedef struct {
  uint64_t first, stride;
  int      count, size;
  int      origin; /* the entry that the code calls 0, or the nearest */
} MemoryTable;

Value GuardsLookUp(Machine *m, MemoryTable table, Value index);
bool  GuardsFindTable(Machine *m, Value lookup, MemoryTable *table);

typedef struct {
  Value    value;
  uint64_t bits;
} Guard;

typedef struct {
  MemoryTable layout;
  uint64_t    key;
  bool        writable;
} FollowedTable;

/* A slot of lazy binding, and its function. */
typedef struct {
  uint64_t slot, address;
} SlotBinding;

void GuardsAddBinding(Machine *m, SlotBinding binding);

typedef struct GuardList {
  uint64_t      *words; /* the parameters' addresses */
  Guard         *guards;
  FollowedTable *tables;
  SlotBinding   *bindings;
  int            numBindings, bindingCapacity;
  int            numWords, numGuards, numTables; /* whoever drops the nodes of the last tables may drop them here */
  int            wordCapacity, guardCapacity, tableCapacity;
  KeyMap         parameters, lookups;
} GuardList;

GuardList *GuardsGet(Machine *m);
