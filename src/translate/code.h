/* A function's instructions, in blocks, with the order to run them in and the loops that they form. A wrong guess here
   costs time or a refusal, but never a wrong result: paths merge, and loops are summed up, by what really ran. */
#pragma once

#include "translate/architecture.h"
#include "translate/callees.h"

typedef struct CodeStep {
  Instruction       instruction;
  const Callee     *callee; /* of a call, or of a jump to another file, if it is settled */
  struct CodeBlock *block;  /* the one that starts here, in the last survey that saw it */
  int               survey;
  struct CodeStep  *following; /* once it is needed */
  uint64_t         *targets;   /* those that a computed jump has had */
  int               numTargets, targetCapacity;
  bool              isDecoded;
} CodeStep;

typedef struct CodeBlock {
  CodeStep          *first, *last;
  struct CodeBlock **successors, **predecessors; /* a branch has its target first */
  int                numSuccessors, numPredecessors, predecessorCapacity;
  int                order;       /* but for loops, a block comes after all that lead to it */
  int                enter, exit; /* when the search came and left */
  struct CodeBlock  *loop;        /* the first block of the innermost loop around it; it may be itself */
  struct CodeBlock  *outer;       /* for such a first block: that of the next loop around */
  struct CodeBlock  *mark;
  bool               canReturn;
} CodeBlock;

/* The block that a function starts with. */
CodeBlock *CodeGetFunction(Machine *m, uint64_t address);

/* Notes where a computed jump has gone. The blocks of all functions are made again when they are next asked for. */
void CodeAddTarget(Machine *m, CodeStep *jump, uint64_t target);

void CodeClose(Machine *m);
