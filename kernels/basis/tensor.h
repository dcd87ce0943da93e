/* Sum factorisation. A sweep contracts the lines of one direction, in place in scratch: z, then y, then x, whose
   results stay in the arrays of the line for the pointwise function. The first sweep gathers, and its transpose
   scatters.

   A channel has an order of derivative in each direction, with a sum from f->low to f->high. Between sweeps there is
   one array [z][y][x] for each choice of orders in the directions that are done. The parts of a staggered field lie on
   the grid of its long basis, of which each leaves out some last lines. */
#pragma once

#include "basis/contract.h"

typedef struct {
  int scratch, stride;  /* in one array */
  int node, nodeStride; /* in the restriction */
  int component;        /* the first */
  int inPlane;          /* in an array of the thread's plane */
  int exists;           /* the part has this line; else `node` is that of another */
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

INLINE Line LineOf(const Field *f, int part, int direction, int slow, int item)
{
  const int fast = item / Spread(f, direction), row = NODES_ALONG(f, part, 0);
  const int step  = direction == 2 ? row * NODES_ALONG(f, part, 1) : direction ? row : 1;
  const int pastX = direction > 0 && SHORTFALL(f, part, 0) && fast == row;
  const int pastY = direction > 1 && SHORTFALL(f, part, 1) && slow == NODES_ALONG(f, part, 1);
  Line      line  = {0,
                     1,
                     part * NODES_OF_PART(f) + (slow - pastY) * row + fast - pastX,
                     step,
                     item % Spread(f, direction),
               direction ? fast : slow * f->rowStride,
                     !pastX && !pastY};

  if (direction == 2) line.scratch = slow * f->rowStride + fast, line.stride = f->planeStride;
  else if (direction == 1) line.scratch = slow * f->planeStride + fast, line.stride = f->rowStride;
  else line.scratch = fast * f->planeStride + slow * f->rowStride;
  return line;
}

/* Of the orders in the three directions: the direction of the last derivative, and in a diagonal of the other one. */
#define LAST_DIRECTION(x, y, z)  (z ? 2 : y ? 1 : x ? 0 : -1)
#define OTHER_DIRECTION(x, y, z) (x + y + z < 2 ? -1 : x ? 0 : y ? 1 : 2)

INLINE int RowOf(const Field *f, int component, int part, int x, int y, int z)
{
  return f->line + component * f->channels +
         (f->high == 2 ? PairOf(f, part, OTHER_DIRECTION(x, y, z), LAST_DIRECTION(x, y, z))
                       : ChannelOf(f, part, LAST_DIRECTION(x, y, z)));
}

#define SIGNED(x, value) \
  (STAGGERED && f->high == 1 && IsSubtracted(f, part, LAST_DIRECTION(x, y, z)) ? -(value) : (value))

/* Whether orders with this sum lead to a channel, if so many directions are still to come. */
#define LEADS_ON(sum, left) \
  ((sum) <= f->high && ((sum) >= f->low || ((left) > 0 && HAS_ORDERS(f, part, 0)) || \
                        ((left) > 1 && HAS_ORDERS(f, part, 1)) || ((left) > 2 && HAS_ORDERS(f, part, 2))))

/* The orders y and z that lines of this direction come with, and then the order that they get. */
#define FOR_ORDERS(y, z) \
  FOR (z, direction < 2 && HAS_ORDERS(f, part, 2) ? f->high + 1 : 1) \
    FOR (y, direction < 1 && HAS_ORDERS(f, part, 1) ? f->high + 1 : 1) \
      if (LEADS_ON(y + z, direction + 1))
#define FOR_NEW_ORDER(order) \
  FOR (order, HAS_ORDERS(f, part, direction) ? f->high + 1 : 1) \
    if (LEADS_ON(order + y + z, direction))

/* Entry k of a line, before its sweep and after. Between the sweeps in y and x, a thread can keep its whole plane. */
#define IN_SCRATCH(y, z, k) Scratch(ArrayOf(f, c, part, y, z) + line.scratch + (k)*line.stride)
#if PLANES
#define IN_PLANE(y, z, k) cell.plane[ArrayOfPlane(f, c, y, z) + line.inPlane + (k)*line.stride]
#define BEFORE(k)         (*(direction == 0 ? &IN_PLANE(y, z, k) : &IN_SCRATCH(y, z, k)))
#define AFTER(k)          (*(direction == 1 ? &IN_PLANE(order, z, k) : &IN_SCRATCH(0, order, k)))
#else
#define BEFORE(k) IN_SCRATCH(y, z, k)
#define AFTER(k)  IN_SCRATCH(direction == 2 ? 0 : order, direction == 2 ? order : z, k)
#endif

INLINE void SweepPart(Cell cell, const Field *f, int part, int direction, Line line, Real (*rows)[LINE_POINTS])
{
  const int nodes = NODES_ALONG(f, part, direction), together = direction == DIM - 1 && MOVES_TOGETHER(f);
  Real      nodal[MAX_TOGETHER * MAX_NODES];

  if (MAX_TOGETHER > 1 && together)
    FOR_COMPONENTS (n, nodes) GatherTogether(cell, f, line.node + n * line.nodeStride, nodal + n, nodes);
  FOR_COMPONENTS (c, f->components) {
    FOR_ORDERS (y, z) {
      Real in[MAX_NODES], folded[MAX_NODES], out[LINE_POINTS];

      if (MAX_TOGETHER > 1 && together) {
        FOR (n, nodes) in[n] = nodal[c * nodes + n];
      } else if (direction == DIM - 1) {
        FOR_MOVES (n, nodes) in[n] = Gather(cell, f, c, line.node, n * line.nodeStride);
      } else {
        FOR (n, nodes) in[n] = BEFORE(n);
      }
      Fold(f, nodes, in, folded);
      FOR_NEW_ORDER (order) {
        if (order || !f->collocated) Contract(f, nodes, order, folded, out);
        else
          FOR (q, LINE_POINTS) out[q] = in[q];
        FOR (q, LINE_POINTS) {
          if (direction) AFTER(q) = out[q];
          else if (STAGGERED && f->reduced) rows[RowOf(f, c, part, order, y, z)][q] += SIGNED(order, out[q]);
          else rows[RowOf(f, c, part, order, y, z)][q] = out[q];
        }
      }
    }
  }
}

INLINE void SweepPartTranspose(Cell cell, const Field *f, int part, int direction, Line line, Real (*rows)[LINE_POINTS])
{
  const int nodes = NODES_ALONG(f, part, direction), together = direction == DIM - 1 && MOVES_TOGETHER(f);
  Real      nodal[MAX_TOGETHER * MAX_NODES];

  FOR_COMPONENTS (turn, f->components / Spread(f, direction)) {
    const int c = line.component + turn;

    FOR_ORDERS (y, z) {
      Real in[LINE_POINTS], folded[MAX_NODES], direct[MAX_NODES], out[MAX_NODES];

      FOR (n, nodes) folded[n] = direct[n] = out[n] = ZERO;
      FOR_NEW_ORDER (order) {
        FOR (q, LINE_POINTS) {
          if (direction) in[q] = AFTER(q);
          else in[q] = SIGNED(order, rows[RowOf(f, c, part, order, y, z)][q]);
        }
        if (order || !f->collocated) ContractTranspose(f, nodes, order, in, folded);
        else
          FOR (q, LINE_POINTS) direct[q] = in[q];
      }
      if (y + z < f->high || !f->collocated) Fold(f, nodes, folded, out);
      FOR (n, nodes) {
        if (direction == DIM - 1) nodal[together * c * nodes + n] = out[n] + direct[n];
        else BEFORE(n) = out[n] + direct[n];
      }
      if (direction == DIM - 1 && !together)
        FOR_MOVES (n, nodes) Scatter(cell, f, c, line.node, n * line.nodeStride, nodal[n]);
    }
  }
  if (MAX_TOGETHER > 1 && together)
    FOR_COMPONENTS (n, nodes) ScatterTogether(cell, f, line.node + n * line.nodeStride, nodal + n, nodes);
}

INLINE void Sweep(Cell cell, const Field *f, int direction, int slow, int fast, Real (*rows)[LINE_POINTS])
{
#if STAGGERED
  FOR (k, f->reduced && !direction ? f->components * f->channels : 0)
    FOR (q, LINE_POINTS) rows[f->line + k][q] = ZERO;
#endif
  FOR_PARTS (part, f) {
    const Line line = LineOf(f, part, direction, slow, fast);

    if (line.exists || !SKIPS_LINES) SweepPart(cell, f, part, direction, line, rows);
  }
}

INLINE void SweepTranspose(Cell cell, const Field *f, int direction, int slow, int fast, Real (*rows)[LINE_POINTS])
{
  FOR_PARTS (part, f) {
    const Line line = LineOf(f, part, direction, slow, fast);

    if (line.exists || !SKIPS_LINES) SweepPartTranspose(MuteUnless(line.exists, cell), f, part, direction, line, rows);
  }
}
