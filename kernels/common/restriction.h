/* The source and the sink of the pipeline: vectors, or a unit vector and a column of the element matrix. */
#pragma once

INLINE int NodesOf(Field f)
{
  return f.kind != FIELD_TENSOR || DIM == 1 ? f.nodes : DIM == 2 ? f.nodes * f.nodes : f.nodes * f.nodes * f.nodes;
}

INLINE const int *IndexOf(Cell cell, Field f, int component, int node)
{
  const int *batch = cell.arguments->field[f.number].index + cell.batch * (f.indexSets * NodesOf(f) * LANES);

  return batch + ((f.indexSets > 1 ? component : 0) * NodesOf(f) + node) * LANES;
}

INLINE Real Gather(Cell cell, Field f, int component, int node)
{
  const int *index = IndexOf(cell, f, component, node);

  if (ENTRIES && f.active)
    return f.entry + component * NodesOf(f) + node == cell.column ? SignLanes(cell, f, index) : Splat(0);
  return GatherLanes(cell, f, index, f.indexSets > 1 ? 0 : component);
}

INLINE void Scatter(Cell cell, Field f, int component, int node, Real value)
{
  if (DIAGONAL) component = cell.arguments->row;
  const int *index = IndexOf(cell, f, component, node);

  if (ENTRIES) {
    const long long row =
        (cell.batch - cell.arguments->firstBatch) * NUM_ROWS + f.entry + component * NodesOf(f) + node;

    PlaceLanes(cell, cell.arguments->entries + cell.column, cell.arguments->rowStarts + row * LANES,
               SignLanes(cell, f, index) * value);
  } else ScatterLanes(cell, f, index, f.indexSets > 1 ? 0 : component, value);
}
