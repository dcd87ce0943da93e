/* The flow of control. A branch on data parts a state in two. Of all states, the one whose block comes first runs, and
   states that reach the same block merge, with selects where they differ. */
#pragma once

#include "translate/machine.h"

/* Calls a function whose arguments are in place. Returns the state after it, or NULL if no path gets there. If
   m->mustRestart is then set, a jump has found new code, and all must be run again. */
MachineState *FlowCall(Machine *m, MachineState *state, uint64_t address);
