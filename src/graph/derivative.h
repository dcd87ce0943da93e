/* Derivatives of a graph, as more nodes of it. */
#pragma once

#include "graph/graph.h"

/* derivatives[j * numInputs + k] is that of node j by the input whose number is inputs[k]. They are those of the arms
   that are taken, and of the passes that loops make. They are NaN where there is no formula: for the gamma functions,
   and for a double that is put together from bits. */
void GraphDifferentiate(Graph *graph, int numInputs, const int inputs[], int count, const GraphNode nodes[],
                        GraphNode derivatives[]);
