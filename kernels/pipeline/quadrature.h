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

/* Hints that the back end defines. */
INLINE void PrefetchForCell(Cell cell);
INLINE void PrefetchForLine(Cell cell, int line);
INLINE void PrefetchForPoint(Cell cell, int turn);

/* A dense field's scratch is [component][node], and then [component][channel][point]. */
INLINE int DenseValues(Field f, int component)
{
  return f.scratch + f.components * f.nodes + component * f.channels * NUM_POINTS;
}

INLINE void StageIn(Cell cell, Field f, int stage)
{
  if (f.kind == FIELD_TENSOR && stage < DIM) {
    if (stage == 1) cell = PermuteThreads(cell, f);
    FOR_ROWS (slow, SlowLines(f, stage), f.nodes)
      FOR_IN_ROW (fast) Sweep(cell, f, stage, slow, fast, 0);
  } else if (f.kind == FIELD_DENSE && stage == 2 && MovesTogether(f)) {
    FOR_ITEMS (node, f.nodes) GatherTogether(cell, f, node, &Scratch(f.scratch + node), f.nodes);
  } else if (f.kind == FIELD_DENSE && stage == 2) {
    FOR_COMPONENTS (c, f.components)
      FOR_ITEMS (node, f.nodes) Scratch(f.scratch + c * f.nodes + node) = GatherNode(cell, f, c, node);
  } else if (f.kind == FIELD_DENSE) {
    FOR_COMPONENTS (c, f.components)
      DenseProduct(cell, cell.arguments->field[f.number].table, f.channels * NUM_POINTS, f.nodes,
                   f.scratch + c * f.nodes, DenseValues(f, c));
  }
}

INLINE void StageOut(Cell cell, Field f, int stage)
{
  if (f.kind == FIELD_TENSOR && stage < DIM) {
    if (stage == 1) cell = PermuteThreads(cell, f);
    FOR_ROWS (slow, SlowLines(f, stage), f.nodes * Spread(f, stage))
      FOR_IN_ROW (fast) SweepTranspose(cell, f, stage, slow, fast, 0);
  } else if (f.kind == FIELD_DENSE && stage == 2 && MovesTogether(f)) {
    FOR_ITEMS (node, f.nodes) ScatterTogether(cell, f, node, &Scratch(f.scratch + node), f.nodes);
  } else if (f.kind == FIELD_DENSE && stage == 2) {
    FOR_COMPONENTS (c, f.components)
      FOR_ITEMS (node, f.nodes) Scatter(cell, f, c, node, 0, TransformBack(cell, f, f.scratch + c * f.nodes, node));
  } else if (f.kind == FIELD_DENSE) {
    FOR_COMPONENTS (c, f.components)
      DenseProduct(cell, cell.arguments->field[f.number].table, f.nodes, f.channels * NUM_POINTS, DenseValues(f, c),
                   f.scratch + c * f.nodes);
  }
}

INLINE double *StoredLanes(Cell cell, Field f, int component, int point)
{
  const int       points = f.kind == FIELD_POINT ? NUM_POINTS : 1;
  const long long batch  = cell.batch - (f.active ? cell.arguments->firstBatch : 0);

  return cell.arguments->field[f.number].data + batch * (f.components * points * BATCH_CELLS) +
         (component * points + (f.kind == FIELD_POINT ? point : 0)) * BATCH_CELLS;
}

INLINE Real ReadValue(Cell cell, Field f, int i, int point, Real (*rows)[LINE_POINTS], int k)
{
  if (f.kind == FIELD_TENSOR) return rows[f.line + k][i];
  if (f.kind == FIELD_DENSE) return Scratch(DenseValues(f, 0) + k * NUM_POINTS + point);
  if (f.kind == FIELD_NODAL) return GatherNode(cell, f, k, point);
  if (f.kind == FIELD_POINT || f.kind == FIELD_CELL) return LoadLanes(cell, StoredLanes(cell, f, k, point));
  return f.kind == FIELD_UNIFORM ? Splat(LoadReadOnly(cell.arguments->field[f.number].data + k)) : ZERO;
}

/* Unrolling a thousand loads only takes long to compile. */
INLINE void ReadPoint(Cell cell, Field f, int i, int point, Real (*rows)[LINE_POINTS], Real *in)
{
  const int count = f.components * f.channels;

  FOR (k, count > 1000 ? 0 : count) in[f.offset + k] = ReadValue(cell, f, i, point, rows, k);
  NO_UNROLL for (int k = 0, end = count > 1000 ? count : 0; k < end; k++) in[f.offset + k] =
      ReadValue(cell, f, i, point, rows, k);
}

INLINE void WritePoint(Cell cell, Field f, int i, int point, Real (*rows)[LINE_POINTS], const Real *out)
{
  FOR (k, f.components * f.channels) {
    if (f.kind == FIELD_TENSOR) rows[f.line + k][i] = out[f.offset + k];
    if (f.kind == FIELD_DENSE) Scratch(DenseValues(f, 0) + k * NUM_POINTS + point) = out[f.offset + k];
    if (f.kind == FIELD_NODAL) ScatterNode(cell, f, k, point, out[f.offset + k]);
    if (f.kind == FIELD_POINT) StoreLanes(cell, StoredLanes(cell, f, k, point), out[f.offset + k]);
  }
}

INLINE void SweepLineIn(Cell cell, Field f, int slow, int fast, Real (*rows)[LINE_POINTS])
{
  if (f.kind == FIELD_TENSOR) Sweep(cell, f, 0, slow, fast, rows);
}

INLINE void SweepLineOut(Cell cell, Field f, int slow, int fast, Real (*rows)[LINE_POINTS])
{
  if (f.kind == FIELD_TENSOR) SweepTranspose(cell, f, 0, slow, fast, rows);
}

/* Tables[] starts with the weights and the coordinates of the points along a line. */
INLINE void ProcessLine(Cell cell, int slow, int fast, PointGeometry *g)
{
  const int line = slow * (NUM_LINES / NUM_PLANES) + fast;
  Real      rowsIn[LINE_ARRAYS_IN][LINE_POINTS], rowsOut[LINE_ARRAYS_OUT][LINE_POINTS];
  double    rule[4] = {0, 0, 0, 0};

  FOR (k, 1 + DIM) rule[k] = LoadReadOnly(cell.arguments->rule + k * NUM_LINES + line);
  PrefetchForLine(cell, line);
  INPUTS(SweepLineIn, slow, fast, rowsIn)
  GeometryOfLine(cell, Splat(rule[3]), g);
  FOR_POINTS (i) {
    Real in[NUM_IN], out[NUM_WRITTEN];

    PrefetchForPoint(cell, line * LINE_POINTS + i);
    INPUTS(ReadPoint, i, i * NUM_LINES + line, rowsIn, in)
    g->central = UNROLL_LINES && LINE_POINTS > 1 && Tables[LINE_POINTS + i] == 0;
    GeometryOfPoint(Splat(LINE_POINTS > 1 ? Tables[LINE_POINTS + i] : rule[1]),
                    Splat(rule[0]) * (LINE_POINTS > 1 ? Tables[i] : 1), in, g);
    RunPointwise(cell, i * NUM_LINES + line, g, in, out);
    OUTPUTS(WritePoint, i, i * NUM_LINES + line, rowsOut, out)
  }
  OUTPUTS(SweepLineOut, slow, fast, rowsOut)
}

INLINE void ProcessCell(Cell cell)
{
  PointGeometry g;

  PrefetchForCell(cell);
  INPUTS(StageIn, 2)
  if (STAGES_IN > 1) BARRIER;
  INPUTS(StageIn, 1)
  if (STAGES_IN > 0) BARRIER;
  GeometryOfCell(cell, &g);
  FOR_ROWS (slow, NUM_PLANES, NUM_LINES / NUM_PLANES) {
    GeometryOfPlane(
        cell, Splat(DIM > 1 ? LoadReadOnly(cell.arguments->rule + 2 * NUM_LINES + slow * (NUM_LINES / NUM_PLANES)) : 0),
        &g);
    FOR_IN_ROW (fast) ProcessLine(cell, slow, fast, &g);
  }
  if (STAGES_OUT > 0) BARRIER;
  OUTPUTS(StageOut, 1)
  if (STAGES_OUT > 1) BARRIER;
  OUTPUTS(StageOut, 2)
}
