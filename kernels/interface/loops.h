/* What the host and the kernels agree on, for the loops in vector/ that fill arrays. */
#pragma once

#include "interface/arguments.h"

/* For vector/nodes.h. Component c at node n goes to out[offsets[n width + c]], or nowhere if that offset is negative;
   without offsets, to out[n width + c]. */
typedef struct {
  long long     count;
  const double *coordinates; /* [node][3] */
  const double *parameters;
  const int    *offsets;
  double       *out;
  int          *failed;
} NodeArguments;

/* For vector/scatter.h: out[offsets[k]] = values[k % period], where that offset is not negative. */
typedef struct {
  long long     count, period;
  const int    *offsets;
  const double *values;
  double       *out;
} ScatterArguments;

/* For vector/entries.h: to[offsets[k]] gets, or has added, from[offsets[k]]. */
typedef struct {
  long long     count;
  int           add;
  const int    *offsets;
  const double *from;
  double       *to;
} EntriesArguments;

/* For vector/parts.h: parts[j] is the sum of the values whose number is j modulo numParts. */
typedef struct {
  long long     count, numParts;
  const double *values;
  double       *parts;
} PartsArguments;

/* For vector/rebatch.h. Both arrays are [batch][width][lane], and `count` is the size of `to`. */
typedef struct {
  long long     count, numCells;
  int           width, fromLanes, toLanes;
  const double *from;
  double       *to;
} RebatchArguments;

/* For vector/runs.h. A batch has `size` indices. Without `runs`, the second step only counts them, into firstRuns. */
enum { RANK_INDICES, LIST_RUNS };

typedef struct {
  long long       count; /* of indices, or of batches */
  int             step, size;
  const int      *indices;
  int            *sorted, *firstRuns;
  unsigned short *ranks;
  IndexRun       *runs;
} RunsArguments;

/* For vector/localglobal.h: between local[k] and the entry that indices[k] refers to. Inserting leaves out ghosts;
   setting does not, and if there are none, it can multiply the entries by factors. Setting a local vector also zeroes
   what has no entry. */
enum { MOVE_TO_LOCAL, MOVE_SET_LOCAL, MOVE_ADD_TO_GLOBAL, MOVE_INSERT_IN_GLOBAL, MOVE_SET_GLOBAL };
enum { MOVES_AT_ONCE = 4 }; /* by one thread */

typedef struct {
  long long     count;
  int           move;
  const int    *indices;
  double       *local, *owned, *ghosts;
  const double *factors;
} LocalGlobalArguments;

/* For vector/schwarz.h. The arrays of the cells are [batch][component][entry][lane]. */
enum { MAX_SCHWARZ_NODES = 17 };

typedef struct {
  long long     count; /* of components, in all lanes */
  int           dim, nodes, components, indexSets, lanes;
  double        scale;                                                 /* of the energies */
  double        stiffness[MAX_SCHWARZ_NODES], mass[MAX_SCHWARZ_NODES]; /* the diagonals in one direction */
  const int    *index;
  const double *owned, *ghosts; /* the matrix's diagonal */
  double       *coefficients, *weights;
} SchwarzArguments;

/* For vector/sparse.h: y = ofY y + ofX x + gain factors (b - A x); or, transposed, y += A^T x. What is NULL counts as
   0, but as 1 for the factors. */
typedef struct {
  long long     numRows;
  int           team, transpose; /* the first: threads for a row, a power of 2 up to 32 */
  const int    *starts, *columns;
  const double *values, *x, *b, *factors;
  double       *y, ofY, ofX, gain;
} SparseArguments;

/* For vector/precision.h: `count` numbers times a scale, or indices, to or from single precision. With `lanes`, they
   are [batch][width][lanes], each two batches become one, and `count` is that of the runs of lanes that result. */
enum { DOUBLES_TO_FLOATS, FLOATS_TO_DOUBLES, INDICES_TO_INDICES };

typedef struct {
  long long   count, numBatches;
  int         conversion, width, lanes;
  double      scale;
  const void *from;
  void       *to;
} PrecisionArguments;

/* For vector/ghostsums.h: owned[entries[k]] gets the values from starts[k] to starts[k + 1] added. */
typedef struct {
  long long    count;
  const int   *entries, *starts;
  const float *values;
  float       *owned;
} GhostSumArguments;

/* For vector/locate.h and vector/sortpoints.h, which take material points as they were given. */
enum { MAX_MAP_NODES = 32 };

typedef struct {
  int cell, rank; /* its cell's place in the domain, and its own among the points of that cell */
} PointPlace;

typedef struct {
  long long     count, firstCell, numCells;
  const void   *cells;    /* of each point, in the mesh, as PetscInts */
  const int    *places;   /* in the domain, of each cell from the first */
  const double *x, *maps; /* [point][coordinate]; [cell][coordinate][node], on a grid of the reference cube */
  double        nodes[MAX_MAP_NODES], factors[MAX_MAP_NODES]; /* of a line; they make a Lagrange polynomial 1 there */
  double        periods[3];
  double       *xi;
  PointPlace   *found;
  int          *counts; /* of each cell's points; and then INT_MAX less the first point that is in no cell, or 0 */
} LocateArguments;

typedef struct {
  long long         count;
  int               dim;
  const PointPlace *found;
  const int        *starts;
  const double     *xi;
  int              *origins;
  double           *sorted;
} SortPointsArguments;

/* For vector/noise.h. */
typedef struct {
  long long count, first;
  double   *out;
} NoiseArguments;

#ifdef __CUDACC__
#define ON_EITHER_SIDE __device__
#else
#define ON_EITHER_SIDE
#endif

/* In (-1, 1). */
static inline ON_EITHER_SIDE double NoiseAt(long long index)
{
  unsigned long long bits = ((unsigned long long)index + 1) * 0x9e3779b97f4a7c15U;

  for (int round = 0; round < 2; round++) bits = (bits ^ bits >> 31) * 0xd6e8feb86659fd93U;
  return (double)(long long)(bits >> 11) / (double)(1LL << 52) - 1;
}
