/* The processor that a translation runs on: its registers hold nodes, and it follows one path at a time. */
#pragma once

#include "translate/translate.h"
#include <setjmp.h>
#include <stddef.h>

typedef GraphNode Value;
typedef int       PathSet; /* see paths.h */

enum { NO_VALUE = -1, MAX_REGISTERS = 320, MAX_LOOP_DEPTH = 8, REASON_LENGTH = 160 };

typedef struct MachineState {
  Value                registers[MAX_REGISTERS]; /* 64 bits each, flags included; they start as unknown values */
  PathSet              path;                     /* the points that come here */
  uint64_t             allocated;                /* a bit for each block from malloc() that is in use */
  int                  owner, numChunks;         /* memory.c */
  struct MemoryChunk **chunks;
  struct CodeBlock    *block; /* what it runs next */
  struct MachineState *next;
} MachineState;

/* A hash table, which starts as zeros. */
typedef struct {
  struct KeyEntry *entries;
  size_t           capacity, count;
} KeyMap;

/* In rising order of what they tell a user. */
typedef enum {
  FAILURE_UNPROVEN, /* a table or a loop may be longer than the graph's */
  FAILURE_REPORTED, /* the function reports an error */
  FAILURE_OTHER
} FailureKind;

/* Where the graph does not hold, and the first reason of the highest kind. */
typedef struct {
  PathSet     points;
  const char *why;
  FailureKind kind;
  bool        shortTable;
} PathFailure;

typedef struct Machine {
  const struct Architecture *architecture;
  const FunctionCall        *call;
  Graph                     *graph; /* its own */
  MachineState              *state;
  Value                      taken, target; /* see Architecture.execute */
  Value                      never, always; /* the constants 0 and all ones */

  const char *stopped;     /* why the present path cannot go on, or NULL */
  bool        isReporting; /* that is a call which reports an error */
  PathFailure failure;
  const char *library; /* the outermost function of a large library that is being run: the reason for any stop */
  long        steps;
  bool        guardsReals;                         /* a branch on doubles in memory is a guard too */
  int         loopDepth;                           /* of the graph's loops that are being made */
  long        countedAccesses[MAX_LOOP_DEPTH + 1]; /* for each: at addresses that follow from its counters */
  int         numDeepCalls;
  bool        usesThread, mustRestart;

  /* Each belongs to the file of its name. */
  struct ValueFacts   *facts;
  struct PathDiagram  *paths;
  struct ProcessView  *process;
  struct GuardList    *guards;
  struct OwnMemory    *memory;
  struct CodeCache    *code;
  struct MachineArena *arena;
  KeyMap               callees;

  /* Spares most searches of the graph. Node 0 is the constant 0. */
  uint64_t recentBits[256];
  Value    recentConstants[256];

  jmp_buf escape;
  char    refusal[REASON_LENGTH];
} Machine;

#define REGISTER(m, k) ((m)->state->registers[k])

/* Ends the present path, with a reason such as "it has the instruction X". It returns: the rest of the instruction may
   run, to no effect. The first reason counts. */
void MachineStop(Machine *m, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Ends the whole translation, by a jump to m->escape. */
_Noreturn void MachineRefuse(Machine *m, const char *why);

/* Counts work, and refuses beyond the budget. */
void MachineCount(Machine *m, long steps);

/* Zeros that last until MachineFree(). Without memory these refuse. */
void *MachineAllocate(Machine *m, size_t bytes);
void *MachineGrow(Machine *m, void *array, int *capacity, int count, size_t size); /* to hold `count` entries */
void  MachineFree(Machine *m);

/* The place for a key's datum, which is 0 at first. It moves when another key is added. */
intptr_t *KeyMapAt(Machine *m, KeyMap *map, uint64_t key);
intptr_t  KeyMapGet(const KeyMap *map, uint64_t key);
