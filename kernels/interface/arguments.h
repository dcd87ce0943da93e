/* What the host and the kernels agree on.

   Cells are processed in batches of BATCH_CELLS, and every array that has data for each cell is laid out as
   [batch][entry][lane]. The points of a tensor rule are numbered with x slowest, and its nodes with x fastest. */
#pragma once

enum { MAX_FIELDS = 72 };

/* What a kernel's arrays hold. The host passes the addresses of floats as those of doubles. */
#if defined(SINGLE) && SINGLE
typedef float Number;
#else
typedef double Number;
#endif

/* A kernel that has a user's text has this before it, and then the number of points that the text gets at once. */
#define USER_TEXT "#define CEEDGEN_Q"

/* An enum or a struct that the emitter prints by name. It defines SPELLING to get the names as a string. */
#ifndef SPELLING
#define SPELLING(name, ...)
#endif
#define PRINTED_ENUM(name, ...) SPELLING(name, __VA_ARGS__) enum { __VA_ARGS__ }
#define PRINTED_STRUCT(Type, ...) \
  SPELLING(Type, __VA_ARGS__) \
  typedef struct { \
    int __VA_ARGS__; \
  } Type

/* Where the values of a field at a point come from, or go to. */
PRINTED_ENUM(fieldKind, FIELD_ABSENT, /* zeros in, nothing out */
             FIELD_TENSOR,            /* a restriction and a basis that is applied one direction at a time */
             FIELD_DENSE,             /* a restriction and a table */
             FIELD_NODAL,             /* a restriction whose nodes are the points */
             FIELD_POINT,             /* an array with entries [component][point] */
             FIELD_CELL,              /* an array with entries [component] */
             FIELD_UNIFORM            /* an array [component] for all cells */
);

/* How a basis is carried from the reference cell to a cell. */
PRINTED_ENUM(map, MAP_IDENTITY, MAP_COVARIANT, MAP_CONTRAVARIANT);

/* What is kept of the map from the reference cell; see geometry/cell.h for the entries. */
PRINTED_ENUM(geometryKind, GEOMETRY_NONE, GEOMETRY_AFFINE, GEOMETRY_MULTILINEAR, GEOMETRY_MAPPED, GEOMETRY_JACOBIAN,
             GEOMETRY_METRIC, GEOMETRY_FACE);

/* A restriction's index is an offset into the owned entries if it is not negative. Otherwise it is INDEX_MASKED, for an
   entry that is read as zero and never written, or a code that holds an offset and two flags. */
enum { INDEX_MASKED = -1, INDEX_GHOST = 1, INDEX_FLIPPED = 2, INDEX_MAX_CODED = (1 << 29) - 2 };
#define IndexEncode(offset, flags) ((flags) ? -2 - ((offset) << 2 | (flags)) : (offset))
#define IndexOffset(index)         ((index) < 0 ? (-2 - (index)) >> 2 : (index))
#define IndexFlags(index)          ((index) < 0 ? (-2 - (index)) & 3 : 0)
#define IndexFlip(index) \
  ((index) == INDEX_MASKED ? (index) : IndexEncode(IndexOffset(index), IndexFlags(index) ^ INDEX_FLIPPED))

/* What a user's function sees of a field, as in CeedGenEvalMode. */
PRINTED_ENUM(evalMode, EVAL_NONE, EVAL_VALUE, EVAL_GRADIENT, EVAL_DIVERGENCE, EVAL_CURL, EVAL_WEIGHT, EVAL_VOLUME,
             EVAL_COORDINATES, EVAL_JACOBIAN, EVAL_INVERSE_JACOBIAN, EVAL_NORMAL);

/* A field of a user's function, and the field of the kernel that serves it. */
PRINTED_STRUCT(UserField, mode,      /* EVAL_ */
               number,               /* among the function's inputs or outputs */
               active,               /* as in a Field */
               place, size,          /* in the function's array */
               operand,              /* its number in the integral; negative if there is none */
               components, channels, /* as in the operand's Field */
               derivatives,          /* the channel of the first derivative */
               width, map,           /* of the basis */
               at                    /* the operand's offset, which the emitter fills in */
);

/* A dense table is cut into tiles of this many rows, each stored by columns, with the columns padded likewise. */
enum { TILE_ROWS = 8, TILE_COLUMNS = 4 };

/* What a kernel knows of a field when it is compiled. */
PRINTED_STRUCT(Field, kind,  /* FIELD_ */
               number,       /* in Arguments.field */
               active,       /* its vector is the operator's; active point data start at the launch's first batch */
               offset,       /* in the pointwise function's array */
               components,   /* copies of the basis */
               channels,     /* values for each component */
               low, high,    /* the orders of derivative among the channels */
               nodes,        /* in one direction for a tensor basis */
               map, reduced, /* of a staggered basis; its derivatives are only a curl or a divergence */
               indexSets,    /* its restriction's indices for each node; with one, components are adjacent */
               coded,        /* the flags that its indices may have */
               exclusive,    /* it can have entries that only one cell holds; see Arguments */
               transformed,  /* its restriction has a tridiagonal matrix for each cell */
               weighted,     /* what it gathers or scatters is multiplied by weights [component][node] */
               table,        /* the place of its 1D tables in TABLES */
               symmetric, folded, collocated,       /* tensor: as in a Basis */
               line,                                /* tensor: its first among the arrays of a line */
               scratch,                             /* its first entry there */
               arrays,                              /* tensor: for each component, in scratch */
               arrayStride, planeStride, rowStride, /* in those */
               merges, sorted,                      /* CUDA: see cuda/merge.h; its first entry in that memory */
               plane,                               /* CUDA: its first entry in a thread's plane */
               spreads,                             /* CUDA: see Spread() */
               permutation,                         /* CUDA: its place in PERMUTATIONS, or 0 for none */
               grid, modes,                         /* at points: the polynomials in one direction, and in all */
               simplex,                             /* at points: as in a Basis */
               record,                              /* at points: an output's place in a point's record */
               entry                                /* its first row or column in the element matrix */
);

/* Some equal indices among the sorted ones of a batch. */
enum { LONGEST_RUN = 6 };

typedef struct {
  int index, span;
} IndexRun;

#define SpanEncode(first, length) ((first) | (length) << 16)
#define SpanFirst(span)           ((span)&65535)
#define SpanLength(span)          ((span) >> 16)

typedef struct {
  const int    *index, *places; /* the latter, of each node among the contributions */
  Number       *data, *ghosts, *contributions;
  const Number *table, *transforms, *weights;

  const unsigned short *ranks;     /* of each index among those of its batch */
  const IndexRun       *runs;      /* of all batches */
  const int            *firstRuns; /* of each, and then their number */
} FieldArguments;

typedef struct {
  long long   firstBatch, numBatches, numCells;
  const void *context;      /* of a user's function */
  int         exclusive;    /* CUDA: the entries of the active output before this one are stored, and not added to */
  int         firstField;   /* deterministic: the field, or -1, that keeps contributions only at its crowded nodes */
  int         crowdedNodes; /* see src/operator/deterministic.h */
  int    row, column; /* diagonal: the components of the test and trial functions; linearity: the turn and its trials */
  double scale;       /* of what is added to the active vector */
  const Number    *rule;      /* [weight, coordinates][line] */
  Number          *scratch;   /* if it is in global memory */
  Number          *entries;   /* element matrices, each row in one piece; linearity: the verdict */
  const long long *rowStarts; /* in entries, or -1 to skip a row: [batch][row][lane], from the launch's first batch */
  const int       *starts, *origins; /* of a cloud of points */
  const double    *coordinates;
#ifdef NUM_FIELDS
  FieldArguments field[NUM_FIELDS];
#else
  FieldArguments field[MAX_FIELDS];
#endif
} Arguments;

/* For vector/blocks.h. */
enum { MAX_BLOCK_SIZE = 6 };

typedef struct {
  long long numBlocks;
  int       transpose, hasD, keep, hasX, addsOld;
  double    gain, decay;
  Number   *columns[MAX_BLOCK_SIZE], *r, *d, *x, *copy;
} BlockArguments;

/* For vector/axpby.h: sum = a x + b y. */
typedef struct {
  long long     count;
  double        a, b;
  const double *x, *y;
  double       *sum;
} AxpbyArguments;

/* For vector/differ.h. */
typedef struct {
  long long        count;
  const long long *x, *y;
  int             *differ;
} DifferArguments;

enum { ROW_TEAM = 8 }; /* threads for a row in vector/rows.h */

/* For vector/rows.h. Where a row begins in each of four lists; but for its columns, it ends where the next begins. */
typedef struct {
  long long cell, entry, value, column;
} MatrixRow;

typedef struct {
  long long        numRows;
  const MatrixRow *rows;
  const int       *columns, *cells; /* of each row; the first ascend */
  const int       *cellColumns;     /* of each cell, from its start on; negative where masked */
  const long long *cellStarts;
  const double    *entries; /* for each cell of each row, one for each of the cell's columns */
  double          *values;
} RowSumArguments;

/* For vector/sum.h. Entries count the owned ones and then the ghosts. */
typedef struct {
  int           count, stored, numOwned, signs;
  const int    *entries, *starts, *slots;
  const double *contributions;
  double       *owned, *ghosts;
} SumArguments;
