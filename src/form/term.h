/* One term of a form: a pointwise function between some fields, over a region. A term only describes, and borrows all
   that it refers to. */
#pragma once

#include "form/operand.h"
#include "form/pattern.h"
#include "graph/graph.h"
#include "sys/text.h"

enum { IN, OUT };
enum { MAX_TERM_FIELDS = 3 * MAX_OPERANDS };

/* An input or an output of the function. Fields with one map, shapes and Vec share their work. */
typedef struct {
  int       mode, size; /* an EVAL_, and its number of values at a point */
  DofMap    map;        /* NULL for data at the points, and for geometry */
  Shapes    shapes;     /* NULL if it has no basis */
  Vec       vec;        /* NULL if it is active */
  Buffer    data;       /* its local values; NULL if the launch brings them */
  int       kind;       /* of data that have no map: FIELD_CELL or FIELD_UNIFORM, or 0 for FIELD_POINT */
  PetscBool skipped;    /* the function has it, and the kernel does not */
} TermField;

/* The coefficients between an active input and an output: [test component][trial component][test direction][trial
   direction]. */
typedef struct {
  int fields[2], extents[4], first, size;
} Coupling;

/* Coefficients at the points of a group of cells: a buffer for the slots of each variation. */
typedef struct {
  const Pattern *pattern;
  Buffer         values[NUM_VARIATIONS];
} Slots;

/* The two parts of a compiled function. */
enum { GRAPH_PART, HOST_PART, NUM_PARTS };

typedef enum {
  FUNCTION_TEXT,     /* a user's source */
  FUNCTION_TABLE,    /* a sparse linear map, whose nonzeros are its last inputs */
  FUNCTION_IDENTITY, /* between fields and data at the points; it maps and weights as PETSc's integrals do */
  FUNCTION_GRAPH,    /* likewise, with a graph in between */
  FUNCTION_COMPILED  /* the sum of a graph and a function that only the host can call; no kernel has it as a whole */
} FunctionTag;

typedef struct {
  FunctionTag tag;
  const char *name;

  /* Text. With `matrix`, the kernel stores the function's matrix at each point there. */
  const char *source;
  PetscBool   physical, needsGeometry;
  Buffer      context, matrix;

  /* A table is the sum of its parts. A compiled function of a term with active inputs gives the coefficients of such a
     table, and keeps the patterns [group of cells][part] from one operator to the next. */
  int             numCouplings;
  const Coupling *couplings;
  Slots           slots[NUM_PARTS];
  Pattern (*patterns)[NUM_PARTS];

  /* A graph or a compiled function reads the values of the inputs that are not active, one after another. The first of
     those is the coordinates, which are followed by det J, and on a facet by the normal. */
  int numResults;

  /* Its graph, or NULL. The node after the results is a double, 0 wherever the graph holds. If it is not 0 somewhere,
     the term is void, and one such value is left in *failure. */
  Graph           *graph;
  const GraphNode *results;
  double          *failure;
  int              firstState, numStates; /* the inputs that Newton's method changes */

  /* Where FormPrepareTerm() keeps the graph's integrals, [group of cells][2], for the term's maker to release; or NULL.
   */
  Integral (*prepared)[2];

  /* Its part on the host, or NULL, which reads `in` and writes `out`. */
  void (*evaluate)(void *closure);
  void         *closure;
  double       *in;
  const double *out;  /* with a 0 after the last */
  PetscInt     *cell; /* gets the number of each point's cell; may be NULL */
} PointFunction;

typedef struct {
  Region       *region;
  PointFunction function;
  int           repeats;    /* how often it counts */
  PetscBool     mayOverlap; /* it is for a matrix, and its active fields may share entries and not their maps */
  int           counts[2];
  TermField     fields[2][MAX_TERM_FIELDS];
} Term;

static inline void TermAddField(Term *term, int side, TermField field)
{
  term->fields[side][term->counts[side]++] = field;
}

/* Whether a graph or a compiled function reads this input. */
static inline PetscBool IsPassive(const TermField *field)
{
  return field->vec || !field->map;
}

/* A term on one group of cells, with an operand for each field. It lacks only the text of its function. */
typedef struct {
  const Term      *term;
  const CellGroup *group;
  Integrand        is;
  UserField        uses[2][MAX_TERM_FIELDS];
  int              size[2], activeSize[2]; /* the function's values at a point */
} TermLayout;

static inline const Operand *OperandOf(const TermLayout *layout, int side, int number)
{
  return side == IN ? &layout->is.inputs[number] : &layout->is.outputs[number];
}
