/* What the executor needs of a processor. An architecture is written in the words of this header and of values.h,
   flags.h and access.h. */
#pragma once

#include "translate/machine.h"
#include <capstone/capstone.h>

typedef enum {
  FLOW_NEXT,
  FLOW_JUMP,
  FLOW_BRANCH, /* to the target, or to the next instruction */
  FLOW_CALL,
  FLOW_RETURN,
  FLOW_STOP /* a trap, or an instruction that is not in the table */
} FlowKind;

typedef struct Instruction {
  uint64_t address, next; /* these two are set before decode() */
  FlowKind flow;
  uint64_t target;    /* of a jump, a branch or a call; 0 if it is computed */
  uint64_t slot;      /* where a computed target is read from, if the instruction shows that */
  bool     isMovable; /* the same bytes mean the same at any address, so they are not decoded again */
  void    *detail;    /* the architecture's own, from MachineAllocate() */
} Instruction;

/* Arguments take the listed registers in order, integers and doubles apart, and then 8 bytes each on the stack. A
   vector register is a run of registers, low part first. */
typedef struct {
  int stackPointer;
  int redZone; /* the bytes below the stack pointer that a function may use */
  int numIntegerArguments, integerArguments[8];
  int realArguments[8]; /* the first two also take a real result and an imaginary one */
  int integerResult;
} CallingConvention;

typedef struct Architecture {
  cs_arch           decoder;
  cs_mode           mode;
  bool              needsDetail; /* CS_OPT_DETAIL */
  int               numRegisters;
  CallingConvention convention;

  /* Once for each instruction, also for some that never run, so only execute() may fail. */
  void (*decode)(Machine *m, const cs_insn *decoded, Instruction *instruction);

  /* Acts on registers and memory; a call saves its return address. A branch sets m->taken, a condition. A return, and a
     jump or call whose target is computed, set m->target. */
  void (*execute)(Machine *m, const Instruction *instruction);

  /* If the 32 bytes `code`, which lie at `address`, only jump to the address in a fixed place, as a stub of the
     procedure linkage table does: that place. Else 0. */
  uint64_t (*findSlot)(const uint8_t code[], uint64_t address);

  /* What a call does once its arguments are in place, and what a return does; that one gives the return address. */
  void (*enter)(Machine *m, Value returnAddress);
  Value (*leave)(Machine *m);
} Architecture;

extern const Architecture architectureX86, architectureArm;
