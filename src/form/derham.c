#include "form/derham.h"
#include "form/ends.h"
#include "sys/text.h"

/* A map's entries in another order, with other signs, and with gaps. */
typedef struct {
  IndexSource source;
  int         size, count;    /* of a cell, in the source and here */
  int        *places, *signs; /* for each of the source's */
} Arrangement;

static PetscErrorCode ListArranged(void *context, PetscInt first, PetscInt count, int indices[])
{
  const Arrangement *a = context;
  int               *given;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1((size_t)count * a->size, &given));
  PetscCall(a->source.list(a->source.context, first, count, given));
  for (size_t k = 0; k < (size_t)count * a->count; k++) indices[k] = INDEX_MASKED;
  for (size_t cell = 0; cell < (size_t)count; cell++)
    for (int k = 0; k < a->size; k++) {
      const int index = given[cell * a->size + k];

      indices[cell * a->count + a->places[k]] = a->signs[k] < 0 ? IndexFlip(index) : index;
    }
  PetscCall(PetscFree(given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On grids each component is a scalar on the closed grid, with the last node of each open line masked. The source's are
   nodes, with x fastest, and the target's points, with x slowest. Otherwise they are in the element's order. */
static PetscErrorCode CreateRestriction(const End *end, int side, PetscBool grids, Domain domain, Restriction *result)
{
  const NodeGrid *g   = &end->grid;
  const int       dim = g->family.dim, size = end->map->numNodes * end->map->components;
  const int       components = grids && g->family.kind != FAMILY_H1 ? dim : 1;
  const int       numNodes   = grids ? (int)PetscPowInt(g->length, dim) : size;
  Arrangement     a          = {end->source, size, components * numNodes};
  Space           space      = end->numbering->space;
  PetscErrorCode  status;

  PetscFunctionBegin;
  PetscCheck(space->layout->n <= INDEX_MAX_CODED, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "A space with signs can have %d unknowns on a rank; use more ranks", INDEX_MAX_CODED);
  PetscCall(PetscMalloc2(size, &a.places, size, &a.signs));
  for (int k = 0; k < size; k++) {
    const int function = FunctionOf(end, k);

    a.places[k] = grids ? g->unknowns[function].component : function;
    a.signs[k]  = grids ? g->unknowns[function].sign : 1;
    for (int d = 0; d < dim && grids; d++)
      a.places[k] = a.places[k] * g->length + g->unknowns[function].index[side == IN ? dim - 1 - d : d];
  }
  status = RestrictionCreateFrom(domain, components, numNodes, &(IndexSource){ListArranged, &a, end->source.distinct},
                                 space->layout->n, space->numGhosts, result);
  PetscCall(PetscFree2(a.places, a.signs));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* table[point][node], as wide as the closed lines: the polynomials of one line, or their derivatives, on another. */
static void TabulateLine(const NodeGrid *from, int nodes, int order, const NodeGrid *to, int points, double table[])
{
  const int P = from->length - nodes, Q = to->length - points;
  double    both[2 * MAX_LINE_NODES * MAX_LINE_NODES];

  TabulateLagrange(P, from->lines[nodes], Q, to->lines[points], both);
  for (int q = 0; q < Q; q++)
    for (int n = 0; n < P; n++) {
      const double entry = both[(order * Q + q) * P + n];

      table[q * from->length + n] = fabs(entry - round(entry)) < 1e-13 ? round(entry) : entry;
    }
}

/* A curl leaves both lines of the other directions as they are, so one table can serve only if they are the same. */
static PetscBool SuitGrids(const NodeGrid *from, const NodeGrid *to)
{
  PetscBool suit = from->length && to->length;

  if (from->family.kind != FAMILY_CURL || to->family.kind != FAMILY_DIV) return suit;
  for (int line = CLOSED; line <= OPEN; line++)
    for (int k = 0; k < to->length - line; k++) suit = suit && fabs(from->lines[line][k] - to->lines[line][k]) < 1e-13;
  return suit && from->length == to->length;
}

/* Derivative d of a tensor basis has its second table along d, and its first along the others. So that is a real
   derivative for a gradient or a curl; and for an interpolation it is the line that component d has along d. */
static PetscErrorCode CreateGridBasis(const NodeGrid *from, const NodeGrid *to, Basis *basis)
{
  const int dim = to->family.dim, Q = to->length, numPoints = (int)PetscPowInt(Q, dim);
  const int derived = from->family.kind != to->family.kind;
  const int across = derived ? CLOSED : LineOfComponent(to->family.kind, 0, 1), along = !across;
  double   *points;
  Rule      rule;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(numPoints * dim, &points));
  for (int q = 0; q < numPoints; q++)
    for (int d = 0, rest = q; d < dim; d++, rest /= Q) points[q * dim + d] = to->lines[CLOSED][rest % Q];
  PetscCall(RuleCreate(dim, numPoints, points, NULL, PETSC_TRUE, &rule));
  PetscCall(PetscFree(points));
  PetscCall(BasisCreate(rule, (int)PetscPowInt(from->length, dim), basis));
  PetscCall(Release(&rule));
  (*basis)->nodes1D = from->length;
  PetscCall(PetscCalloc1(2 * Q * from->length, &(*basis)->table));
  TabulateLine(from, across, 0, to, across, (*basis)->table);
  TabulateLine(from, derived ? CLOSED : along, derived, to, along, (*basis)->table + Q * from->length);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Its points are the target's unknowns. */
static PetscErrorCode CreateDenseBasis(const FormLevel *from, const FormLevel *to, const Ends *e, Basis *basis)
{
  const int dim = e->ends[OUT].grid.family.dim, rows = e->ends[OUT].map->numNodes, columns = e->ends[IN].map->numNodes;
  double   *matrix, *points;
  Rule      rule;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(rows * dim, &points));
  PetscCall(RuleCreate(dim, rows, points, NULL, PETSC_FALSE, &rule));
  PetscCall(PetscFree(points));
  PetscCall(BasisCreate(rule, columns, basis));
  PetscCall(Release(&rule));
  PetscCall(TabulateBetweenLevels(from, to, &matrix));
  PetscCall(PetscCalloc1((size_t)(1 + dim) * rows * columns, &(*basis)->table));
  PetscCall(PetscArraycpy((*basis)->table, matrix, (size_t)rows * columns));
  PetscCall(PetscFree(matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each target's component takes one or two of the source's channels, [component][direction]. */
static PetscErrorCode WriteSelection(Family from, Family to, PetscBool grids, Pointwise *pointwise)
{
  const char *body = !grids                   ? "TAKE(0, 0, +);"
                     : from.kind == to.kind   ? "FOR (c, DIM) TAKE(c, c * DIM + c, +);"
                     : to.kind == FAMILY_CURL ? "FOR (c, DIM) TAKE(c, c, +);"
                     : to.dim == 2            ? "TAKE(0, 1, +), TAKE(1, 0, -);"
                                              : "FOR (c, 3) TAKE(c, (c + 2) % 3 * 3 + (c + 1) % 3, +), "
                                                "TAKE(c, (c + 1) % 3 * 3 + (c + 2) % 3, -);";
  Text        text = {0};

  PetscFunctionBegin;
  PetscCall(TextAdd(&text,
                    "#if TRANSPOSE\n#define TAKE(c, k, sign) out[IN_0 + k] += sign in[OUT_0 + c]\n"
                    "#else\n#define TAKE(c, k, sign) out[OUT_0 + c] += sign in[IN_0 + k]\n#endif\n" POINTWISE_HEAD
                    "  %s\n}\n",
                    body));
  PetscCall(PointwiseCreate(text.data, from.kind == to.kind ? "none: it interpolates" : "none: it differentiates", 0,
                            pointwise));
  PetscCall(TextDestroy(&text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddCells(const FormLevel *from, const FormLevel *to, const Ends *e, Operator op)
{
  const NodeGrid *source = &e->ends[IN].grid, *target = &e->ends[OUT].grid;
  const PetscBool grids = SuitGrids(source, target);
  Integrand       is    = {.numInputs = 1, .numOutputs = 1};
  Restriction     restrictions[2];
  Basis           basis;

  PetscFunctionBegin;
  PetscCall(grids ? CreateGridBasis(source, target, &basis) : CreateDenseBasis(from, to, e, &basis));
  PetscCall(DomainCreate(op->rows->backend, basis->rule, e->writers.map->numCells, e->writers.map->cells,
                         (BatchHint){grids && source->family.kind != FAMILY_H1 ? source->family.dim : 1}, &is.domain));
  for (int side = IN; side <= OUT; side++)
    PetscCall(CreateRestriction(&e->ends[side], side, grids, is.domain, &restrictions[side]));
  PetscCall(WriteSelection(source->family, target->family, grids, &is.pointwise));
  is.inputs[0]  = BasisOperand(basis, restrictions[IN], !grids, grids, NULL);
  is.outputs[0] = (Operand){FIELD_NODAL, restrictions[OUT]->components, .restriction = restrictions[OUT]};
  PetscCall(OperatorAddIntegral(op, &is));
  for (int side = IN; side <= OUT; side++) PetscCall(Release(&restrictions[side]));
  PetscCall(Release(&is.pointwise));
  PetscCall(Release(&is.domain));
  PetscCall(Release(&basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormCreateDeRhamMap(const FormLevel *from, const FormLevel *to, Operator *map)
{
  Ends e;

  PetscFunctionBegin;
  PetscCall(EndsCreate(from, to, &e));
  PetscCall(OperatorCreate(e.writers.space, FormLevelGetSpace(from), map));
  if (e.writers.map->numCells) PetscCall(AddCells(from, to, &e, *map));
  PetscCall(EndsDestroy(&e));
  PetscFunctionReturn(PETSC_SUCCESS);
}
