/* One term of a form: a pointwise function between some fields, over a region. A term only describes, and borrows all
   that it refers to. */
#pragma once

#include "form/operand.h"
#include "form/pattern.h"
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

typedef enum {
  FUNCTION_TEXT,     /* a user's source */
  FUNCTION_TABLE,    /* a sparse linear map, whose nonzeros are its last inputs */
  FUNCTION_IDENTITY, /* between fields and data at the points; it maps and weights as PETSc's integrals do */
  FUNCTION_HOST      /* one that only the host can call; no kernel has it */
} FunctionTag;

typedef struct {
  FunctionTag tag;
  const char *name;

  /* Text. With `matrix`, the kernel stores the function's matrix at each point there. */
  const char *source;
  PetscBool   physical, needsGeometry;
  Buffer      context, matrix;

  /* A table; and a host function of a term with active inputs, whose results are those of the table. */
  int             numCouplings;
  const Coupling *couplings;
  Pattern        *patterns; /* a host function has one for each group of cells */

  /* Host. It reads the values of the inputs that are not active from `in`, and writes its results to `out`. The first
     of those inputs is the coordinates, which are followed by det J, and on a facet by the normal. */
  void (*evaluate)(const void *closure);
  const void   *closure;
  int           numResults;
  double       *in;
  const double *out; /* with a 0 after the last */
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
