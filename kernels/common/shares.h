/* Where a deterministic kernel keeps the share of each node of a cell, for the host and the kernels.

   Mostly, only the nodes on a cell's surface have shares. In the order of the nodes, those of a hexahedron would fill
   parts of many memory sectors, each of which is read before it is written. So each plane has its rim first. */
#pragma once

/* The edge of a cube of nodes that has an interior worth skipping, or 1. */
static inline int ShareEdge(int nodes)
{
  int edge = 4;

  while (edge * edge * edge < nodes) edge++;
  return edge * edge * edge == nodes ? edge : 1;
}

/* The node is first + step. The compiler then sees that the nodes of a line have one place in their planes. */
static inline int SharePlace(int edge, int first, int step)
{
  const int inPlane = (first + step % (edge * edge)) % (edge * edge), x = inPlane % edge, y = inPlane / edge;
  const int plane = first + step - inPlane, last = edge - 1;

  if (y == 0 || y == last) return plane + (y ? edge : 0) + x;
  if (x == 0 || x == last) return plane + 2 * (last + y) + (x ? 1 : 0);
  return plane + 4 * last + (y - 1) * (edge - 2) + x - 1;
}
