/* A graph as text for a kernel. */
#pragma once

#include "graph/graph.h"

/* For free(): statements in the words of kernels/graph/operations.h. They read `const Real input[]` and
   `const double *parameter`, and set `Real result[count]`. NULL without memory. */
char *GraphPrint(Graph *graph, int count, const GraphNode nodes[]);

/* The array `parameter`, tables included, with the present values. It is borrowed until the graph changes. */
const double *GraphGetParameters(const Graph *graph, int *count);
