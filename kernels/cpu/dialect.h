/* CPU: a Real holds WIDTH values, one for each cell of a batch or for each of some points of one cell, and the items of
 * a stage are a plain loop. */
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
#define FOR_ROWS(row, rows, columns) \
  ROLL for (int row = 0, numRows = (rows), numColumns = (columns); row < numRows; row++)
#define FOR_IN_ROW(column) ROLL for (int column = 0; column < numColumns; column++)
#define LANE(x, lane)      (x)[lane]
#define THREAD(cell)       0
#define Reseat(cell, f)    (cell)
#define FOR_LANES(lane)    UNROLL for (int lane = 0; lane < WIDTH; lane++)

static const double tables[] = {TABLES};
#define TableValue(entry, transposed) tables[entry]

typedef struct {
  const Arguments *arguments;
  long long        batch;
  int              column;
  Real            *scratch;
} Cell;

#define LoadOfMany(cell, lanes, count, entry) LoadLanes(cell, (lanes) + (entry)*LANES)
#define Scratch(entry)                        cell.scratch[entry]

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

/* x times the sign of y */
INLINE Real Signed(Real x, Real y)
{
  return (Real)((Bits)x ^ ((Bits)y & (Bits)Splat(-0.0)));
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

/* A macro, since an entry that is not wanted has no address. */
#define AddIf(wanted, entry, value) ((wanted) ? (void)(*(entry) += (value)) : (void)0)

#include "common/entry.h"
