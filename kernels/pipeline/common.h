/* What the pipeline for a quadrature and that for material points share. */
#pragma once

#define FOR(i, count) UNROLL for (int i = 0, i##End = (count); i < i##End; i++)
#if UNROLL_LINES
#define FOR_COMPONENTS(i, count) FOR (i, count)
#else
#define FOR_COMPONENTS(i, count) NO_UNROLL for (int i = 0; i < (count); i++)
#endif
#if UNROLL_MOVES
#define FOR_MOVES(i, count) FOR (i, count)
#else
#define FOR_MOVES(i, count) NO_UNROLL for (int i = 0; i < (count); i++)
#endif

/* The lines of a rule, in groups that have one y. */
#define NUM_PLANES (DIM == 3 && LINE_POINTS > 1 ? LINE_POINTS : NUM_LINES)

/* x + (-0) is x for every x, so compilers drop the addition; x + 0 is not. */
#define ZERO Splat(-0.0)

/* A compiler optimises each function before it knows the arguments, and again in each caller, so most of its time can
   go into code for other kernels. Hence a field is passed as the address of a constant, calls are chosen by the kind of
   field, and what few kernels need stands behind a macro. */
STATIC const Field Fields[] = {FIELDS};
#define INPUTS(...)  INPUTS_OF(~0, __VA_ARGS__)
#define OUTPUTS(...) OUTPUTS_OF(~0, __VA_ARGS__)
#define TENSOR       (1 << FIELD_TENSOR)
#define DENSE        (1 << FIELD_DENSE)
#define NODAL        (1 << FIELD_NODAL)
#define STORED       (1 << FIELD_POINT | 1 << FIELD_CELL | 1 << FIELD_UNIFORM | 1 << FIELD_ABSENT)

#include "basis/parts.h"
#include "restriction/nodes.h"
#include "basis/tensor.h"
#include "geometry/fields.h"

/* The integral's own text defines this. It finds input k at in + IN_k and output k at out + OUT_k (the other way round
   for the active ones under TRANSPOSE), as [component][channel] on the reference cell; `out` starts as zero. It may
   skip the components of active fields for which NEEDS_IN(k, c) or NEEDS_OUT(k, c) is false. */
INLINE void Pointwise(const PointGeometry *g, const Real *in, Real *out, int row, int column);
#define NEEDS_IN(k, c)  ((PRESENT_IN >> (k)&1) && (column < 0 || column == (c)))
#define NEEDS_OUT(k, c) ((PRESENT_OUT >> (k)&1) && (row < 0 || row == (c)))

#if DIAGONAL
#include "pipeline/diagonal.h"
#elif LINEARITY
INLINE int IsLinear(const PointGeometry *g, const Real *in, unsigned long long seed, int trials, int closely);
#endif

/* `point` tells it from the others of its batch; the row and the column are the launch's. */
INLINE void RunPointwise(Cell cell, int point, int row, int column, const PointGeometry *g, Real *in, Real *out)
{
  FOR (k, NUM_WRITTEN) out[k] = ZERO;
#if DIAGONAL
  PointwiseDiagonal(row, column, g, in, out);
#elif LINEARITY
  const long long turn = row;

  if (!IsLinear(g, in, (unsigned long long)turn << 48 ^ cell.batch << 16 ^ point, column,
                (cell.batch + turn) % 256 == 0))
    cell.arguments->entries[0] = 1;
#else
  Pointwise(g, in, out, -1, -1);
#endif
}
