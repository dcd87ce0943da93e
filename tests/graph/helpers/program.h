/* Random programs, which can be run as they stand or made into graphs. */
#pragma once

#include "graph/operations.h"
#include "support/random.h"

enum { PROGRAM_INPUTS = 4, PROGRAM_MAX_LINES = 8000 };

/* What its operations are drawn from. */
typedef enum { PROGRAM_OF_BITS, PROGRAM_OF_REALS, PROGRAM_OF_ALL } ProgramKind;

/* A loop is a line GRAPH_LOOP, two variables, a body and two results. The first result has the operands `next`, `next`
   and a number that limits the passes, and both have the loop's line as their payload. */
typedef struct {
  GraphOperation operation;
  int            operands[3];
  uint64_t       payload;
  bool           isLocal; /* to a loop */
} ProgramLine;

typedef struct {
  int         count;
  ProgramLine lines[PROGRAM_MAX_LINES];
} TestProgram;

void ProgramDraw(TestRandom *random, ProgramKind kind, int count, TestProgram *program);

/* A node for each line; 0 for those inside loops. */
void ProgramBuild(const TestProgram *program, Graph *graph, GraphNode nodes[]);

/* A value for each line. It is loose if it depends on the sign of a zero or on the bits of a NaN that arithmetic made,
   or if it lies inside a loop. */
void ProgramRun(const TestProgram *program, const double inputs[], GraphValue values[], bool loose[]);
