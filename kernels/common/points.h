/* What happens to a cell that holds any number of points, anywhere in it. A batch is one cell. Its points are taken
   CHUNK at a time, one for each thread on a GPU and one for each lane on a CPU, so nothing here depends on their
   number.

   once     gather the nodal values into scratch
   a chunk  each point evaluates the 1D polynomials, the fields and the pointwise function, and leaves a record with its
            polynomials and its outputs; then each line of nodes sums over the records
   once     scatter the sums

   A dense basis is a combination of the polynomials of a tensor grid, whose factors are its table [node][grid node]. */
#pragma once

#include "common/basics.h"

#define CHUNK (THREADS * WIDTH)

typedef struct {
  int  count, origin[WIDTH]; /* the points in this chunk; this thread's numbers in the user's arrays */
  Real xi[3];
} Point;

/* [direction][order of derivative][node] */
typedef struct {
  Real at[3][3][MAX_NODES];
} Polynomials;

INLINE int GridLines(Field f)
{
  return DIM == 1 ? 1 : DIM == 2 ? f.grid : f.grid * f.grid;
}

INLINE int GridSize(Field f)
{
  return GridLines(f) * f.grid;
}

/* The threads that share a line of nodes, each with sums of its own. */
INLINE int Sharers(int items)
{
  return THREADS >= items ? THREADS / items : 1;
}

INLINE int HasBasis(Field f)
{
  return f.kind == FIELD_TENSOR || f.kind == FIELD_DENSE;
}

/* The products of x - x_m over the nodes before n and over those after it, with their derivatives. tables[] has the
   nodes, and then the factors that make each polynomial 1 at its own. */
INLINE void Tabulate(Field f, const Point *point, Polynomials *p)
{
  FOR (d, 3) {
    Real before[2] = {Splat(1), ZERO}, after[2] = {Splat(1), ZERO};

    FOR (n, f.grid) {
      const Real offset = point->xi[d] - TableValue(f.table + n, 0);

      p->at[d][0][n] = d < DIM ? before[0] * TableValue(f.table + f.grid + n, 0) : Splat(1);
      p->at[d][1][n] = d < DIM && n ? before[1] * TableValue(f.table + f.grid + n, 0) : ZERO;
      before[1]      = n ? before[1] * offset + before[0] : before[0];
      before[0] *= offset;
    }
    FOR (m, d < DIM ? f.grid - 1 : 0) {
      const int  n      = f.grid - 2 - m;
      const Real offset = point->xi[d] - TableValue(f.table + n + 1, 0);

      after[1] = m ? after[1] * offset + after[0] : after[0];
      after[0] *= offset;
      p->at[d][1][n] = (n ? p->at[d][1][n] * after[0] : ZERO) + p->at[d][0][n] * after[1];
      p->at[d][0][n] *= after[0];
    }
  }
}

/* The value and the gradient of the polynomial whose values on the grid are in scratch, or else in a table. */
INLINE void Evaluate(Cell cell, Field f, const Polynomials *p, int scratch, const double *table, Real *result)
{
  FOR (k, 4) result[k] = ZERO;
  FOR_COMPONENTS (z, DIM == 3 ? f.grid : 1) {
    Real plane[3] = {ZERO, ZERO, ZERO};

    FOR (y, DIM >= 2 ? f.grid : 1) {
      Real line[2] = {ZERO, ZERO};

      FOR (x, f.grid) {
        const int  at    = (z * f.grid + y) * f.grid + x;
        const Real value = scratch < 0 ? Splat(LoadShared(table + at)) : Scratch(scratch + at);

        FOR (order, 2) line[order] += p->at[0][order][x] * value;
      }
      FOR (order, 2) plane[order] += p->at[1][0][y] * line[order];
      plane[2] += p->at[1][1][y] * line[0];
    }
    FOR (k, 3) result[k] += p->at[2][0][z] * plane[k];
    result[3] += p->at[2][1][z] * plane[0];
  }
}

/* A column of the element matrix starts from the values of one basis function, which are products. */
INLINE int IsUnitVector(Field f)
{
  return ENTRIES && f.active && f.kind == FIELD_TENSOR;
}

INLINE void EvaluateOne(Cell cell, Field f, const Polynomials *p, int component, Real *result)
{
  const int node = cell.column - f.entry - component * GridSize(f), own = node >= 0 && node < GridSize(f);
  Real      factors[3][2];

  FOR (d, 3)
    FOR (order, 2) {
      const int place = node / (d == 2 ? f.grid * f.grid : d ? f.grid : 1) % f.grid;

      factors[d][order] = ZERO; /* a sum, as a look-up would move the polynomials out of registers */
      FOR (n, f.grid) factors[d][order] += Splat(place == n) * p->at[d][order][n];
    }
  FOR (k, 4)
    result[k] = own ? SignLanes(cell, f, IndexOf(cell, f, component, node)) * factors[0][k == 1] * factors[1][k == 2] *
                          factors[2][k == 3]
                    : Splat(0);
}

/* An input's scratch is [component][grid node], and for a dense basis then [component][node]. */
INLINE void Load(Cell cell, Field f, int stage)
{
  const int     nodal = f.scratch + (f.kind == FIELD_DENSE ? f.components * GridSize(f) : 0);
  const double *table = cell.arguments->field[f.number].table;

  if (!HasBasis(f) || IsUnitVector(f)) return;
  FOR (c, f.components) {
    if (stage == 0) {
      FOR_ITEMS (node, NodesOf(f)) Scratch(nodal + c * NodesOf(f) + node) = Gather(cell, f, c, node, 0);
    } else if (f.kind == FIELD_DENSE) {
      FOR_ITEMS (at, GridSize(f)) {
        Real sum = ZERO;

        for (int n = 0; n < f.nodes; n++)
          sum += LoadShared(table + n * GridSize(f) + at) * Scratch(nodal + c * f.nodes + n);
        Scratch(f.scratch + c * GridSize(f) + at) = sum;
      }
    }
  }
}

INLINE void ReadPoint(Cell cell, Field f, const Point *point, Real *in)
{
  const double *data = cell.arguments->field[f.number].data;
  Polynomials   p;

  if (HasBasis(f)) Tabulate(f, point, &p);
  FOR (c, f.components) {
    Real *own = in + f.offset + c * f.channels, result[4] = {ZERO, ZERO, ZERO, ZERO};

    if (IsUnitVector(f)) EvaluateOne(cell, f, &p, c, result);
    else if (HasBasis(f)) Evaluate(cell, f, &p, f.scratch + c * GridSize(f), 0, result);
    FOR (k, f.channels) own[k] = HasBasis(f) ? result[f.low + k] : ZERO;
    if (f.kind == FIELD_POINT)
      FOR_LANES (lane)
        LANE(own[0], lane) = WRITES_POINTS ? data[(long long)point->origin[lane] * f.components + c]
                                           : LoadShared(data + (long long)point->origin[lane] * f.components + c);
  }
}

/* A diagonal has the products of the polynomials, unless its basis is dense. */
INLINE int OrdersOf(Field f)
{
  return 1 + (DIAGONAL && f.kind == FIELD_DENSE ? f.high / 2 : f.high);
}

INLINE int RecordOf(Field f, int record, int d, int order, int n)
{
  return RECORDS + record * RECORD_SIZE + f.record + (d * f.grid + n) * OrdersOf(f) + order;
}

INLINE int ValuesOf(Field f, int record)
{
  return RecordOf(f, record, DIM, 0, 0);
}

INLINE void WritePoint(Cell cell, Field f, const Point *point, const Real *out)
{
  Polynomials p;

  FOR (c, f.kind == FIELD_POINT ? f.components : 0)
    FOR_LANES (lane)
      if (THREAD(cell) + lane < point->count)
        cell.arguments->field[f.number].data[(long long)point->origin[lane] * f.components + c] =
            LANE(out[f.offset + c], lane);
  if (!HasBasis(f)) return;
  Tabulate(f, point, &p);
  FOR (d, DIM)
    FOR (n, f.grid)
      FOR (order, OrdersOf(f))
        Scratch(RecordOf(f, THREAD(cell), d, order, n)) =
            DIAGONAL && f.kind == FIELD_TENSOR ? p.at[d][order > 0][n] * p.at[d][order > 1][n] : p.at[d][order][n];
  FOR (k, f.components * f.channels) Scratch(ValuesOf(f, THREAD(cell)) + k) = KeepLive(point->count, out[f.offset + k]);
}

/* An output's scratch is [sharer][component][grid node]; that of a dense diagonal is [sharer][node]. */
INLINE int ItemsOf(Field f)
{
  return DIAGONAL && f.kind == FIELD_DENSE ? f.nodes : GridLines(f);
}

INLINE int SumsOf(Field f)
{
  return DIAGONAL && f.kind == FIELD_DENSE ? f.nodes : f.components * GridSize(f);
}

INLINE void Clear(Cell cell, Field f, int unused)
{
  if (HasBasis(f))
    FOR_ITEMS (k, Sharers(ItemsOf(f)) * SumsOf(f)) Scratch(f.scratch + k) = Splat(0);
}

INLINE void SumLine(Cell cell, Field f, int line, int sharer, int records)
{
  const int first = f.scratch + sharer * SumsOf(f) + line;
  Real      sums[MAX_COMPONENTS][MAX_NODES];

  FOR (c, f.components)
    FOR (n, f.grid) sums[c][n] = Scratch(first + c * GridSize(f) + n * GridLines(f));
  for (int record = sharer; record < records; record += Sharers(GridLines(f)))
    FOR (c, f.components)
      FOR (x, f.high + 1) {
        Real factor = ZERO;

        FOR (z, DIM == 3 ? f.high + 1 : 1) {
          Real part = ZERO;

          FOR (y, DIM >= 2 ? f.high + 1 : 1)
            if (x + y + z >= f.low && x + y + z <= f.high)
              part += Scratch(ValuesOf(f, record) + RowOf(f, c, x, y, z)) *
                      (DIM >= 2 ? Scratch(RecordOf(f, record, 1, y, line % f.grid)) : Splat(1));
          if (x + z <= f.high)
            factor += part * (DIM == 3 ? Scratch(RecordOf(f, record, 2, z, line / f.grid)) : Splat(1));
        }
        if (DIM > 1 || x >= f.low)
          FOR (n, f.grid) sums[c][n] += factor * Scratch(RecordOf(f, record, 0, x, n));
      }
  FOR (c, f.components)
    FOR (n, f.grid) Scratch(first + c * GridSize(f) + n * GridLines(f)) = sums[c][n];
}

INLINE void SumSquares(Cell cell, Field f, int node, int sharer, int records)
{
  const int low = f.low / 2, channels = (f.high ? 1 + DIM : 1) - low;

  for (int record = sharer; record < records; record += Sharers(f.nodes)) {
    Polynomials p;
    Real        own[4], sum = ZERO;

    FOR (k, 3 * 2)
      FOR (n, f.grid)
        p.at[k / 2][k % 2][n] =
            k / 2 < DIM && k % 2 < OrdersOf(f) ? Scratch(RecordOf(f, record, k / 2, k % 2, n)) : Splat(k % 2 == 0);
    Evaluate(cell, f, &p, -1, cell.arguments->field[f.number].table + node * GridSize(f), own);
    FOR (b, channels)
      FOR (a, b + 1) sum += Scratch(ValuesOf(f, record) + SYMMETRIC(a, b)) * own[low + a] * own[low + b];
    Scratch(f.scratch + sharer * f.nodes + node) += sum;
  }
}

INLINE void Accumulate(Cell cell, Field f, int records)
{
  if (HasBasis(f))
    FOR_ITEMS (item, Sharers(ItemsOf(f)) * ItemsOf(f)) {
      if (DIAGONAL && f.kind == FIELD_DENSE) SumSquares(cell, f, item % f.nodes, item / f.nodes, records);
      else SumLine(cell, f, item % GridLines(f), item / GridLines(f), records);
    }
}

/* The sums are stored with the lines fastest, so that neighbouring threads use neighbouring banks. */
INLINE Real Total(Cell cell, Field f, int component, int at)
{
  const int place =
      DIAGONAL && f.kind == FIELD_DENSE ? at : component * GridSize(f) + at % f.grid * GridLines(f) + at / f.grid;
  Real sum = ZERO;

  FOR (sharer, Sharers(ItemsOf(f))) sum += Scratch(f.scratch + sharer * SumsOf(f) + place);
  return sum;
}

INLINE void Store(Cell cell, Field f, int unused)
{
  const double *table = cell.arguments->field[f.number].table;

  FOR (c, HasBasis(f) ? f.components : 0)
    FOR_ITEMS (node, NodesOf(f)) {
      Real sum = ZERO;

      if (f.kind == FIELD_TENSOR || DIAGONAL) sum = Total(cell, f, c, node);
      else
        for (int at = 0; at < GridSize(f); at++)
          sum += LoadShared(table + node * GridSize(f) + at) * Total(cell, f, c, at);
      Scatter(cell, f, c, node, 0, sum);
    }
}

/* Threads and lanes past the last point repeat it. */
INLINE void FindPoint(Cell cell, int first, int end, Point *point)
{
  point->count = end - first < CHUNK ? end - first : CHUNK;
  FOR (d, 3) point->xi[d] = ZERO;
  FOR_LANES (lane) {
    const long long at = THREAD(cell) + lane < point->count ? first + THREAD(cell) + lane : end - 1;

    point->origin[lane] = cell.arguments->origins[at];
    FOR (d, DIM) LANE(point->xi[d], lane) = LoadShared(cell.arguments->coordinates + at * DIM + d);
  }
}

INLINE void ProcessPoint(Cell cell, const Point *point, Geometry *g)
{
  Real in[NUM_IN], out[NUM_WRITTEN];

  INPUTS(ReadPoint, point, in)
  GeometryOfPlane(cell, point->xi[1], g);
  GeometryOfLine(cell, point->xi[2], g);
  GeometryOfPoint(point->xi[0], Splat(1), in, g);
  RunPointwise(cell, g, in, out);
  OUTPUTS(WritePoint, point, out)
}

/* The launch counts the cloud's pieces; where the results are stored and not added, it counts cells. */
INLINE void ProcessCell(Cell cell)
{
  const int *range = cell.arguments->starts + (ENTRIES || DETERMINISTIC ? cell.batch : 3 * cell.batch + 1);
  const int  start = range[0], end = range[1];
  Geometry   g;

  if (!ENTRIES && !DETERMINISTIC) cell.batch = range[-1];
  INPUTS(Load, 0)
  OUTPUTS(Clear, 0)
  BARRIER;
  INPUTS(Load, 1)
  if (STAGES_IN > 1) BARRIER;
  GeometryOfCell(cell, &g);
  for (int first = start; first < end; first += CHUNK) {
    Point point;

    FindPoint(cell, first, end, &point);
    ProcessPoint(cell, &point, &g);
    BARRIER;
    OUTPUTS(Accumulate, WIDTH > 1 ? 1 : point.count)
    BARRIER;
  }
  OUTPUTS(Store, 0)
}
