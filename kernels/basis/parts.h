/* The parts of a tensor field, which interface/staggered.h describes: their nodes, their arrays and their channels. */
#pragma once

#include "interface/staggered.h"

/* Few kernels have several parts, and the others should not take longer to compile. */
#if STAGGERED
#define NUM_PARTS(f)                   ((f)->map ? DIM : 1)
#define SHORTFALL(f, part, direction)  IS_SHORT((f)->map, part, direction)
#define HAS_ORDERS(f, part, direction) DIFFERENTIATES(f, DIM, part, direction)
#define FOR_PARTS(part, f)             FOR (part, NUM_PARTS(f))
#else
#define NUM_PARTS(f)                   1
#define SHORTFALL(f, part, direction)  0
#define HAS_ORDERS(f, part, direction) ((direction) < DIM)
#define FOR_PARTS(part, f)             const int part = 0;
#endif

#define NODES_ALONG(f, part, direction) ((direction) < DIM ? (f)->nodes - SHORTFALL(f, part, direction) : 1)
#define NODES_OF_PART(f)                (NODES_ALONG(f, 0, 0) * NODES_ALONG(f, 0, 1) * NODES_ALONG(f, 0, 2))

INLINE int ArrayOf(const Field *f, int component, int part, int y, int z)
{
  int array = HAS_ORDERS(f, part, 1) && HAS_ORDERS(f, part, 2) ? z + y * (f->high + 1) - y * (y - 1) / 2 : y + z;

#if STAGGERED
  FOR (earlier, DIM - 1) array += earlier < part ? ARRAYS_OF_PART(f, DIM, earlier) : 0;
#endif
  return f->scratch + (component * f->arrays + array) * f->arrayStride;
}

/* Of a field with one part, and with no more than first derivatives. */
INLINE int ArrayOfPlane(const Field *f, int component, int y, int z)
{
  return f->plane + (component * (1 + 2 * f->high) + 2 * y + z) * LINE_POINTS * f->rowStride;
}

/* In the next three, a negative direction stands for the value. This counts what a part alone has before it. */
INLINE int RankOf(const Field *f, int part, int direction)
{
  return direction < 0
             ? 0
             : (f->low == 0) + (direction > 0 && HAS_ORDERS(f, part, 0)) + (direction > 1 && HAS_ORDERS(f, part, 1));
}

/* The channel that a part's derivative adds to, or -1. */
INLINE int ChannelOf(const Field *f, int part, int direction)
{
  const int first = f->low == 0 ? NUM_PARTS(f) : 0;

  if (direction < 0) return first ? part : -1;
  if (!f->high || !HAS_ORDERS(f, part, direction)) return -1;
  if (!STAGGERED || !f->reduced) return first + part * DIM + direction;
  return first + (f->map == MAP_COVARIANT && DIM == 3 ? 3 - part - direction : 0);
}

/* Whether it is subtracted there, as half of a curl's terms are. */
INLINE int IsSubtracted(const Field *f, int part, int direction)
{
  return f->reduced && f->map == MAP_COVARIANT && direction >= 0 && part != (direction + 1) % 3;
}

/* A diagonal's channels are the pairs a <= b of a part's value and derivatives, part by part. */
INLINE int PairOf(const Field *f, int part, int a, int b)
{
  return part * (f->channels / NUM_PARTS(f)) + RankOf(f, part, b) * (RankOf(f, part, b) + 1) / 2 + RankOf(f, part, a);
}
