/* CPU: a Real holds SIMD_WIDTH values, one for each cell of a batch or for each of some points of one cell, and the
 * items of a stage are a plain loop. */
#pragma once

#include "interface/arguments.h"

typedef Number    Real __attribute__((vector_size(sizeof(Number) * SIMD_WIDTH)));
typedef Number    Unaligned __attribute__((vector_size(sizeof(Number) * SIMD_WIDTH), aligned(sizeof(Number))));
typedef long long Bits __attribute__((vector_size(sizeof(Number) * SIMD_WIDTH)));

#define INLINE            static inline __attribute__((always_inline))
#define STATIC            static
#define STRUCT(type, ...) ((type){__VA_ARGS__})
#define NOT_A_NUMBER      __builtin_nan("")
#define BARRIER           (void)0
#ifdef __clang__
#define UNROLL         _Pragma("clang loop unroll(full)")
#define NO_UNROLL      _Pragma("clang loop unroll(disable)")
#define UNROLL_COLUMNS _Pragma("clang loop unroll_count(4)")
#else
#define UNROLL_COLUMNS _Pragma("GCC unroll 4")
#define UNROLL         _Pragma("GCC unroll 128")
#define NO_UNROLL      _Pragma("GCC unroll 1")
#endif
#define FOR_ITEMS(item, count) NO_UNROLL for (int item = 0, end = (count); item < end; item++)
#define FOR_ROWS(row, rows, columns) \
  NO_UNROLL for (int row = 0, numRows = (rows), numColumns = (columns); row < numRows; row++)
#define FOR_IN_ROW(column) NO_UNROLL for (int column = 0; column < numColumns; column++)
#define LANE(x, lane)      (x)[lane]
#define THREAD(cell)       0
#define FOR_LANES(lane)    UNROLL for (int lane = 0; lane < SIMD_WIDTH; lane++)

static const Number Tables[] = {TABLES};
#define TableValue(entry, transposed) Tables[entry]

typedef struct {
  const Arguments *arguments;
  long long        batch;
  int              column;
  Real            *scratch;
} Cell;

#define Scratch(entry) cell.scratch[entry]

INLINE Cell PermuteThreads(Cell cell, const Field *f)
{
  return cell;
}

#define SKIPS_LINES 1

INLINE Cell MuteUnless(int wanted, Cell cell)
{
  return cell;
}

/* cells.h or points.h defines it. */
INLINE Real LoadLanes(Cell cell, const Number *lanes);

INLINE Real LoadOneOfAll(Cell cell, const Number *lanes, int count, int entry)
{
  return LoadLanes(cell, lanes + entry * BATCH_CELLS);
}

INLINE Real Splat(Number x)
{
  return x - (Real){0};
}

INLINE Real SquareRoot(Real x)
{
  FOR_LANES (lane) x[lane] = __builtin_sqrt(x[lane]);
  return x;
}

INLINE Real Reciprocal(Real x)
{
  return 1 / x;
}

/* x times the sign of y */
INLINE Real TimesSign(Real x, Real y)
{
  return (Real)((Bits)x ^ ((Bits)y & (Bits)Splat(-0.0)));
}

INLINE int HasSpareLanes(int live)
{
  return __builtin_expect(live < SIMD_WIDTH, 0);
}

INLINE Bits LiveMask(int live)
{
  static const long long ramp[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
  Bits                   mask;

  __builtin_memcpy(&mask, (const Number *)(ramp + 8) - live, sizeof mask);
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

INLINE Number LoadReadOnly(const Number *value)
{
  return *value;
}

/* A macro, since an entry that is not wanted has no address. */
#define ADD_IF(wanted, entry, value) ((wanted) ? (void)(*(entry) += (value)) : (void)0)

#include "restriction/entry.h"
