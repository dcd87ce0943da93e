/* The source and the sink of the pipeline: vectors, or a unit vector and a column of the element matrix. */
#pragma once

INLINE int NodesOf(const Field *f)
{
  return f->kind == FIELD_TENSOR ? NUM_PARTS(f) * NODES_OF_PART(f) : f->nodes;
}

INLINE const int *IndexOf(Cell cell, const Field *f, int component, int node)
{
  const int *batch = cell.arguments->field[f->number].index + cell.batch * (f->indexSets * NodesOf(f) * BATCH_CELLS);

  return batch + ((f->indexSets > 1 ? component : 0) * NodesOf(f) + node) * BATCH_CELLS;
}

INLINE Real Weigh(Cell cell, const Field *f, int component, int node, Real value)
{
  if (!WEIGHTS || !f->weighted) return value;
  return value * LoadLanes(cell, cell.arguments->field[f->number].weights +
                                     ((cell.batch * f->components + component) * NodesOf(f) + node) * BATCH_CELLS);
}

/* The node is first + step. With a constant step apart, the nodes of a line share one address register. */
INLINE Real Gather(Cell cell, const Field *f, int component, int first, int step)
{
  const int *index = IndexOf(cell, f, component, first) + step * BATCH_CELLS, node = first + step;

  if (ELEMENT_MATRIX && f->active)
    return f->entry + component * NodesOf(f) + node == cell.column ? SignLanes(cell, f, index) : Splat(0);
  return Weigh(cell, f, component, node, GatherLanes(cell, f, index, f->indexSets > 1 ? 0 : component));
}

INLINE void Scatter(Cell cell, const Field *f, int component, int first, int step, Real value)
{
  if (DIAGONAL) component = cell.arguments->row;
  if (f->active && !DIAGONAL && !ELEMENT_MATRIX) value *= (Number)cell.arguments->scale;
  const int *index = IndexOf(cell, f, component, first) + step * BATCH_CELLS, node = first + step;

  if (ELEMENT_MATRIX) {
    const long long row =
        (cell.batch - cell.arguments->firstBatch) * NUM_ROWS + f->entry + component * NodesOf(f) + node;

    StoreLanesAt(cell, cell.arguments->entries + cell.column, cell.arguments->rowStarts + row * BATCH_CELLS,
                 SignLanes(cell, f, index) * value);
  } else
    ScatterLanes(cell, f, index, f->indexSets > 1 ? 0 : component, component, node,
                 Weigh(cell, f, component, node, value));
}

/* A back end may have a faster way to move all the components of a node, to or from values[component * stride]. */
#ifndef MAX_TOGETHER
#define MAX_TOGETHER 1

INLINE void GatherComponents(Cell cell, const Field *f, const int *index, Real *values, int stride)
{
}

INLINE void ScatterComponents(Cell cell, const Field *f, const int *index, Number scale, const Real *values, int stride)
{
}
#endif

#define MOVES_TOGETHER(f) \
  (MAX_TOGETHER > 1 && f->components > 1 && f->components <= MAX_TOGETHER && f->indexSets == 1 && !f->transformed && \
   NUM_PARTS(f) == 1 && !(ELEMENT_MATRIX && f->active))

INLINE void GatherTogether(Cell cell, const Field *f, int node, Real *values, int stride)
{
  GatherComponents(cell, f, IndexOf(cell, f, 0, node), values, stride);
  FOR (c, WEIGHTS ? f->components : 0) values[c * stride] = Weigh(cell, f, c, node, values[c * stride]);
}

INLINE void ScatterTogether(Cell cell, const Field *f, int node, const Real *values, int stride)
{
#if WEIGHTS
  Real weighted[MAX_TOGETHER];

  FOR (c, f->components) weighted[c] = Weigh(cell, f, c, node, values[c * stride]);
  values = weighted, stride = 1;
#endif
  ScatterComponents(cell, f, IndexOf(cell, f, 0, node), f->active ? cell.arguments->scale : 1, values, stride);
}

/* Row `node` of a cell's tridiagonal transform T, from the column before it (k = 0) to the one after. */
INLINE Real TransformEntry(Cell cell, const Field *f, int node, int k)
{
  return LoadLanes(cell, cell.arguments->field[f->number].transforms +
                             ((cell.batch * f->nodes + node) * 3 + k) * BATCH_CELLS);
}

/* T is zero outside the cell, so any node will do there. */
INLINE int Neighbour(const Field *f, int node, int k)
{
  return node + k < 1 || node + k > f->nodes ? node : node + k - 1;
}

/* An entry of T E x. */
INLINE Real GatherNode(Cell cell, const Field *f, int component, int node)
{
  Real sum = ZERO;

  if (!TRANSFORMS || !f->transformed) return Gather(cell, f, component, node, 0);
  FOR (k, 3) sum += TransformEntry(cell, f, node, k) * Gather(cell, f, component, Neighbour(f, node, k), 0);
  return sum;
}

INLINE void ScatterNode(Cell cell, const Field *f, int component, int node, Real value)
{
  if (!TRANSFORMS || !f->transformed) Scatter(cell, f, component, node, 0, value);
  else
    FOR (k, 3) Scatter(cell, f, component, Neighbour(f, node, k), 0, TransformEntry(cell, f, node, k) * value);
}

/* An entry of T^T times the values in scratch. */
INLINE Real TransformBack(Cell cell, const Field *f, int values, int node)
{
  Real sum = ZERO;

  if (!TRANSFORMS || !f->transformed) return Scratch(values + node);
  FOR (k, 3)
    if (Neighbour(f, node, k) == node + k - 1)
      sum += TransformEntry(cell, f, node + k - 1, 2 - k) * Scratch(values + node + k - 1);
  return sum;
}
