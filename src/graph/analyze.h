/* What holds of some nodes for all values of the inputs and the parameters. */
#pragma once

#include "graph/graph.h"

/* Sets used[k] for each input k that any of them reads, and leaves the others. */
void GraphMarkInputs(Graph *graph, int count, const GraphNode nodes[], bool used[]);

/* reads[j]: whether node j reads any input k for which marked[k] is set. */
void GraphFindReaders(Graph *graph, const bool marked[], int count, const GraphNode nodes[], bool reads[]);

/* Replaces each node by the first of them that is equal to it in exact arithmetic, or by the constant 0. */
void GraphMergeEqual(Graph *graph, int count, GraphNode nodes[]);

/* An estimate, in multiplications. */
double GraphCountFlops(Graph *graph, int count, const GraphNode nodes[]);
