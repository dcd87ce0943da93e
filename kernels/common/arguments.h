/* What the host and the kernels agree on.

   Cells are processed in batches of LANES, and every array that has data for each cell is laid out as
   [batch][entry][lane]. The points of a tensor rule are numbered with x slowest, and its nodes with x fastest. */
#pragma once

enum { MAX_FIELDS = 72 };

/* A kernel that has a user's text starts with this, and then the number of points that the text gets at once. */
#define USER_TEXT "#define CEEDGEN_Q"

/* Where the values of a field at a point come from, or go to. */
enum {
  FIELD_ABSENT, /* zeros in, nothing out */
  FIELD_TENSOR, /* a restriction and a basis that is applied one direction at a time */
  FIELD_DENSE,  /* a restriction and a table */
  FIELD_NODAL,  /* a restriction whose nodes are the points */
  FIELD_POINT,  /* an array with entries [component][point] */
  FIELD_CELL,   /* an array with entries [component] */
  FIELD_UNIFORM /* an array [component] for all cells */
};

/* How a basis is carried from the reference cell to a cell. */
enum { MAP_IDENTITY, MAP_COVARIANT, MAP_CONTRAVARIANT };

/* What is kept of the map from the reference cell; see geometry.h for the entries. */
enum {
  GEOMETRY_NONE,
  GEOMETRY_AFFINE,
  GEOMETRY_MULTILINEAR,
  GEOMETRY_MAPPED,
  GEOMETRY_JACOBIAN,
  GEOMETRY_METRIC,
  GEOMETRY_FACE
};

/* A restriction's index is an offset into the owned entries if it is not negative. Otherwise it is INDEX_MASKED, for an
   entry that is read as zero and never written, or a code that holds an offset and two flags. */
enum { INDEX_MASKED = -1, INDEX_GHOST = 1, INDEX_FLIPPED = 2, INDEX_MAX_CODED = (1 << 29) - 2 };
#define IndexEncode(offset, flags) ((flags) ? -2 - ((offset) << 2 | (flags)) : (offset))
#define IndexOffset(index)         ((index) < 0 ? (-2 - (index)) >> 2 : (index))
#define IndexFlags(index)          ((index) < 0 ? (-2 - (index)) & 3 : 0)

/* What a user's function sees of a field, as in CeedGenEvalMode. */
enum {
  EVAL_NONE,
  EVAL_VALUE,
  EVAL_GRADIENT,
  EVAL_DIVERGENCE,
  EVAL_CURL,
  EVAL_WEIGHT,
  EVAL_VOLUME,
  EVAL_COORDINATES,
  EVAL_JACOBIAN,
  EVAL_INVERSE_JACOBIAN,
  EVAL_NORMAL
};

/* A field of a user's function, and the field of the kernel that serves it. All members are ints, as in a Field. */
typedef struct {
  int mode, number, active;
  int place, size;                       /* in the function's array */
  int operand;                           /* its number in the integral; negative if there is none */
  int components, channels, derivatives; /* the last is the channel of the first derivative */
  int width, map;
  int at; /* the operand's offset, which only the emitted page knows */
} Use;

/* A dense table is cut into tiles of this many rows, each stored by columns, with the columns padded likewise. */
enum { TILE_ROWS = 8, TILE_COLUMNS = 4 };

/* What a kernel knows of a field when it is compiled. All members are ints: the emitter prints them in a row. */
typedef struct {
  int kind;
  int number; /* in Arguments.field */
  int active; /* its vector is the operator's input or output; active point data start at the launch's first batch */
  int offset; /* in the pointwise function's array */
  int components;  /* copies of the basis */
  int channels;    /* values for each component */
  int low, high;   /* the orders of derivative among the channels */
  int nodes;       /* in one direction for a tensor basis */
  int indexSets;   /* the restriction has this many indices for each node; with one, components are adjacent */
  int coded;       /* the flags that its indices may have */
  int exclusive;   /* it can have such entries */
  int transformed; /* its restriction has a tridiagonal matrix for each cell */
  int table, symmetric, collocated; /* tensor: the 1D tables' place in tables[], and their structure */
  int line;                         /* tensor: the first row in the arrays of a line */
  int scratch, arrays, arrayStride, planeStride, rowStride;
  int spreads;        /* CUDA: see Spread() */
  int seats;          /* CUDA: its place in seats[], or 0 if each thread keeps its own */
  int grid, record;   /* at points: the polynomials in one direction; an output's place in a point's record */
  int modes, simplex; /* at points: the polynomials in all directions; as in a Basis */
  int entry;          /* its first row or column in the element matrix */
} Field;

typedef struct {
  const int    *index, *places; /* the latter, of each node among the shares */
  double       *data, *ghosts, *shares;
  const double *table, *transforms;
} FieldArguments;

typedef struct {
  long long   firstBatch, numBatches, numCells;
  const void *context;   /* of a user's function */
  int         exclusive; /* CUDA: the entries of the active output before this one are stored, and not added to */
  int    firstField, crowdedNodes; /* deterministic: the field, or -1, that keeps shares only at these; see shares.h */
  int    row, column; /* diagonal: the components of the test and trial functions; linearity: the turn and its trials */
  double scale;       /* of what is added to the active vector */
  const double    *rule;      /* [weight, coordinates][line] */
  double          *scratch;   /* if it is in global memory */
  double          *entries;   /* element matrices, each row in one piece; linearity: the verdict */
  const long long *rowStarts; /* in entries, or -1 to skip a row: [batch][row][lane], from the launch's first batch */
  const int       *starts, *origins; /* of a cloud of points */
  const double    *coordinates;
#ifdef NUM_FIELDS
  FieldArguments field[NUM_FIELDS];
#else
  FieldArguments field[MAX_FIELDS];
#endif
} Arguments;

/* For common/blocks.h. */
enum { MAX_BLOCK_SIZE = 6 };

typedef struct {
  long long numBlocks;
  int       transpose, hasD, keep, hasX, addsOld;
  double    gain, decay, *columns[MAX_BLOCK_SIZE];
  double   *r, *d, *x, *copy;
} BlockArguments;

/* For common/combine.h: sum = a x + b y. */
typedef struct {
  long long     count;
  double        a, b;
  const double *x, *y;
  double       *sum;
} CombineArguments;

/* For cuda/sum.h. Entries count the owned ones and then the ghosts. */
typedef struct {
  int           count, stored, numOwned, signs;
  const int    *entries, *starts, *slots;
  const double *shares;
  double       *owned, *ghosts;
} SumArguments;
