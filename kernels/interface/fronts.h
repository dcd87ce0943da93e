/* What src/direct and vector/fronts.h agree on. A front is a dense matrix for some unknowns that are eliminated
   together, its pivots, and for those of later fronts that they are then coupled to, its border. */
#pragma once

/* Pivots are eliminated a panel at a time. On a GPU, a team of threads shares each row. */
enum { PANEL = 16, UPDATE_ROWS = 8, CPU_UPDATE_COLUMNS = 16, GPU_UPDATE_COLUMNS = 2, GPU_TEAM = 32 };

typedef struct {
  int       first, numPivots, size; /* the pivots come first, and have the positions from `first` on */
  int       parent, children[2];    /* -1 for none */
  long long list;                   /* where its rows start in the lists of all fronts' rows */
  long long work, factor;           /* where it starts in those arrays */
} Front;

/* In `work`, a front has its matrix, its panel's columns and rows, and the LU factors of the panel's pivots. */
#define FrontStride(size) (((size) + PANEL - 1) / PANEL * PANEL)
#define FrontWork(size)   ((long long)(FrontStride(size) + PANEL) * (FrontStride(size) + PANEL))

typedef struct {
  int unknown, position;    /* the second in the order of the dissection; it ascends along a border */
  int inParent, inChild[2]; /* its row in those fronts, or -1 */
  int takesLoad;            /* of all rows of this unknown, this one starts from the right-hand side */
} FrontRow;

typedef struct {
  long long       count;                           /* of threads */
  int             firstFront, numFronts, numItems; /* the last is the most that one of these fronts has */
  int             panel, transpose;                /* the first pivot of the panel; it factors the transpose */
  double          leastPivot;                      /* relative to the diagonal entry that it started from */
  const Front    *fronts;
  const FrontRow *rows;
  const int      *positions;        /* of each unknown */
  const int      *starts, *columns; /* the matrix, in compressed rows */
  const double   *values;
  double         *work, *diagonal, *factors;
  const double   *b;
  double         *x, *w; /* the second has a value for each row of each front */
} FrontArguments;
