#include "form/derham.h"
#include "form/writers.h"
#include "sys/text.h"

/* A map's entries in another order, with other signs, and with gaps. */
typedef struct {
  IndexSource source;
  int         size, count;    /* of a cell, in the source and here */
  int        *places, *signs; /* for each of the source's */
} Arrangement;

static int Flip(int index, int sign)
{
  return sign > 0 || index == INDEX_MASKED ? index : IndexEncode(IndexOffset(index), IndexFlags(index) ^ INDEX_FLIPPED);
}

static PetscErrorCode ListArranged(void *context, PetscInt first, PetscInt count, int indices[])
{
  const Arrangement *a = context;
  int               *given;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1((size_t)count * a->size, &given));
  PetscCall(a->source.list(a->source.context, first, count, given));
  for (size_t k = 0; k < (size_t)count * a->count; k++) indices[k] = INDEX_MASKED;
  for (size_t cell = 0; cell < (size_t)count; cell++)
    for (int k = 0; k < a->size; k++)
      indices[cell * a->count + a->places[k]] = Flip(given[cell * a->size + k], a->signs[k]);
  PetscCall(PetscFree(given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One end of a map, on the cells that both levels have. */
typedef struct {
  DofMap      map;
  Numbering   numbering;
  IndexSource source;
  NodeGrid    grid;
} End;

static PetscErrorCode ListSource(void *context, PetscInt first, PetscInt count, int indices[])
{
  const End *end = context;

  return DofMapListCells(end->map, NULL, end->numbering, first, count, indices);
}

typedef struct {
  Writers writers;
  End     ends[2];
} Ends;

static PetscErrorCode EndsCreate(const FormLevel *from, const FormLevel *to, Ends *e)
{
  PetscFunctionBegin;
  PetscCall(WritersCreate(from, to, &e->writers));
  e->ends[IN]  = (End){NULL, from->form.numberings[IN], {ListSource, &e->ends[IN], PETSC_TRUE}};
  e->ends[OUT] = (End){Retain(e->writers.map), e->writers.numbering, {WritersList, &e->writers, PETSC_TRUE}};
  PetscCall(FormLevelCreateMap(from, e->writers.map->numCells, e->writers.map->cells, NULL, &e->ends[IN].map));
  e->ends[IN].source.distinct = e->ends[IN].numbering->distinct;
  for (int side = IN; side <= OUT; side++) {
    PetscDualSpace dual;

    PetscCall(PetscFEGetDualSpace((side == IN ? from : to)->fe, &dual));
    PetscCall(NodeGridCreate(dual, &e->ends[side].grid));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EndsDestroy(Ends *e)
{
  PetscFunctionBegin;
  for (int side = IN; side <= OUT; side++) {
    PetscCall(Release(&e->ends[side].map));
    PetscCall(NodeGridDestroy(&e->ends[side].grid));
  }
  PetscCall(WritersDestroy(&e->writers));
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
    const int function = end->map->positions[k];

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
  PetscCall(TabulateTransfer(from->fe, to->fe, &matrix));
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
                         grids && source->family.kind != FAMILY_H1 ? source->family.dim : 1, &is.domain));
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

/* The entries of some matrices that have one pattern. */
typedef struct {
  int          numMatrices;
  PetscCount   count;
  PetscInt    *rows, *columns;
  PetscScalar *values[3];
} Triples;

/* Has room for the rows that are written here, each with as many entries as the longest of the pattern. */
static PetscErrorCode TriplesCreate(const Ends *e, const double pattern[], int numMatrices, Triples *t)
{
  const int m = e->ends[OUT].map->numNodes, n = e->ends[IN].map->numNodes;
  size_t    room = 0;

  PetscFunctionBegin;
  for (int i = 0; i < m; i++) {
    size_t length = 0;

    for (int j = 0; j < n; j++) length += pattern[(size_t)i * n + j] != 0;
    room = PetscMax(room, length);
  }
  room *= (size_t)(e->writers.space->layout->n + e->writers.space->numGhosts);
  *t = (Triples){numMatrices};
  PetscCall(PetscMalloc2(room, &t->rows, room, &t->columns));
  for (int k = 0; k < numMatrices; k++) PetscCall(PetscMalloc1(room, &t->values[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* matrices[k] is in the elements' order, and is zero where the pattern is. */
static void AddCell(const Ends *e, const int rows[], const int columns[], const double pattern[],
                    const double matrices[], Triples *t)
{
  const DofMap source = e->ends[IN].map, target = e->ends[OUT].map;
  const size_t size = (size_t)source->numNodes * target->numNodes;

  for (int i = 0; i < target->numNodes; i++)
    for (int j = 0; j < source->numNodes && rows[i] != INDEX_MASKED; j++) {
      const size_t at   = (size_t)target->positions[i] * source->numNodes + source->positions[j];
      const double sign = (IndexFlags(rows[i]) ^ IndexFlags(columns[j])) & INDEX_FLIPPED ? -1 : 1;

      if (pattern[at] == 0 || columns[j] == INDEX_MASKED) continue;
      t->rows[t->count]    = SpaceNumber(e->ends[OUT].numbering->space, rows[i]);
      t->columns[t->count] = SpaceNumber(e->ends[IN].numbering->space, columns[j]);
      for (int k = 0; k < t->numMatrices; k++) t->values[k][t->count] = sign * matrices[k * size + at];
      t->count++;
    }
}

/* Writes the matrices of a cell, which is counted among the writers'. */
typedef PetscErrorCode CellMatricesFn(void *context, PetscInt cell, double matrices[]);

/* Without a function, the pattern is each cell's matrix. */
static PetscErrorCode Assemble(const Ends *e, const double pattern[], CellMatricesFn *Fill, void *context, MatType type,
                               int numMatrices, Mat maps[])
{
  const int      m = e->ends[OUT].map->numNodes, n = e->ends[IN].map->numNodes;
  const PetscInt numCells = e->writers.map->numCells, chunk = 256;
  PetscLayout    rows = e->writers.space->layout, columns = e->ends[IN].numbering->space->layout;
  int           *indices[2];
  double        *matrices;
  Triples        t;

  PetscFunctionBegin;
  PetscCall(TriplesCreate(e, pattern, numMatrices, &t));
  PetscCall(PetscMalloc3(chunk * n, &indices[IN], chunk * m, &indices[OUT], (size_t)numMatrices * m * n, &matrices));
  for (PetscInt cell = 0; cell < numCells; cell++) {
    for (int side = IN; side <= OUT && cell % chunk == 0; side++)
      PetscCall(e->ends[side].source.list(e->ends[side].source.context, cell, PetscMin(chunk, numCells - cell),
                                          indices[side]));
    if (Fill) PetscCall(Fill(context, cell, matrices));
    AddCell(e, indices[OUT] + cell % chunk * m, indices[IN] + cell % chunk * n, pattern, Fill ? matrices : pattern, &t);
  }
  PetscCall(PetscFree3(indices[IN], indices[OUT], matrices));
  PetscCall(MatCreate(rows->comm, &maps[0]));
  PetscCall(MatSetSizes(maps[0], rows->n, columns->n, rows->N, columns->N));
  PetscCall(MatSetType(maps[0], type));
  PetscCall(MatSetPreallocationCOO(maps[0], t.count, t.rows, t.columns));
  PetscCall(PetscFree2(t.rows, t.columns));
  for (int k = numMatrices - 1; k >= 0; k--) {
    PetscCall(MatSetValuesCOO(maps[0], t.values[k], INSERT_VALUES));
    PetscCall(PetscFree(t.values[k]));
    if (k) PetscCall(MatDuplicate(maps[0], MAT_COPY_VALUES, &maps[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormAssembleDeRhamMap(const FormLevel *from, const FormLevel *to, MatType type, Mat *map)
{
  double *matrix;
  Ends    e;

  PetscFunctionBegin;
  PetscCall(EndsCreate(from, to, &e));
  PetscCall(TabulateTransfer(from->fe, to->fe, &matrix));
  PetscCall(Assemble(&e, matrix, NULL, NULL, type, 1, map));
  PetscCall(PetscFree(matrix));
  PetscCall(EndsDestroy(&e));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  FamilyKind      kind;
  Functionals     functionals;
  PetscTabulation scalars; /* at their points */
  CellCoordinates coordinates;
  double         *nodes; /* of one cell */
} Vectors;

/* pulled[d][r] is component r of the unit vector d on the reference cell, at a point of the functionals. */
static void PullUnitVectors(const Vectors *v, int point, double pulled[3][3])
{
  const Basis basis = v->coordinates.basis;
  const int   dim = basis->rule->dim, n = basis->numNodes;
  double      J[3][3] = {{0}, {0}, {0, 0, dim < 3}};

  for (int d = 0; d < dim; d++)
    for (int r = 0; r < dim; r++)
      for (int k = 0; k < n; k++)
        J[d][r] += v->nodes[d * n + k] * basis->table[((size_t)(1 + r) * basis->rule->numPoints + point) * n + k];
  for (int k = 0; k < 9; k++) {
    const int d = k / 3, r = k % 3, e = (d + 1) % 3, f = (d + 2) % 3, s = (r + 1) % 3, t = (r + 2) % 3;

    pulled[d][r] = v->kind == FAMILY_CURL ? J[d][r] : J[e][s] * J[f][t] - J[e][t] * J[f][s];
  }
}

static PetscErrorCode FillVectors(void *context, PetscInt cell, double matrices[])
{
  Vectors           *v = context;
  const Functionals *f = &v->functionals;
  const size_t       n = (size_t)v->scalars->Nb;

  PetscFunctionBegin;
  PetscCall(CellCoordinatesRead(&v->coordinates, cell, 1, v->nodes, NULL));
  PetscCall(PetscArrayzero(matrices, n * f->count * f->width));
  for (int k = 0; k < f->count; k++)
    for (int q = f->starts[k]; q < f->starts[k + 1]; q++) {
      double pulled[3][3];

      PullUnitVectors(v, q, pulled);
      for (int d = 0; d < f->width; d++) {
        double unknown = 0;

        for (int r = 0; r < f->width; r++) unknown += f->weights[q * f->width + r] * pulled[d][r];
        for (size_t j = 0; j < n; j++) matrices[(d * f->count + k) * n + j] += unknown * v->scalars->T[0][q * n + j];
      }
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormAssembleVectorMaps(const FormLevel *from, const FormLevel *to, MatType type, Mat maps[])
{
  Vectors            v = {0};
  const Functionals *f = &v.functionals;
  double            *pattern;
  Ends               e;

  PetscFunctionBegin;
  PetscCall(EndsCreate(from, to, &e));
  PetscCall(FunctionalsCreate(to->fe, &v.functionals));
  PetscCall(PetscFECreateTabulation(from->fe, 1, f->rule->numPoints, f->rule->points, 0, &v.scalars));
  if (e.writers.map->numCells)
    PetscCall(PlexOpenCoordinates(to->dm, e.writers.map->numCells, e.writers.map->cells, f->rule, PETSC_FALSE,
                                  &v.coordinates));
  const size_t n    = (size_t)v.scalars->Nb;
  PetscBool    open = v.coordinates.mesh || !e.writers.map->numCells;

  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)to->dm), &open));
  PetscCheck(open, PetscObjectComm((PetscObject)to->dm), PETSC_ERR_SUP,
             "The auxiliary spaces need coordinates that are a Lagrange field; use a direct solver");
  v.kind = e.ends[OUT].grid.family.kind;
  PetscCall(PetscCalloc2(f->count * n, &pattern, v.coordinates.mesh ? f->width * v.coordinates.basis->numNodes : 0,
                         &v.nodes));
  for (int k = 0; k < f->count; k++)
    for (size_t j = f->starts[k] * n; j < f->starts[k + 1] * n; j++)
      pattern[k * n + j % n] += fabs(v.scalars->T[0][j]) > 1e-11;
  PetscCall(Assemble(&e, pattern, FillVectors, &v, type, f->width, maps));
  PetscCall(PetscFree2(pattern, v.nodes));
  PetscCall(CellCoordinatesDestroy(&v.coordinates));
  PetscCall(PetscTabulationDestroy(&v.scalars));
  PetscCall(FunctionalsDestroy(&v.functionals));
  PetscCall(EndsDestroy(&e));
  PetscFunctionReturn(PETSC_SUCCESS);
}
