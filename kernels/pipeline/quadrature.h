/* What happens to a cell, on either back end: y += E^T B^T D(B E x), in five stages with barriers between them.

   stage  tensor basis         dense basis
   2      gather, sweep in z   gather
   1      sweep in y           product
   0      sweep in x, then the pointwise function at the LINE_POINTS points of each of the NUM_LINES lines, then back in
   x 1      back in y            transposed product 2      back in z, scatter   scatter

   A rule that is not a tensor product has lines of one point. */
#pragma once

#include "pipeline/common.h"

#define FOR_POINTS(i) FOR_COMPONENTS (i, LINE_POINTS)
#define NUM_POINTS    (LINE_POINTS * NUM_LINES)

/* Runs once, with the launch's entry of the point blocks. If that is a constant, only its coefficients are read. */
#if UNROLL_BLOCK
#define FOR_BLOCK_ENTRY(r, c) \
  FOR (r, TEST_COMPONENTS) \
    FOR (c, TEST_COMPONENTS) \
      if (r == cell.arguments->row && c == cell.arguments->column)
#else
#define FOR_BLOCK_ENTRY(r, c) const int r = cell.arguments->row, c = cell.arguments->column;
#endif

/* Hints that the back end defines. */
INLINE void PrefetchForCell(Cell cell);
INLINE void PrefetchForLine(Cell cell, int line);
INLINE void PrefetchForPoint(Cell cell, int turn);

/* A dense field's scratch is [component][node], and then [component][channel][point]. */
INLINE int DenseValues(const Field *f, int component)
{
  return f->scratch + f->components * f->nodes + component * f->channels * NUM_POINTS;
}

INLINE void SweepIn(Cell cell, const Field *f, int direction)
{
  if (PLANES && direction == 1) {
    FOR (fast, f->nodes) Sweep(cell, f, 1, THREAD(cell), fast, 0);
    return;
  }
  if (direction == 1) cell = PermuteThreads(cell, f);
  FOR_ROWS (slow, SlowLines(f, direction), f->nodes)
    FOR_IN_ROW (fast) Sweep(cell, f, direction, slow, fast, 0);
}

INLINE void SweepOut(Cell cell, const Field *f, int direction)
{
  if (PLANES && direction == 1) {
    FOR (fast, f->nodes) SweepTranspose(cell, f, 1, THREAD(cell), fast, 0);
    return;
  }
  if (direction == 1) cell = PermuteThreads(cell, f);
  FOR_ROWS (slow, SlowLines(f, direction), f->nodes * Spread(f, direction))
    FOR_IN_ROW (fast) SweepTranspose(cell, f, direction, slow, fast, 0);
}

INLINE void GatherDense(Cell cell, const Field *f, int unused)
{
  if (MOVES_TOGETHER(f)) {
    FOR_ITEMS (node, f->nodes) GatherTogether(cell, f, node, &Scratch(f->scratch + node), f->nodes);
  } else {
    FOR_COMPONENTS (c, f->components)
      FOR_ITEMS (node, f->nodes) Scratch(f->scratch + c * f->nodes + node) = GatherNode(cell, f, c, node);
  }
}

INLINE void ScatterDense(Cell cell, const Field *f, int unused)
{
  if (MOVES_TOGETHER(f)) {
    FOR_ITEMS (node, f->nodes) ScatterTogether(cell, f, node, &Scratch(f->scratch + node), f->nodes);
  } else {
    FOR_COMPONENTS (c, f->components)
      FOR_ITEMS (node, f->nodes) Scatter(cell, f, c, node, 0, TransformBack(cell, f, f->scratch + c * f->nodes, node));
  }
}

/* What DenseProduct() does, for a table that the compiler sees. */
INLINE void MultiplyUnrolled(Cell cell, const Field *f, int transposed, int rows, int columns, int in, int out)
{
  FOR (r, rows) {
    Real sum = ZERO;

    FOR (c, columns) {
      const int  entry = f->table + (transposed ? c * rows + r : r * columns + c);
      const Real x     = Scratch(in + c);

      if (Tables[entry] != 0) sum += Tables[entry] == 1 ? x : TableValue(entry, transposed) * x;
    }
    Scratch(out + r) = sum;
  }
}

INLINE void MultiplyDense(Cell cell, const Field *f, int transposed)
{
  const int values = f->channels * NUM_POINTS, rows = transposed ? f->nodes : values,
            columns = transposed ? values : f->nodes;

  FOR_COMPONENTS (c, f->components) {
    const int atNodes = f->scratch + c * f->nodes, atPoints = DenseValues(f, c);
    const int in = transposed ? atPoints : atNodes, out = transposed ? atNodes : atPoints;

    if (DENSE_IN_TEXT) MultiplyUnrolled(cell, f, transposed, rows, columns, in, out);
    else DenseProduct(cell, cell.arguments->field[f->number].table, rows, columns, in, out);
  }
}

INLINE Number *StoredLanes(Cell cell, const Field *f, int component, int point)
{
  const int       points = f->kind == FIELD_POINT ? NUM_POINTS : 1;
  const long long batch  = cell.batch - (f->active ? cell.arguments->firstBatch : 0);

  return cell.arguments->field[f->number].data + batch * (f->components * points * BATCH_CELLS) +
         (component * points + (f->kind == FIELD_POINT ? point : 0)) * BATCH_CELLS;
}

#define FOR_VALUES_OF(f, k) FOR (k, f->components * f->channels)

INLINE Real StoredValue(Cell cell, const Field *f, int point, int k)
{
  if (f->kind == FIELD_POINT || f->kind == FIELD_CELL) return LoadLanes(cell, StoredLanes(cell, f, k, point));
  return f->kind == FIELD_UNIFORM ? Splat(LoadReadOnly(cell.arguments->field[f->number].data + k)) : ZERO;
}

/* Unrolling a thousand loads only takes long to compile. */
INLINE void ReadStored(Cell cell, const Field *f, int point, Real *in)
{
  if (NUM_IN > 1000 && f->components * f->channels > 1000) {
    NO_UNROLL for (int k = 0; k < f->components * f->channels; k++) in[f->offset + k] = StoredValue(cell, f, point, k);
  } else {
    FOR_VALUES_OF (f, k) in[f->offset + k] = StoredValue(cell, f, point, k);
  }
}

INLINE void WriteStored(Cell cell, const Field *f, int point, const Real *out)
{
  FOR_VALUES_OF (f, k) StoreLanes(cell, StoredLanes(cell, f, k, point), out[f->offset + k]);
}

INLINE void ReadRows(Cell cell, const Field *f, int i, Real (*rows)[LINE_POINTS], Real *in)
{
  FOR_VALUES_OF (f, k) in[f->offset + k] = rows[f->line + k][i];
}

INLINE void WriteRows(Cell cell, const Field *f, int i, Real (*rows)[LINE_POINTS], const Real *out)
{
  FOR_VALUES_OF (f, k) rows[f->line + k][i] = out[f->offset + k];
}

INLINE void ReadDense(Cell cell, const Field *f, int point, Real *in)
{
  FOR_VALUES_OF (f, k) in[f->offset + k] = Scratch(DenseValues(f, 0) + k * NUM_POINTS + point);
}

INLINE void WriteDense(Cell cell, const Field *f, int point, const Real *out)
{
  FOR_VALUES_OF (f, k) Scratch(DenseValues(f, 0) + k * NUM_POINTS + point) = out[f->offset + k];
}

INLINE void ReadNodal(Cell cell, const Field *f, int point, Real *in)
{
  if (MOVES_TOGETHER(f)) GatherTogether(cell, f, point, in + f->offset, 1);
  else
    FOR_VALUES_OF (f, k) in[f->offset + k] = GatherNode(cell, f, k, point);
}

INLINE void WriteNodal(Cell cell, const Field *f, int point, const Real *out)
{
  if (MOVES_TOGETHER(f)) ScatterTogether(cell, f, point, out + f->offset, 1);
  else
    FOR_VALUES_OF (f, k) ScatterNode(cell, f, k, point, out[f->offset + k]);
}

/* The weight (k = 0) or a coordinate of a line. Tables[] starts with the weights and the coordinates of the points
   along a line. In those, the compiler sees what the lines of a thread's plane have in common. */
INLINE Number OfLine(Cell cell, int k, int slow, int fast)
{
  if (PLANES) return k ? Tables[LINE_POINTS + (k == 2 ? slow : fast)] : Tables[slow] * Tables[fast];
  return k <= DIM ? LoadReadOnly(cell.arguments->rule + k * NUM_LINES + slow * (NUM_LINES / NUM_PLANES) + fast) : 0;
}

INLINE void ProcessLine(Cell cell, int slow, int fast, PointGeometry *g)
{
  const int line = slow * (NUM_LINES / NUM_PLANES) + fast;
  Real      rowsIn[LINE_ARRAYS_IN][LINE_POINTS], rowsOut[LINE_ARRAYS_OUT][LINE_POINTS];
  Number    rule[4];

  FOR (k, 4) rule[k] = OfLine(cell, k, slow, fast);
  PrefetchForLine(cell, line);
  INPUTS_OF(TENSOR, Sweep, 0, slow, fast, rowsIn)
  GeometryOfLine(cell, Splat(rule[3]), g);
  FOR_POINTS (i) {
    const int point = i * NUM_LINES + line;
    Real      in[NUM_IN], out[NUM_WRITTEN];

    PrefetchForPoint(cell, line * LINE_POINTS + i);
    INPUTS_OF(TENSOR, ReadRows, i, rowsIn, in)
    INPUTS_OF(DENSE, ReadDense, point, in)
    INPUTS_OF(NODAL, ReadNodal, point, in)
    FOR_BLOCK_ENTRY (row, column) {
      INPUTS_OF(STORED, ReadStored, point, in)
      g->place[0] = i, g->place[1] = slow, g->place[2] = fast;
      g->central = UNROLL_LINES && LINE_POINTS > 1 && Tables[LINE_POINTS + i] == 0;
      GeometryOfPoint(Splat(LINE_POINTS > 1 ? Tables[LINE_POINTS + i] : rule[1]),
                      Splat(rule[0]) * (LINE_POINTS > 1 ? Tables[i] : 1), in, g);
      RunPointwise(cell, point, row, column, g, in, out);
    }
    OUTPUTS_OF(TENSOR, WriteRows, i, rowsOut, out)
    OUTPUTS_OF(DENSE, WriteDense, point, out)
    OUTPUTS_OF(NODAL, WriteNodal, point, out)
    OUTPUTS_OF(1 << FIELD_POINT, WriteStored, point, out)
  }
  OUTPUTS_OF(TENSOR, SweepTranspose, 0, slow, fast, rowsOut)
}

INLINE void ProcessLines(Cell cell)
{
  PointGeometry g;

  GeometryOfCell(cell, &g);
#if PLANES
  FOR (slow, NUM_PLANES) {
    GeometryOfPlane(cell, OfLine(cell, 2, slow, 0), &g);
    ProcessLine(cell, slow, THREAD(cell), &g);
  }
#else
  FOR_ROWS (slow, NUM_PLANES, NUM_LINES / NUM_PLANES) {
    GeometryOfPlane(cell, Splat(OfLine(cell, 2, slow, 0)), &g);
    FOR_IN_ROW (fast) ProcessLine(cell, slow, fast, &g);
  }
#endif
}

INLINE void ProcessCell(Cell cell)
{
  PrefetchForCell(cell);
  INPUTS_OF(DIM > 2 ? TENSOR : 0, SweepIn, 2)
  INPUTS_OF(DENSE, GatherDense, 0)
  if (STAGES_IN > 1) BARRIER;
  INPUTS_OF(DIM > 1 ? TENSOR : 0, SweepIn, 1)
  INPUTS_OF(DENSE, MultiplyDense, 0)
  if (STAGES_IN > 0 && !PLANES) BARRIER;
  ProcessLines(cell);
  if (STAGES_OUT > 0 && !PLANES) BARRIER;
  OUTPUTS_OF(DIM > 1 ? TENSOR : 0, SweepOut, 1)
  OUTPUTS_OF(DENSE, MultiplyDense, 1)
  if (STAGES_OUT > 1) BARRIER;
  OUTPUTS_OF(DIM > 2 ? TENSOR : 0, SweepOut, 2)
  OUTPUTS_OF(DENSE, ScatterDense, 0)
}
