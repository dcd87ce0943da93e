/* Sum factorisation. A sweep contracts the lines of one direction, in place in scratch: z, then y, then x, whose
   results stay in the arrays of the line for the pointwise function. The first sweep gathers, and its transpose
   scatters.

   A channel has an order of derivative in each direction, with a sum from f->low to f->high. Between sweeps there is
   one array [z][y][x] for each choice of orders in the directions that are done. */
#pragma once

#include "basis/contract.h"

typedef struct {
  int scratch, stride;  /* in one array */
  int node, nodeStride; /* in the restriction */
  int component;        /* the first */
} Line;

/* The lines of a direction form a grid, in which those along x have z fastest, and the others x. */
INLINE int SlowLines(const Field *f, int direction)
{
  return direction == 0 ? NUM_PLANES : direction == 2 ? f->nodes : DIM == 3 ? LINE_POINTS : 1;
}

/* In the sweep that scatters, adjacent threads can take the components of a node, and so adjacent entries. */
INLINE int Spread(const Field *f, int direction)
{
  return f->spreads && direction == DIM - 1 ? f->components : 1;
}

INLINE Line LineOf(const Field *f, int direction, int slow, int item)
{
  const int fast = item / Spread(f, direction), step = direction == 2 ? f->nodes * f->nodes : direction ? f->nodes : 1;
  Line      line = {0, 1, slow * f->nodes + fast, step, item % Spread(f, direction)};

  if (direction == 2) line.scratch = slow * f->rowStride + fast, line.stride = f->planeStride;
  else if (direction == 1) line.scratch = slow * f->planeStride + fast, line.stride = f->rowStride;
  else line.scratch = fast * f->planeStride + slow * f->rowStride;
  return line;
}

INLINE int ArrayOf(const Field *f, int component, int y, int z)
{
  return f->scratch +
         (component * f->arrays + (DIM == 2 ? y : z + y * (f->high + 1) - y * (y - 1) / 2)) * f->arrayStride;
}

/* Channels are the value, if there is one, and then the derivatives. A diagonal's are the pairs a <= b of those. */
INLINE int RowOf(const Field *f, int component, int x, int y, int z)
{
  const int order = x + y + z, first = f->low == 0;
  const int b = order < 1 ? 0 : first + (z ? 2 : y ? 1 : 0), a = order < 2 ? 0 : first + (x ? 0 : y ? 1 : 2);

  return f->line + component * f->channels + (f->high == 2 ? b * (b + 1) / 2 + a : b);
}

/* The orders y and z that lines of this direction come with, and then the order that they get. */
#define FOR_ORDERS(y, z) \
  FOR (z, direction < 2 && DIM == 3 ? f->high + 1 : 1) \
    FOR (y, direction < 1 && DIM >= 2 ? f->high + 1 : 1) \
      if (y + z <= f->high)
#define FOR_NEW_ORDER(order) \
  FOR (order, f->high + 1) \
    if (order + y + z <= f->high && (direction || order + y + z >= f->low))
#define NEW_ARRAY (direction == 2 ? ArrayOf(f, c, 0, order) : ArrayOf(f, c, order, z))

INLINE void Sweep(Cell cell, const Field *f, int direction, int slow, int fast, Real (*rows)[LINE_POINTS])
{
  const Line line     = LineOf(f, direction, slow, fast);
  const int  together = direction == DIM - 1 && MOVES_TOGETHER(f);
  Real       nodal[MAX_TOGETHER * MAX_NODES];

  if (MAX_TOGETHER > 1 && together)
    FOR_COMPONENTS (n, f->nodes) GatherTogether(cell, f, line.node + n * line.nodeStride, nodal + n, f->nodes);
  FOR_COMPONENTS (c, f->components) {
    FOR_ORDERS (y, z) {
      Real in[MAX_NODES], folded[MAX_NODES], out[LINE_POINTS];

      if (MAX_TOGETHER > 1 && together) {
        FOR (n, f->nodes) in[n] = nodal[c * f->nodes + n];
      } else if (direction == DIM - 1) {
        FOR_MOVES (n, f->nodes) in[n] = Gather(cell, f, c, line.node, n * line.nodeStride);
      } else {
        FOR (n, f->nodes) in[n] = Scratch(ArrayOf(f, c, y, z) + line.scratch + n * line.stride);
      }
      Fold(f, in, folded);
      FOR_NEW_ORDER (order) {
        if (order || !f->collocated) Contract(f, order, folded, out);
        else
          FOR (q, LINE_POINTS) out[q] = in[q];
        FOR (q, LINE_POINTS) {
          if (direction) Scratch(NEW_ARRAY + line.scratch + q * line.stride) = out[q];
          else rows[RowOf(f, c, order, y, z)][q] = out[q];
        }
      }
    }
  }
}

INLINE void SweepTranspose(Cell cell, const Field *f, int direction, int slow, int fast, Real (*rows)[LINE_POINTS])
{
  const Line line     = LineOf(f, direction, slow, fast);
  const int  together = direction == DIM - 1 && MOVES_TOGETHER(f);
  Real       nodal[MAX_TOGETHER * MAX_NODES];

  FOR_COMPONENTS (turn, f->components / Spread(f, direction)) {
    const int c = line.component + turn;

    FOR_ORDERS (y, z) {
      Real in[LINE_POINTS], folded[MAX_NODES], direct[MAX_NODES], out[MAX_NODES];

      FOR (n, f->nodes) folded[n] = direct[n] = out[n] = ZERO;
      FOR_NEW_ORDER (order) {
        FOR (q, LINE_POINTS) {
          if (direction) in[q] = Scratch(NEW_ARRAY + line.scratch + q * line.stride);
          else in[q] = rows[RowOf(f, c, order, y, z)][q];
        }
        if (order || !f->collocated) ContractTranspose(f, order, in, folded);
        else
          FOR (q, LINE_POINTS) direct[q] = in[q];
      }
      if (y + z < f->high || !f->collocated) Fold(f, folded, out);
      FOR (n, f->nodes) {
        if (direction == DIM - 1) nodal[together * c * f->nodes + n] = out[n] + direct[n];
        else Scratch(ArrayOf(f, c, y, z) + line.scratch + n * line.stride) = out[n] + direct[n];
      }
      if (direction == DIM - 1 && !together)
        FOR_MOVES (n, f->nodes) Scatter(cell, f, c, line.node, n * line.nodeStride, nodal[n]);
    }
  }
  if (MAX_TOGETHER > 1 && together)
    FOR_COMPONENTS (n, f->nodes) ScatterTogether(cell, f, line.node + n * line.nodeStride, nodal + n, f->nodes);
}
