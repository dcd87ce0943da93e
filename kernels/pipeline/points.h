/* What happens to a cell that holds any number of points, anywhere in it. A batch is one cell. Its points are taken
   CHUNK at a time, one for each thread on a GPU and one for each lane on a CPU, so nothing here depends on their
   number.

   once     gather the nodal values into scratch
   a chunk  each point evaluates the 1D polynomials, the fields and the pointwise function, and leaves a record with its
            polynomials and its outputs; then each line of nodes sums over the records
   once     scatter the sums

   A dense basis is a combination of the modes of basis/modes.h, with the table [node][mode]. It leaves no record: each
   thread or lane has sums of its own for all modes. */
#pragma once

#include "pipeline/common.h"
#include "basis/modes.h"

#define CHUNK (CELL_THREADS * SIMD_WIDTH)

typedef struct {
  int  count, origin[SIMD_WIDTH]; /* the points in this chunk; this thread's numbers in the user's arrays */
  Real xi[3];
} PointChunk;

/* [direction][order of derivative][node] */
typedef struct {
  Real at[3][3][MAX_NODES];
} Polynomials;

INLINE int GridLines(const Field *f)
{
  return DIM == 1 ? 1 : DIM == 2 ? f->grid : f->grid * f->grid;
}

/* The threads that share a line of nodes, each with sums of its own. */
INLINE int ThreadsPerLine(int items)
{
  return CELL_THREADS >= items ? CELL_THREADS / items : 1;
}

INLINE int HasBasis(const Field *f)
{
  return f->kind == FIELD_TENSOR || f->kind == FIELD_DENSE;
}

/* The products of x - x_m over the nodes before n and over those after it, with their derivatives. Tables[] has the
   nodes, and then the factors that make each polynomial 1 at its own. */
INLINE void Tabulate(const Field *f, const PointChunk *point, Polynomials *p)
{
  FOR (d, 3) {
    Real before[2] = {Splat(1), ZERO}, after[2] = {Splat(1), ZERO};

    FOR (n, f->grid) {
      const Real offset = point->xi[d] - TableValue(f->table + n, 0);

      p->at[d][0][n] = d < DIM ? before[0] * TableValue(f->table + f->grid + n, 0) : Splat(1);
      p->at[d][1][n] = d < DIM && n ? before[1] * TableValue(f->table + f->grid + n, 0) : ZERO;
      before[1]      = n ? before[1] * offset + before[0] : before[0];
      before[0] *= offset;
    }
    FOR (m, d < DIM ? f->grid - 1 : 0) {
      const int  n      = f->grid - 2 - m;
      const Real offset = point->xi[d] - TableValue(f->table + n + 1, 0);

      after[1] = m ? after[1] * offset + after[0] : after[0];
      after[0] *= offset;
      p->at[d][1][n] = (n ? p->at[d][1][n] * after[0] : ZERO) + p->at[d][0][n] * after[1];
      p->at[d][0][n] *= after[0];
    }
  }
}

/* The value and the gradient of the polynomial whose values on the grid are in scratch. */
INLINE void Evaluate(Cell cell, const Field *f, const Polynomials *p, int scratch, Real *result)
{
  FOR (k, 4) result[k] = ZERO;
  FOR_COMPONENTS (z, DIM == 3 ? f->grid : 1) {
    Real plane[3] = {ZERO, ZERO, ZERO};

    FOR (y, DIM >= 2 ? f->grid : 1) {
      Real line[2] = {ZERO, ZERO};

      FOR (x, f->grid) {
        const Real value = Scratch(scratch + (z * f->grid + y) * f->grid + x);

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
INLINE int IsUnitVector(const Field *f)
{
  return ELEMENT_MATRIX && f->active && f->kind == FIELD_TENSOR;
}

INLINE void EvaluateOne(Cell cell, const Field *f, const Polynomials *p, int component, Real *result)
{
  const int node = cell.column - f->entry - component * f->modes, own = node >= 0 && node < f->modes;
  Real      factors[3][2];

  FOR (d, 3)
    FOR (order, 2) {
      const int place = node / (d == 2 ? f->grid * f->grid : d ? f->grid : 1) % f->grid;

      factors[d][order] = ZERO; /* a sum, as a look-up would move the polynomials out of registers */
      FOR (n, f->grid) factors[d][order] += Splat(place == n) * p->at[d][order][n];
    }
  FOR (k, 4)
    result[k] = own ? SignLanes(cell, f, IndexOf(cell, f, component, node)) * factors[0][k == 1] * factors[1][k == 2] *
                          factors[2][k == 3]
                    : Splat(0);
}

/* An input's scratch is [component][mode], and for a dense basis then [component][node]. */
INLINE void LoadNodes(Cell cell, const Field *f, int stage)
{
  const int     nodal = f->scratch + (f->kind == FIELD_DENSE ? f->components * f->modes : 0);
  const double *table = cell.arguments->field[f->number].table;

  if (IsUnitVector(f)) return;
  FOR (c, f->components) {
    if (stage == 0) {
      FOR_ITEMS (node, NodesOf(f)) Scratch(nodal + c * NodesOf(f) + node) = Gather(cell, f, c, node, 0);
    } else if (f->kind == FIELD_DENSE) {
      FOR_ITEMS (at, f->modes) {
        Real sum = ZERO;

        for (int n = 0; n < f->nodes; n++)
          sum += LoadReadOnly(table + n * f->modes + at) * Scratch(nodal + c * f->nodes + n);
        Scratch(f->scratch + c * f->modes + at) = sum;
      }
    }
  }
}

INLINE void ReadPoint(Cell cell, const Field *f, const PointChunk *point, Real *in)
{
  const double *data = cell.arguments->field[f->number].data;
  Polynomials   p;
  Real          values[MAX_COMPONENTS][4];

  if (f->kind == FIELD_TENSOR) Tabulate(f, point, &p);
  if (f->kind == FIELD_DENSE) WalkModes(cell, f, InScratch(f, 0, 1), 0, point->xi, values);
  FOR (c, f->components) {
    Real *own = in + f->offset + c * f->channels, result[4] = {ZERO, ZERO, ZERO, ZERO};

    if (IsUnitVector(f)) EvaluateOne(cell, f, &p, c, result);
    else if (f->kind == FIELD_TENSOR) Evaluate(cell, f, &p, f->scratch + c * f->modes, result);
    FOR (k, f->channels)
      own[k] = f->kind == FIELD_DENSE ? values[c][f->low + k] : HasBasis(f) ? result[f->low + k] : ZERO;
    if (f->kind == FIELD_POINT)
      FOR_LANES (lane)
        LANE(own[0], lane) = WRITES_POINTS ? data[(long long)point->origin[lane] * f->components + c]
                                           : LoadReadOnly(data + (long long)point->origin[lane] * f->components + c);
  }
}

INLINE int RecordOf(const Field *f, int record, int d, int order, int n)
{
  return FIRST_RECORD + record * RECORD_SIZE + f->record + (d * f->grid + n) * (1 + f->high) + order;
}

INLINE int ValuesOf(const Field *f, int record)
{
  return RecordOf(f, record, DIM, 0, 0);
}

/* A dense output's scratch is [component][mode][thread], and that of its diagonal [node][thread]. */
#define SUM_STRIDE (CELL_THREADS | 1)

INLINE void AddToModes(Cell cell, const Field *f, const PointChunk *point, const Real *out)
{
  Real values[MAX_COMPONENTS][4];

  FOR (c, f->components)
    FOR (k, f->channels) values[c][f->low + k] = KeepLive(point->count, out[c * f->channels + k]);
  WalkModes(cell, f, InScratch(f, THREAD(cell), SUM_STRIDE), 1, point->xi, values);
}

INLINE void AddSquares(Cell cell, const Field *f, const PointChunk *point, const Real *pairs)
{
  const int     low = f->low / 2, channels = (f->high ? 1 + DIM : 1) - low;
  const double *table = cell.arguments->field[f->number].table;

  NO_UNROLL for (int node = 0; node < f->nodes; node++)
  {
    Real own[1][4], sum = ZERO;

    WalkModes(cell, f, InTable(table + node * f->modes), 0, point->xi, own);
    FOR (b, channels)
      FOR (a, b + 1) sum += pairs[SYMMETRIC(a, b)] * own[0][low + a] * own[0][low + b];
    Scratch(f->scratch + node * SUM_STRIDE + THREAD(cell)) += KeepLive(point->count, sum);
  }
}

/* A diagonal's record has the products of the polynomials. */
INLINE void WritePoint(Cell cell, const Field *f, const PointChunk *point, const Real *out)
{
  Polynomials p;

  FOR (c, f->kind == FIELD_POINT ? f->components : 0)
    FOR_LANES (lane)
      if (THREAD(cell) + lane < point->count)
        cell.arguments->field[f->number].data[(long long)point->origin[lane] * f->components + c] =
            LANE(out[f->offset + c], lane);
  if (f->kind == FIELD_DENSE && THREAD(cell) < point->count) {
    if (DIAGONAL) AddSquares(cell, f, point, out + f->offset);
    else AddToModes(cell, f, point, out + f->offset);
  }
  if (f->kind != FIELD_TENSOR) return;
  Tabulate(f, point, &p);
  FOR (d, DIM)
    FOR (n, f->grid)
      FOR (order, 1 + f->high)
        Scratch(RecordOf(f, THREAD(cell), d, order, n)) =
            DIAGONAL ? p.at[d][order > 0][n] * p.at[d][order > 1][n] : p.at[d][order][n];
  FOR (k, f->components * f->channels)
    Scratch(ValuesOf(f, THREAD(cell)) + k) = KeepLive(point->count, out[f->offset + k]);
}

/* The scratch of any other output is [turn][component][grid node]. */
INLINE int SumsOf(const Field *f)
{
  return DIAGONAL && f->kind == FIELD_DENSE ? f->nodes : f->components * f->modes;
}

INLINE void ClearSums(Cell cell, const Field *f, int unused)
{
  FOR_ITEMS (k, (f->kind == FIELD_DENSE ? SUM_STRIDE : ThreadsPerLine(GridLines(f))) * SumsOf(f))
    Scratch(f->scratch + k) = Splat(0);
}

INLINE void SumLine(Cell cell, const Field *f, int line, int turn, int records)
{
  const int first = f->scratch + turn * SumsOf(f) + line;
  Real      sums[MAX_COMPONENTS][MAX_NODES];

  FOR (c, f->components)
    FOR (n, f->grid) sums[c][n] = Scratch(first + c * f->modes + n * GridLines(f));
  for (int record = turn; record < records; record += ThreadsPerLine(GridLines(f)))
    FOR (c, f->components)
      FOR (x, f->high + 1) {
        Real factor = ZERO;

        FOR (z, DIM == 3 ? f->high + 1 : 1) {
          Real part = ZERO;

          FOR (y, DIM >= 2 ? f->high + 1 : 1)
            if (x + y + z >= f->low && x + y + z <= f->high)
              part += Scratch(ValuesOf(f, record) + RowOf(f, c, 0, x, y, z)) *
                      (DIM >= 2 ? Scratch(RecordOf(f, record, 1, y, line % f->grid)) : Splat(1));
          if (x + z <= f->high)
            factor += part * (DIM == 3 ? Scratch(RecordOf(f, record, 2, z, line / f->grid)) : Splat(1));
        }
        if (DIM > 1 || x >= f->low)
          FOR (n, f->grid) sums[c][n] += factor * Scratch(RecordOf(f, record, 0, x, n));
      }
  FOR (c, f->components)
    FOR (n, f->grid) Scratch(first + c * f->modes + n * GridLines(f)) = sums[c][n];
}

INLINE void Accumulate(Cell cell, const Field *f, int records)
{
  FOR_ITEMS (item, ThreadsPerLine(GridLines(f)) * GridLines(f))
    SumLine(cell, f, item % GridLines(f), item / GridLines(f), records);
}

/* The first thread's sums become those of all. */
INLINE void AddThreads(Cell cell, const Field *f, int unused)
{
  if (CELL_THREADS > 1)
    FOR_ITEMS (k, SumsOf(f)) {
      Real sum = ZERO;

      FOR (thread, CELL_THREADS) sum += Scratch(f->scratch + k * SUM_STRIDE + thread);
      Scratch(f->scratch + k * SUM_STRIDE) = sum;
    }
}

/* The sums on a grid are stored with the lines fastest, so that neighbouring threads use neighbouring banks. */
INLINE void StoreNodes(Cell cell, const Field *f, int unused)
{
  const double *table = cell.arguments->field[f->number].table;

  FOR (c, f->components)
    FOR_ITEMS (node, NodesOf(f)) {
      Real sum = ZERO;

      if (f->kind == FIELD_TENSOR) {
        FOR (turn, ThreadsPerLine(GridLines(f)))
          sum += Scratch(f->scratch + turn * SumsOf(f) + c * f->modes + node % f->grid * GridLines(f) + node / f->grid);
      } else if (DIAGONAL) sum = Scratch(f->scratch + node * SUM_STRIDE);
      else
        for (int at = 0; at < f->modes; at++)
          sum += LoadReadOnly(table + node * f->modes + at) * Scratch(f->scratch + (c * f->modes + at) * SUM_STRIDE);
      Scatter(cell, f, c, node, 0, sum);
    }
}

/* Threads and lanes past the last point repeat it. */
INLINE void FindPoint(Cell cell, int first, int end, PointChunk *point)
{
  point->count = end - first < CHUNK ? end - first : CHUNK;
  FOR (d, 3) point->xi[d] = ZERO;
  FOR_LANES (lane) {
    const long long at = THREAD(cell) + lane < point->count ? first + THREAD(cell) + lane : end - 1;

    point->origin[lane] = cell.arguments->origins[at];
    FOR (d, DIM) LANE(point->xi[d], lane) = LoadReadOnly(cell.arguments->coordinates + at * DIM + d);
  }
}

INLINE void ProcessPoint(Cell cell, const PointChunk *point, PointGeometry *g)
{
  Real in[NUM_IN], out[NUM_WRITTEN];

  INPUTS(ReadPoint, point, in)
  GeometryOfPlane(cell, point->xi[1], g);
  GeometryOfLine(cell, point->xi[2], g);
  GeometryOfPoint(point->xi[0], Splat(1), in, g);
  RunPointwise(cell, point->origin[0], cell.arguments->row, cell.arguments->column, g, in, out);
  OUTPUTS(WritePoint, point, out)
}

/* The launch counts the cloud's pieces; where the results are stored and not added, it counts cells. */
INLINE void ProcessCell(Cell cell)
{
  const int    *range = cell.arguments->starts + (ELEMENT_MATRIX || DETERMINISTIC ? cell.batch : 3 * cell.batch + 1);
  const int     start = range[0], end = range[1];
  PointGeometry g;

  if (!ELEMENT_MATRIX && !DETERMINISTIC) cell.batch = range[-1];
  INPUTS_OF(TENSOR | DENSE, LoadNodes, 0)
  OUTPUTS_OF(TENSOR | DENSE, ClearSums, 0)
  BARRIER;
  INPUTS_OF(TENSOR | DENSE, LoadNodes, 1)
  if (STAGES_IN > 1) BARRIER;
  GeometryOfCell(cell, &g);
  for (int first = start; first < end; first += CHUNK) {
    PointChunk point;

    FindPoint(cell, first, end, &point);
    ProcessPoint(cell, &point, &g);
    BARRIER;
    OUTPUTS_OF(TENSOR, Accumulate, SIMD_WIDTH > 1 ? 1 : point.count)
    BARRIER;
  }
  OUTPUTS_OF(DENSE, AddThreads, 0)
  if (STAGES_OUT > 1) BARRIER;
  OUTPUTS_OF(TENSOR | DENSE, StoreNodes, 0)
}
