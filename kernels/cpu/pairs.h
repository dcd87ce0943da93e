/* The components of a node are mostly adjacent in a vector. Then they share their indices, and move two at a time. */
#pragma once

#define MAX_TOGETHER 8 /* components */

typedef Number Pair __attribute__((vector_size(2 * sizeof(Number)), aligned(sizeof(Number)), may_alias));

#define SHUFFLE    __builtin_shufflevector
#define PAIR(lane) (*(Pair *)(data + offsets[lane]))
#define TWO(lane)  SHUFFLE(PAIR(lane), PAIR((lane) + 2), 0, 1, 2, 3)
#define FOUR(lane) SHUFFLE(TWO(lane), TWO((lane) + 4), 0, 1, 2, 3, 4, 5, 6, 7)
#define ADD(lane) \
  PAIR(lane) += SHUFFLE(even, even, lane, (lane) + 1), PAIR((lane) + 1) += SHUFFLE(odd, odd, lane, (lane) + 1)

/* EVEN and ODD turn two components into the pairs of the even and the odd lanes, and back. */
#if BATCH_CELLS == 16
#define EVEN(a, b)       SHUFFLE(a, b, 0, 16, 2, 18, 4, 20, 6, 22, 8, 24, 10, 26, 12, 28, 14, 30)
#define ODD(a, b)        SHUFFLE(a, b, 1, 17, 3, 19, 5, 21, 7, 23, 9, 25, 11, 27, 13, 29, 15, 31)
#define LOAD_PAIRS(lane) SHUFFLE(FOUR(lane), FOUR((lane) + 8), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define ADD_PAIRS        ADD(0), ADD(2), ADD(4), ADD(6), ADD(8), ADD(10), ADD(12), ADD(14)
#elif BATCH_CELLS == 8
#define EVEN(a, b) SHUFFLE(a, b, 0, 8, 2, 10, 4, 12, 6, 14)
#define ODD(a, b)  SHUFFLE(a, b, 1, 9, 3, 11, 5, 13, 7, 15)
#define LOAD_PAIRS FOUR
#define ADD_PAIRS  ADD(0), ADD(2), ADD(4), ADD(6)
#elif BATCH_CELLS == 4
#define EVEN(a, b) SHUFFLE(a, b, 0, 4, 2, 6)
#define ODD(a, b)  SHUFFLE(a, b, 1, 5, 3, 7)
#define LOAD_PAIRS TWO
#define ADD_PAIRS  ADD(0), ADD(2)
#else
#define EVEN(a, b) SHUFFLE(a, b, 0, 2)
#define ODD(a, b)  SHUFFLE(a, b, 1, 3)
#define LOAD_PAIRS PAIR
#define ADD_PAIRS  ADD(0)
#endif

INLINE void GatherComponents(Cell cell, const Field *f, const int *index, Real *values, int stride)
{
  const FieldArguments *field = &cell.arguments->field[f->number];
  const int             last  = f->components - 1;
  long                  offsets[BATCH_CELLS];

  if (!ArePlain(index)) {
    NO_UNROLL for (int c = 0; c <= last; c++) GatherAny(field, index, c, (Number *)(values + c * stride));
    return;
  }
  FOR_LANES (lane) offsets[lane] = index[lane];
  UNROLL for (int c = 0; c < last; c += 2)
  {
    const Number *data = field->data + c;
    const Real    even = LOAD_PAIRS(0), odd = LOAD_PAIRS(1);

    values[c * stride] = EVEN(even, odd), values[(c + 1) * stride] = ODD(even, odd);
  }
  if (f->components % 2) values[last * stride] = GatherPlain(field->data + last, index);
}

INLINE void ScatterComponents(Cell cell, const Field *f, const int *index, Number scale, const Real *values, int stride)
{
  const FieldArguments *field = &cell.arguments->field[f->number];
  const int             last  = f->components - 1;
  long                  offsets[BATCH_CELLS];

  if (!ArePlain(index)) {
    NO_UNROLL for (int c = 0; c <= last; c++)
    {
      const Real value = scale * values[c * stride];

      ScatterAny(field, index, c, (const Number *)&value);
    }
    return;
  }
  FOR_LANES (lane) offsets[lane] = index[lane];
  UNROLL for (int c = 0; c < last; c += 2)
  {
    const Real first = scale * values[c * stride], second = scale * values[(c + 1) * stride];
    const Real even = EVEN(first, second), odd = ODD(first, second);
    Number    *data = field->data + c;

    ADD_PAIRS;
  }
  const Real alone = scale * values[last * stride];

  if (f->components % 2)
    FOR_LANES (lane) field->data[offsets[lane] + last] += alone[lane];
}
