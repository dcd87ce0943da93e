/* CUDA: a block holds BLOCK_BATCHES batches of BATCH_CELLS cells, and CELL_THREADS threads share the items of each
 * cell's stages. */
#pragma once

#include "interface/arguments.h"
#include "cuda/struct.h"

typedef Number Real;
#if SINGLE
typedef float2 Pair;
#else
typedef double2     Pair;
#endif

#define INLINE       static __device__ __forceinline__
#define STATIC       static __device__
#define NOT_A_NUMBER sqrt(-1.0)
#define BARRIER      CELL_THREADS > 1 ? __syncthreads() : (void)0
#define UNROLL       _Pragma("unroll")
#define NO_UNROLL    _Pragma("unroll 1")

/* Every thread makes the same number of rounds. Private scratch stays in registers only if they are unrolled. */
#define ITEM_LOOP(item, count) \
  for (int first = 0, item = cell.thread; first < (count); first += CELL_THREADS, item += CELL_THREADS) \
    if (first + CELL_THREADS <= (count) || item < (count))
#if PRIVATE_SCRATCH
#define FOR_ITEMS(item, count) UNROLL ITEM_LOOP(item, count)
#define UNROLL_COLUMNS         UNROLL
#else
#define UNROLL_COLUMNS
#define FOR_ITEMS(item, count) ITEM_LOOP(item, count)
#endif

/* Items that form a grid. A thread's row has only its own item. */
#define FOR_ROWS(row, rows, columns) \
  FOR_ITEMS (item, (rows) * (columns)) \
    if (const int row = item / (columns), own = item % (columns); true)
#define FOR_IN_ROW(column) if (const int column = own; true)

/* The compiler sees Tables[], and so its zeros. A number from constant memory costs one instruction, and a literal two.
   With a second copy for the transposed sweeps, the compiler does not hold the first in registers until then. */
STATIC const Number Tables[] = {TABLES};
#if TABLE_COPIES == 2
__constant__ Number ConstantTables[][sizeof Tables / sizeof(Number)] = {{TABLES}, {TABLES}};
#define TableValue(entry, transposed) ConstantTables[transposed][entry]
#elif TABLE_COPIES == 1
__constant__ Number ConstantTables[] = {TABLES};
#define TableValue(entry, transposed) ConstantTables[entry]
#else
#define TableValue(entry, transposed) Tables[entry]
#endif

typedef struct {
  const Arguments *arguments;
  long long        batch;
  int              lane, thread, column;
  bool             live;  /* false in spare lanes and groups, which repeat another cell but do not write */
  bool             spare; /* true in those lanes, whose data at the points are zeros */
  Real            *scratch, *plane, *sorted;
} Cell;

#define Scratch(entry) cell.scratch[(entry)*SCRATCH_STRIDE]

/* In the sweep along y, which touches only scratch, a thread does the work of another, chosen so that neighbours use
   different banks. */
STATIC const short Permutations[] = {PERMUTATIONS};

INLINE Cell PermuteThreads(Cell cell, const Field *f)
{
  if (!f->permutation) return cell;
  const unsigned other = __ldg(Permutations + f->permutation + threadIdx.x);

  cell.thread = other / BATCH_CELLS;
  cell.scratch += (int)(other % BATCH_CELLS) - (int)(threadIdx.x % BATCH_CELLS);
  return cell;
}

/* A branch around a line that a part lacks would make the next part's loads wait. So its thread works on a stand-in,
   and only keeps that from the vector. */
#define SKIPS_LINES (CELL_THREADS == 1)

INLINE Cell MuteUnless(int wanted, Cell cell)
{
  cell.live = cell.live && wanted;
  return cell;
}

INLINE Real Splat(Number x)
{
  return x;
}

INLINE Real SquareRoot(Real x)
{
  return sqrt(x);
}

/* To about an ulp, without the branches of a division: the hardware gives 20 bits and one step triples them. */
INLINE Real Reciprocal(Real x)
{
#if defined(__CUDA_ARCH__) && SINGLE
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#elif defined(__CUDA_ARCH__)
  double guess;

  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  const double error = 1 - x * guess;
  return guess + guess * (error + error * error);
#else
  return 1 / x;
#endif
}

/* x times the sign of y */
INLINE Real TimesSign(Real x, Real y)
{
#if defined(__CUDA_ARCH__) && !SINGLE
  return __hiloint2double(__double2hiint(x) ^ (__double2hiint(y) & 0x80000000), __double2loint(x));
#else
  return signbit(y) ? -x : x;
#endif
}

/* A Real is one lane, and that of a cell. */
#define FOR_LANES(lane) UNROLL for (int lane = 0; lane < 1; lane++)
#define LANE(x, lane)   (x)
#define THREAD(cell)    cell.thread

INLINE int LiveLanes(Cell cell)
{
  return 1;
}

INLINE int HasSpareLanes(int live)
{
  return 0;
}

INLINE Real KeepLive(int live, Real x)
{
  return x;
}

INLINE Real FillSpareLanes(int live, Real x)
{
  return x;
}

/* From global memory that no thread of the launch writes. */
INLINE Number LoadReadOnly(const Number *value)
{
  return __ldg(value);
}

/* `lanes` is the address of lane 0. Data at the points may be updated in place, which the read-only path forbids. */
INLINE Real LoadLanes(Cell cell, const Number *lanes)
{
  return WRITES_POINTS ? lanes[cell.lane] : __ldg(lanes + cell.lane);
}

/* One of `count` entries that are all read. Those of a lone cell are adjacent, and come two at a time. */
INLINE Real LoadOneOfAll(Cell cell, const Number *lanes, int count, int entry)
{
  if (BATCH_CELLS > 1 || count % 2) return LoadLanes(cell, lanes + entry * BATCH_CELLS);
  const Pair pair = __ldg((const Pair *)lanes + entry / 2);

  return entry % 2 ? pair.y : pair.x;
}

INLINE void StoreLanes(Cell cell, Number *lanes, Real value)
{
  if (cell.live || cell.spare) lanes[threadIdx.x % BATCH_CELLS] = cell.live ? value : 0;
}

INLINE void StoreLanesAt(Cell cell, Number *array, const long long *offsets, Real value)
{
  if (cell.live && offsets[cell.lane] >= 0) array[offsets[cell.lane]] = value;
}

/* Predicated, so that the loads of a line's indices need not wait for one another's branches. */
#define ADD_IF AddPredicated
INLINE void AddPredicated(int wanted, Number *entry, Number value)
{
#if defined(__CUDA_ARCH__) && SINGLE
  asm volatile("{ .reg .pred p; setp.ne.s32 p, %0, 0; @p red.global.add.f32 [%1], %2; }"
               :
               : "r"(wanted), "l"(__cvta_generic_to_global(entry)), "f"(value));
#elif defined(__CUDA_ARCH__)
  asm volatile("{ .reg .pred p; setp.ne.s32 p, %0, 0; @p red.global.add.f64 [%1], %2; }"
               :
               : "r"(wanted), "l"(__cvta_generic_to_global(entry)), "d"(value));
#else
  if (wanted) atomicAdd(entry, value);
#endif
}

#include "restriction/entry.h"

/* The components that an index stands for. */
INLINE int RunWidth(const Field *f)
{
  return f->indexSets > 1 ? 1 : f->components;
}

/* See merge.h. A spare lane has entries of its own there. */
INLINE Real *SortedEntry(Cell cell, const Field *f, const int *index, int component)
{
  const FieldArguments *field = &cell.arguments->field[f->number];

  return cell.sorted + f->sorted + component +
         RunWidth(f) * __ldg(field->ranks + (index - field->index) + threadIdx.x % BATCH_CELLS);
}

INLINE Real GatherLanes(Cell cell, const Field *f, const int *index, int shift)
{
  if (SORTED_SIZE && f->merges) return *SortedEntry(cell, f, index, shift);
  return ReadEntry(&cell.arguments->field[f->number], f->coded, __ldg(index + cell.lane), shift);
}

INLINE int NodesOf(const Field *f);

/* Among the contributions of a deterministic kernel. A diagonal's field has lost its components. */
INLINE long long SlotOf(Cell cell, const Field *f, int place, int component)
{
  return ((cell.batch * NodesOf(f) + place) * BATCH_CELLS + cell.lane) * (DIAGONAL ? TEST_COMPONENTS : f->components) +
         component;
}

/* Stores the value if no other cell holds the entry. */
INLINE bool StoreIfAlone(Cell cell, const Field *f, int index, int shift, Real value)
{
  const int  offset = OwnedOffset(f->coded, index);
  const bool alone  = f->exclusive && offset >= 0 && offset + shift < cell.arguments->exclusive;

  if (alone) cell.arguments->field[f->number].data[offset + shift] = WithSign(f->coded, index, value);
  return alone;
}

INLINE void ScatterLanes(Cell cell, const Field *f, const int *index, int shift, int component, int node, Real value)
{
  if (SORTED_SIZE && f->merges) {
    *SortedEntry(cell, f, index, shift) = value;
    return;
  }
  const FieldArguments *field = &cell.arguments->field[f->number];
  const int             given = __ldg(index + cell.lane), own = cell.live ? given : INDEX_MASKED;
  const bool            alone = StoreIfAlone(cell, f, own, shift, value);
  const int             place = DETERMINISTIC ? __ldg(field->places + node) : 0;
  const bool            adds =
      !DETERMINISTIC || (f->number == cell.arguments->firstField && place >= cell.arguments->crowdedNodes);

  if (cell.live && !alone && !adds) field->contributions[SlotOf(cell, f, place, component)] = value;
  AddEntry(field, f->coded, alone || !adds ? INDEX_MASKED : own, shift, value);
}

INLINE Real SignLanes(Cell cell, const Field *f, const int *index)
{
  return WithSign(f->coded, __ldg(index + cell.lane), 1);
}

#if TENSOR_CORES && __CUDA_ARCH__ >= 800
#include "cuda/dense.h"
#else
#include "basis/dense.h"
#endif
