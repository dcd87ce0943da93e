/* From the coordinates of material points to those on the reference cell, by Newton's method on each cell's own map;
   and how many points each cell has. The host defines DIM, EMBED, SIMPLEX as SimplexDimension() gives it, CELL_NUMBER
   as the type of a PetscInt, and NODES in one direction of a map, which is 0 if the points are on the reference cell
   already. */
#include "interface/loops.h"
#include "interface/slots.h"
#include "vector/loop.h"

#ifdef __CUDACC__
#define FOR(i, count)   _Pragma("unroll") for (int i = 0; i < (count); i++)
#define RINT            rint
#define TAKE_NEXT(at)   atomicAdd(&(at), 1)
#define RAISE(at, what) atomicMax(&(at), what)
#else
#define FOR(i, count)   _Pragma("GCC unroll 4") for (int i = 0; i < (count); i++)
#define RINT            __builtin_rint
#define TAKE_NEXT(at)   (at)++
#define RAISE(at, what) ((at) = (at) > (what) ? (at) : (what))
#endif

/* How far outside its cell a point may be, as a share of half the cell. PETSc's point location is looser than
   round-off. */
#define SLACK 1e-6

INLINE int IsInside(const double *xi)
{
  double sum    = 0;
  int    inside = 1;

  FOR (d, DIM) inside &= MAGNITUDE(xi[d]) <= 1 + SLACK, sum += d < SIMPLEX ? xi[d] + 1 : 0;
  return inside && sum <= 2 + SLACK;
}

#if NODES
enum { ALONG_Y = DIM > 1 ? NODES : 1, ALONG_Z = DIM > 2 ? NODES : 1, MAP_SIZE = NODES * ALONG_Y * ALONG_Z };

/* map is [coordinate][value, gradient]. */
INLINE void Evaluate(const LocateArguments *a, const double *values, const double *xi, double (*map)[4])
{
  double lines[3][NODES][2];

  FOR (d, 3)
    FOR (n, NODES) {
      double value = d < DIM ? a->factors[n] : 1, slope = 0;

      FOR (m, NODES)
        if (m != n && d < DIM) slope = slope * (xi[d] - a->nodes[m]) + value, value *= xi[d] - a->nodes[m];
      lines[d][n][0] = value, lines[d][n][1] = slope;
    }
  FOR (e, EMBED) {
    FOR (k, 4) map[e][k] = 0;
    for (int z = 0; z < ALONG_Z; z++) {
      double plane[3] = {0, 0, 0};

      FOR (y, ALONG_Y) {
        double line[2] = {0, 0};

        FOR (x, NODES)
          FOR (k, 2) line[k] += lines[0][x][k] * values[e * MAP_SIZE + (z * ALONG_Y + y) * NODES + x];
        FOR (k, 3) plane[k] += line[k == 1] * lines[1][y][k == 2];
      }
      FOR (k, 4) map[e][k] += plane[k % 3] * lines[2][z][k == 3];
    }
  }
}

/* The least-squares step, which also serves surfaces and curves. */
INLINE void SolveStep(double (*map)[4], const double *miss, double *step)
{
  double m[DIM][DIM + 1];

  FOR (i, DIM)
    FOR (j, DIM + 1) {
      m[i][j] = 0;
      FOR (e, EMBED) m[i][j] += map[e][1 + i] * (j < DIM ? map[e][1 + j % DIM] : miss[e]);
    }
  FOR (k, DIM) {
    const double inverse = 1 / m[k][k];

    FOR (j, DIM + 1) m[k][j] *= inverse;
    FOR (i, DIM) {
      const double factor = i == k ? 0 : m[i][k];

      FOR (j, DIM + 1) m[i][j] -= factor * m[k][j];
    }
  }
  FOR (i, DIM) step[i] = m[i][DIM];
}

/* Returns whether it has converged. */
INLINE int Invert(const LocateArguments *a, const double *values, const double *x, double *xi)
{
  double target[EMBED], miss[EMBED], map[EMBED][4], step[DIM], length = 1, distance = 0, extent = 0;

  FOR (d, DIM) xi[d] = d < SIMPLEX ? 2.0 / (SIMPLEX + 1) - 1 : 0;
  for (int iteration = 0; iteration < 50 && length > 1e-9; iteration++) {
    Evaluate(a, values, xi, map);
    FOR (e, EMBED) {
      const double period = a->periods[e];

      if (!iteration) target[e] = period > 0 ? x[e] - period * RINT((x[e] - map[e][0]) / period) : x[e];
      miss[e] = target[e] - map[e][0];
    }
    SolveStep(map, miss, step);
    length = 0;
    FOR (d, DIM) {
      const double next = xi[d] + step[d];

      length += MAGNITUDE(step[d]);
      xi[d] = next < -1.25 ? -1.25 : next > 1.25 ? 1.25 : next;
    }
  }
  FOR (e, EMBED) distance += MAGNITUDE(miss[e]), extent += MAGNITUDE(map[e][1]);
  return length <= SLACK && (EMBED == DIM || distance <= 0.1 * extent);
}
#endif

KERNEL(ceedgen_locate, LocateArguments)
{
  FOR_EACH (p, a.count) {
    const long long given = ((const CELL_NUMBER *)a.cells)[p];
    const int       known = given >= a.firstCell && given - a.firstCell < a.numCells;
    const int       cell  = known ? a.places[given - a.firstCell] : 0;
    double          xi[3] = {0, 0, 0};
    int             fits  = known;

#if NODES
    if (known) fits = Invert(&a, a.maps + (long long)cell * (EMBED * MAP_SIZE), a.x + p * EMBED, xi);
#else
    FOR (d, DIM) xi[d] = a.x[p * DIM + d];
#endif
    if (!fits || !IsInside(xi)) {
      RAISE(a.counts[a.numCells], 0x7fffffff - (int)p);
      continue;
    }
    FOR (d, DIM) a.xi[p * DIM + d] = xi[d];
    a.found[p].cell = cell;
    a.found[p].rank = TAKE_NEXT(a.counts[cell]);
  }
}
