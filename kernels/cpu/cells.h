/* CPU, with a quadrature: each lane is a cell. */
#pragma once

/* The last batch has spare lanes, unless it is full. */
INLINE int LiveLanes(Cell cell)
{
  const long long left = cell.arguments->numCells - cell.batch * BATCH_CELLS;

  return left < SIMD_WIDTH ? (int)left : SIMD_WIDTH;
}

INLINE Real LoadLanes(Cell cell, const Number *lanes)
{
  return *(const Unaligned *)lanes;
}

INLINE void StoreLanes(Cell cell, Number *lanes, Real value)
{
  *(Unaligned *)lanes = value;
}

static __attribute__((noinline)) void StoreLanesAt(Cell cell, Number *array, const long long *offsets, Real value)
{
  FOR_ITEMS (lane, SIMD_WIDTH)
    if (offsets[lane] >= 0) array[offsets[lane]] = value[lane];
}

typedef unsigned long long __attribute__((may_alias)) TwoIndices;

/* Whether every lane has a plain offset: the sign bits, two at a time. */
INLINE int ArePlain(const int *index)
{
  TwoIndices bits = 0;

  UNROLL for (int pair = 0; pair < BATCH_CELLS / 2; pair++) bits |= ((const TwoIndices *)index)[pair];
  return __builtin_expect(!(bits & 0x8000000080000000ULL), 1);
}

/* Whether every lane has an owned entry, with either sign: the codes of the others are negative and odd. */
INLINE int AreOwned(const int *index)
{
  TwoIndices bits = 0;

  UNROLL for (int pair = 0; pair < BATCH_CELLS / 2; pair++)
  {
    const TwoIndices two = ((const TwoIndices *)index)[pair];

    bits |= two & two << 31;
  }
  return __builtin_expect(!(bits & 0x8000000080000000ULL), 1);
}

typedef int __attribute__((vector_size(4 * BATCH_CELLS), aligned(4), may_alias)) Indices;

/* Gives the offsets of those, and a Real that has their signs. */
INLINE Real DecodeOwned(const int *index, int *offsets)
{
  const Indices codes = *(const Indices *)index, flipped = codes >> 31;
  volatile int  decoded[BATCH_CELLS]; /* to load a lane is cheaper than to take it out of a register */
  Real          signs = Splat(0);

  *(volatile Indices *)decoded = (codes & ~flipped) | ((-2 - codes) >> 2 & flipped);
  FOR_LANES (lane) offsets[lane] = decoded[lane];
#if defined(__clang__) || __GNUC__ >= 9
  if (!DIAGONAL) signs = __builtin_convertvector(codes, Real);
#else
  FOR_LANES (lane) signs[lane] = DIAGONAL ? 0 : index[lane];
#endif
  return signs;
}

/* As most nodes on the faces are, in a transfer between levels. */
INLINE int AreMasked(const int *index)
{
  TwoIndices bits = ~0ULL;

  UNROLL for (int pair = 0; pair < BATCH_CELLS / 2; pair++) bits &= ((const TwoIndices *)index)[pair];
  return bits == ~0ULL;
}

/* Ghosts are few, so one copy of their code serves all lanes, and all ranks have one kernel. Signs are everywhere. */
#if FLIPS
#define FOR_CODES INLINE
#else
#define FOR_CODES static __attribute__((noinline))
#endif

FOR_CODES Number ReadCoded(const FieldArguments *field, int index, int shift)
{
  return ReadEntry(field, INDEX_GHOST | FLIPS * INDEX_FLIPPED, index, shift);
}

FOR_CODES void AddCoded(const FieldArguments *field, int index, int shift, Number value)
{
  AddEntry(field, INDEX_GHOST | FLIPS * INDEX_FLIPPED, index, shift, value);
}

static __attribute__((noinline)) void GatherAny(const FieldArguments *field, const int *index, int shift,
                                                Number *values)
{
  const Number *x = field->data + shift;

  if (AreMasked(index)) *(Real *)values = Splat(0);
  else
    FOR_LANES (lane)
      values[lane] = index[lane] >= 0              ? x[index[lane]]
                     : index[lane] == INDEX_MASKED ? 0
                                                   : ReadCoded(field, index[lane], shift);
}

static __attribute__((noinline)) void ScatterAny(const FieldArguments *field, const int *index, int shift,
                                                 const Number *values)
{
  Number *y = field->data + shift;

  if (AreMasked(index)) return;
  FOR_LANES (lane) {
    if (index[lane] >= 0) y[index[lane]] += values[lane];
    else if (index[lane] != INDEX_MASKED) AddCoded(field, index[lane], shift, values[lane]);
  }
}

INLINE Real GatherPlain(const Number *x, const int *index)
{
#if BATCH_CELLS == 16
  return (Real){x[index[0]],  x[index[1]],  x[index[2]],  x[index[3]], x[index[4]],  x[index[5]],
                x[index[6]],  x[index[7]],  x[index[8]],  x[index[9]], x[index[10]], x[index[11]],
                x[index[12]], x[index[13]], x[index[14]], x[index[15]]};
#elif BATCH_CELLS == 8
  return (Real){x[index[0]], x[index[1]], x[index[2]], x[index[3]], x[index[4]], x[index[5]], x[index[6]], x[index[7]]};
#elif BATCH_CELLS == 4
  return (Real){x[index[0]], x[index[1]], x[index[2]], x[index[3]]};
#else
  return (Real){x[index[0]], x[index[1]]};
#endif
}

INLINE Real GatherLanes(Cell cell, const Field *f, const int *index, int shift)
{
  const FieldArguments *field = &cell.arguments->field[f->number];
  Real                  slow;

  if (FLIPS && f->coded & INDEX_FLIPPED) {
    int        offsets[BATCH_CELLS];
    const Real signs = DecodeOwned(index, offsets);

    if (AreOwned(index)) return TimesSign(GatherPlain(field->data + shift, offsets), signs);
  } else if (ArePlain(index)) return GatherPlain(field->data + shift, index);
  GatherAny(field, index, shift, (Number *)&slow);
  return slow;
}

/* Lane after lane, as two cells of a batch can share an entry. */
INLINE void ScatterLanes(Cell cell, const Field *f, const int *index, int shift, int component, int node, Real value)
{
  const FieldArguments *field = &cell.arguments->field[f->number];
  Number               *y     = field->data + shift;

  if (FLIPS && f->coded & INDEX_FLIPPED && AreOwned(index)) {
    int offsets[BATCH_CELLS];

    value = TimesSign(value, DecodeOwned(index, offsets));
    FOR_LANES (lane) y[offsets[lane]] += value[lane];
  } else if (!(FLIPS && f->coded & INDEX_FLIPPED) && ArePlain(index)) {
    FOR_LANES (lane) y[index[lane]] += value[lane];
  } else {
    const Real slow = value;

    ScatterAny(field, index, shift, (const Number *)&slow);
  }
}

INLINE Real SignLanes(Cell cell, const Field *f, const int *index)
{
  Real signs = Splat(1);

  if (FLIPS && f->coded & INDEX_FLIPPED)
    FOR_LANES (lane) signs[lane] = WithSign(f->coded, index[lane], 1);
  return signs;
}

#include "basis/dense.h"
#if ADJACENT && !ELEMENT_MATRIX && !DIAGONAL && defined(__has_builtin)
#if __has_builtin(__builtin_shufflevector) /* clang, and GCC from 12 */
#include "cpu/pairs.h"
#endif
#endif
