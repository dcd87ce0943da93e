/* CPU, at material points: each lane is a point of one cell, whose data go to all lanes and come from their sum. */
#pragma once

INLINE int LiveLanes(Cell cell)
{
  return SIMD_WIDTH;
}

INLINE double SumOfLanes(Real x)
{
  typedef double DoublePair __attribute__((vector_size(16)));
  DoublePair     sum = {x[0], x[1]};

  UNROLL for (int lane = 2; lane < SIMD_WIDTH; lane += 2) sum += (DoublePair){x[lane], x[lane + 1]};
  return sum[0] + sum[1];
}

INLINE Real LoadLanes(Cell cell, const double *lanes)
{
  return Splat(*lanes);
}

INLINE void StoreLanesAt(Cell cell, double *array, const long long *offsets, Real value)
{
  if (*offsets >= 0) array[*offsets] = SumOfLanes(value);
}

INLINE Real GatherLanes(Cell cell, const Field *f, const int *index, int shift)
{
  return Splat(ReadEntry(&cell.arguments->field[f->number], f->coded, *index, shift));
}

INLINE void ScatterLanes(Cell cell, const Field *f, const int *index, int shift, int component, int node, Real value)
{
  AddEntry(&cell.arguments->field[f->number], f->coded, *index, shift, SumOfLanes(value));
}

INLINE Real SignLanes(Cell cell, const Field *f, const int *index)
{
  return Splat(WithSign(f->coded, *index, 1));
}
