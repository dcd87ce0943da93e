/* New nodes from old ones. */
#pragma once

#include "graph/graph.h"

/* Makes some nodes of `from` again in `to`, which may be the same graph, with inputs[k] in the place of input k; NULL
   keeps the inputs. The parameters and tables that they read come with their present values. `copies` may be `nodes`.
 */
void GraphCopy(Graph *to, const Graph *from, const GraphNode inputs[], int count, const GraphNode nodes[],
               GraphNode copies[]);

/* Likewise into a new graph, for a kernel: what depends only on parameters is computed now, and is a parameter there.
   Graphs that differ only in their parameters' keys and values, or in other nodes, give the same text. NULL
   without memory. */
Graph *GraphExtract(const Graph *from, int count, const GraphNode nodes[], GraphNode copies[]);
