/* CPU: a Real holds one value for each of the LANES cells of a batch, and the items of a stage are a plain loop. */
#pragma once

#include "common/arguments.h"

typedef double    Real __attribute__((vector_size(8 * WIDTH)));
typedef double    Unaligned __attribute__((vector_size(8 * WIDTH), aligned(8)));
typedef long long Bits __attribute__((vector_size(8 * WIDTH)));

#define INLINE            static inline __attribute__((always_inline))
#define GLOBAL            static
#define STRUCT(type, ...) ((type){__VA_ARGS__})
#define NOT_A_NUMBER      __builtin_nan("")
#define BARRIER           (void)0
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#define ROLL   _Pragma("clang loop unroll(disable)")
#else
#define UNROLL _Pragma("GCC unroll 128")
#define ROLL   _Pragma("GCC unroll 1")
#endif
#define FOR_ITEMS(item, count) ROLL for (int item = 0, end = (count); item < end; item++)
#define FOR_LANES(lane)        UNROLL for (int lane = 0; lane < WIDTH; lane++)

static const double tables[] = {TABLES};

typedef struct {
  const Arguments *arguments;
  long long        batch;
  int              column;
  Real            *scratch;
} Cell;

#define Scratch(entry) cell.scratch[entry]

INLINE Real Splat(double x)
{
  return x - (Real){0};
}

INLINE Real Root(Real x)
{
  FOR_LANES (lane) x[lane] = __builtin_sqrt(x[lane]);
  return x;
}

INLINE Real Reciprocal(Real x)
{
  return 1 / x;
}

INLINE Real Sign(Real x)
{
  return (Real)(((Bits)x & (Bits)Splat(-0.0)) | (Bits)Splat(1));
}

/* The last batch has spare lanes, unless it is full. */
INLINE int LiveLanes(Cell cell)
{
  const long long left = cell.arguments->numCells - cell.batch * LANES;

  return left < WIDTH ? (int)left : WIDTH;
}

INLINE int HasSpareLanes(int live)
{
  return __builtin_expect(live < WIDTH, 0);
}

INLINE Bits LiveMask(int live)
{
  static const long long ramp[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
  Bits                   mask;

  __builtin_memcpy(&mask, ramp + 8 - live, sizeof mask);
  return mask;
}

INLINE Real KeepLive(int live, Real x)
{
  return (Real)((Bits)x & LiveMask(live));
}

INLINE Real FillSpareLanes(int live, Real x)
{
  return (Real)(((Bits)x & LiveMask(live)) | ((Bits)Splat(x[0]) & ~LiveMask(live)));
}

INLINE double LoadShared(const double *value)
{
  return *value;
}

INLINE Real LoadLanes(Cell cell, const double *lanes)
{
  return *(const Unaligned *)lanes;
}

INLINE void StoreLanes(Cell cell, double *lanes, Real value)
{
  *(Unaligned *)lanes = value;
}

static __attribute__((noinline)) void PlaceLanes(Cell cell, double *array, const long long *offsets, Real value)
{
  FOR_LANES (lane)
    if (offsets[lane] >= 0) array[offsets[lane]] = value[lane];
}

INLINE void AddIf(int wanted, double *entry, double value)
{
  if (wanted) *entry += value;
}

#include "common/entry.h"

/* Whether every lane has a plain offset: the sign bits, two at a time. */
INLINE int ArePlain(const int *index)
{
  typedef unsigned long long __attribute__((may_alias)) Pair;
  Pair bits = 0;

  UNROLL for (int pair = 0; pair < LANES / 2; pair++) bits |= ((const Pair *)index)[pair];
  return __builtin_expect(!(bits & 0x8000000080000000ULL), 1);
}

static __attribute__((noinline)) void GatherAny(const FieldArguments *field, int coded, const int *index, int shift,
                                                double *values)
{
  FOR_LANES (lane) values[lane] = ReadEntry(field, coded, index[lane], shift);
}

static __attribute__((noinline)) void ScatterAny(const FieldArguments *field, int coded, const int *index, int shift,
                                                 const double *values)
{
  FOR_LANES (lane) AddEntry(field, coded, index[lane], shift, values[lane]);
}

INLINE Real GatherLanes(Cell cell, Field f, const int *index, int shift)
{
  const FieldArguments *field = &cell.arguments->field[f.number];
  const double         *x     = field->data + shift;
  Real                  slow;

#if LANES == 8
  if (ArePlain(index))
    return (Real){x[index[0]], x[index[1]], x[index[2]], x[index[3]],
                  x[index[4]], x[index[5]], x[index[6]], x[index[7]]};
#elif LANES == 4
  if (ArePlain(index)) return (Real){x[index[0]], x[index[1]], x[index[2]], x[index[3]]};
#else
  if (ArePlain(index)) return (Real){x[index[0]], x[index[1]]};
#endif
  GatherAny(field, f.coded, index, shift, (double *)&slow);
  return slow;
}

/* Lane after lane, as two cells of a batch can share an entry. */
INLINE void ScatterLanes(Cell cell, Field f, const int *index, int shift, Real value)
{
  const FieldArguments *field = &cell.arguments->field[f.number];
  double               *y     = field->data + shift;

  if (ArePlain(index)) {
    FOR_LANES (lane) y[index[lane]] += value[lane];
  } else {
    const Real slow = value;

    ScatterAny(field, f.coded, index, shift, (const double *)&slow);
  }
}

INLINE Real SignLanes(Cell cell, Field f, const int *index)
{
  Real signs = Splat(1);

  if (f.coded & INDEX_FLIPPED)
    FOR_LANES (lane) signs[lane] = SignOfEntry(f.coded, index[lane]);
  return signs;
}

#include "common/product.h"
