/* A graph's values at a point, on the host. */
#pragma once

#include "graph/graph.h"

/* With the present parameters. `inputs` may be NULL if the nodes are uniform. Integers come as their bits. `errors`
   may be NULL; else it gets a bound of each result's round-off, that of floats and of libm included. */
void GraphEvaluate(const Graph *graph, const double inputs[], int count, const GraphNode nodes[], double results[],
                   double errors[]);

/* The same at several points, which is quicker. Their inputs are `stride` apart, and their results `count`. */
void GraphEvaluateMany(const Graph *graph, int numPoints, int stride, const double inputs[], int count,
                       const GraphNode nodes[], double results[], double errors[]);
