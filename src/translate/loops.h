/* A loop of the machine code as a loop of the graph. */
#pragma once

#include "translate/machine.h"

/* What became of the points that began a pass. */
typedef struct {
  MachineState *again; /* at the loop's first block, or NULL */
  MachineState *exits; /* a list, with one state for each block */
} LoopPass;

typedef LoopPass RunLoopPass(Machine *m, void *context, MachineState *start);

/* Runs passes with variables in the place of whatever they change, until that is all. Returns the list of states after
   the loop, and leaves `start` as it is. */
MachineState *LoopSumUp(Machine *m, MachineState *start, RunLoopPass *runPass, void *context);
