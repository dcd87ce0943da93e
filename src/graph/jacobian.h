/* A function's matrix of derivatives, and differences in its place at the points where the formulas fail. */
#pragma once

#include "graph/graph.h"

typedef struct {
  int              numInputs; /* all that it reads have lower numbers */
  int              numVariables, numResults;
  const int       *variables; /* the numbers of the inputs by which it is differentiated */
  const GraphNode *results;
} GraphFunction;

/* Sets entries[result][variable], with equal ones merged. Returns a node that is not 0 at the points where they fail:
   where they are not finite and the function is, or where they contradict differences that agree with one another.

   With `mend`, the entries are differences at those points. They then have fewer zeros, and no two are equal. */
GraphNode GraphLinearize(Graph *graph, const GraphFunction *function, bool mend, GraphNode entries[]);
