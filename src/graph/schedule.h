/* The nodes that some results need, in an order in which they can be computed. */
#pragma once

#include "graph/nodes.h"

/* The step of a GRAPH_LOOP node comes twice, as its start and as its end. Its variables follow its start, and then
   comes its body, from which all that does not change has been moved out. Variables that nothing needs are left out.

   Steps name one another by their places:
     a loop's start: enter, its end, the number of its variables
     its end:        again, its start
     a variable:     initial, next
     a result:       the variable
   Place 0 has the constant 0, for operands that are not there. */
typedef struct {
  GraphOperation operation;
  GraphNode      node;
  int            operands[3];
  int            guard; /* the first of the conditions without which a loop's results are not wanted, or 0 */
} GraphStep;

typedef struct {
  int  condition, next; /* a step's place; another guard, or 0 */
  bool holds;
} GraphGuard;

typedef struct {
  const Graph      *graph;
  int               count;
  const GraphStep  *steps;
  const GraphGuard *guards;
} GraphSchedule;

/* The order depends only on what the nodes are. It is valid until the graph's next schedule. If `uniformLeaves`, what
   uniform nodes read is left out. False without memory. */
bool ScheduleNodes(const Graph *graph, int count, const GraphNode nodes[], bool uniformLeaves, GraphSchedule *schedule);
int  SchedulePlace(const GraphSchedule *schedule, GraphNode node);

/* Each step gets the flags of all that it reads: if `bySlopes`, only of what its derivative reads. */
void ScheduleSpread(const GraphSchedule *schedule, bool bySlopes, uint64_t flags[]);

static inline bool IsLoopStart(const GraphStep steps[], int place)
{
  return steps[place].operation == GRAPH_LOOP && steps[place].operands[1] > place;
}

/* A variable of a loop that is not among the steps, since the nodes lie inside it. */
static inline bool IsFreeVariable(const GraphStep *step)
{
  return step->operation == GRAPH_LOOP_VARIABLE && step->operands[2];
}
