#include "form/validity.h"
#include "interface/arguments.h"

/* The derivatives of the coordinates at some points. Direction d takes one contraction with tables[d], or on a tensor
   grid `dim` of them, with tables[1] along d and tables[0] along the others. */
typedef struct {
  int           dim, embed, numPoints;
  int           passes, rows, columns;
  const double *tables[3];             /* [rows][columns] */
  int           cellSize, stride, gap; /* value k of component e is at e gap + k stride in its cell */
  double       *work, *jacobians;      /* [2][most values], and [dim][embed][numPoints] */
} Derivatives;

static size_t MostValues(const Derivatives *p)
{
  return (size_t)PetscPowInt(PetscMax(p->rows, p->columns), p->passes);
}

/* out[q][r] = sum_k table[q][k] in[r][k], which also brings the next direction to the end. */
static void Differentiate(const Derivatives *p, const double values[], int d, double result[])
{
  double *in = p->work, *out = p->work + MostValues(p), *swap;
  int     count = (int)PetscPowInt(p->columns, p->passes);

  for (int k = 0; k < count; k++) in[k] = values[k * p->stride];
  for (int pass = 0; pass < p->passes; pass++, swap = in, in = out, out = swap) {
    const double *table = p->tables[p->passes > 1 ? pass == d : d];

    count /= p->columns;
    for (int q = 0; q < p->rows; q++)
      for (int r = 0; r < count; r++) {
        double sum = 0;

        for (int k = 0; k < p->columns; k++) sum += table[q * p->columns + k] * in[r * p->columns + k];
        out[q * count + r] = sum;
      }
    count *= p->rows;
  }
  memcpy(result, in, sizeof *in * count);
}

/* 1 or -1, and always 1 on a curve or a surface. It is 0 if the cell's thickness is round-off beside its length. */
static int Orientation(int dim, int embed, const double J[3][3])
{
  const double n[3]    = {J[0][1] * J[1][2] - J[0][2] * J[1][1], J[0][2] * J[1][0] - J[0][0] * J[1][2],
                          J[0][0] * J[1][1] - J[0][1] * J[1][0]};
  double       longest = 0, shortest = INFINITY, product = 1, measure;

  for (int d = 0; d < dim; d++) {
    const double length = sqrt(J[d][0] * J[d][0] + J[d][1] * J[d][1] + J[d][2] * J[d][2]);

    longest  = PetscMax(longest, length);
    shortest = PetscMin(shortest, length);
    product *= length;
  }
  if (dim == 3) measure = n[0] * J[2][0] + n[1] * J[2][1] + n[2] * J[2][2];
  else if (dim == 2) measure = embed == 2 ? n[2] : sqrt(n[0] * n[0] + n[1] * n[1] + n[2] * n[2]);
  else measure = embed == 1 ? J[0][0] : product;
  if (!(fabs(measure) * shortest > 1e-14 * longest * product)) return 0;
  return measure > 0 ? 1 : -1;
}

static CellFault FindFault(const Derivatives *p, const double cell[])
{
  int sum = 0;

  for (int k = 0; k < p->dim * p->embed; k++)
    Differentiate(p, cell + k % p->embed * p->gap, k / p->embed, p->jacobians + k * p->numPoints);
  for (int q = 0; q < p->numPoints; q++) {
    double J[3][3] = {{0}};
    int    sign;

    for (int k = 0; k < p->dim * p->embed; k++) J[k / p->embed][k % p->embed] = p->jacobians[k * p->numPoints + q];
    if (!(sign = Orientation(p->dim, p->embed, J))) return CELL_FLAT;
    sum += sign;
  }
  return abs(sum) == p->numPoints ? CELL_VALID : CELL_TANGLED;
}

/* table[d][q][m] is the derivative of monomial m, whose bits are its powers. An affine cell has only 1, x, y and z. */
static void TabulateMonomials(PetscBool affine, const double points[], double table[], Derivatives *p)
{
  for (int d = 0; d < p->dim; d++) {
    p->tables[d] = table;
    for (int q = 0; q < p->rows; q++)
      for (int k = 0; k < p->columns; k++) {
        const int m     = affine ? (1 << k) / 2 : k;
        double    value = m >> d & 1;

        for (int other = 0; other < p->dim; other++)
          if (other != d && m >> other & 1) value *= points[q * p->dim + other];
        *table++ = value;
      }
  }
}

static Derivatives DerivativesOfBasis(Basis basis, int embed)
{
  Rule        rule = basis->rule;
  Derivatives p    = {rule->dim, embed, rule->numPoints, 1, rule->numPoints, basis->numNodes};

  if (basis->nodes1D && rule->dim > 1) p.passes = rule->dim, p.rows = rule->lineLength, p.columns = basis->nodes1D;
  for (int d = 0; d < (p.passes > 1 ? 2 : rule->dim); d++)
    p.tables[d] = basis->table + (size_t)(d + (p.passes == 1)) * p.rows * p.columns;
  p.cellSize = embed * basis->numNodes, p.stride = 1, p.gap = basis->numNodes;
  return p;
}

static Derivatives DerivativesOfPolynomial(Geometry geometry, int numPoints, const double points[], double table[])
{
  const int   size = geometry->operand.components, embed = geometry->embed;
  Derivatives p = {geometry->domain->rule->dim, embed, numPoints, 1, numPoints, size / embed, {NULL}, size, embed, 1};

  TabulateMonomials(geometry->kind == GEOMETRY_AFFINE, points, table, &p);
  return p;
}

/* Whether a polynomial cell's Jacobian at the centre is so far from singular that its other terms cannot make it so.
   The determinant is linear in each row, and no more than the product of the rows' 1-norms. */
static PetscBool IsClearlyValid(int dim, PetscBool affine, const double monomials[])
{
  double J[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, centre = 1, most = 1, longest = 0, shortest = INFINITY;

  for (int d = 0; d < dim; d++) {
    double length = 0, change = 0;

    for (int e = 0; e < dim; e++) length += fabs(J[d][e] = monomials[(affine ? 1 + d : 1 << d) * dim + e]);
    for (int m = 3; m < 1 << dim && !affine; m++)
      for (int e = 0; e < dim && m >> d & 1 && m != 1 << d; e++) change += fabs(monomials[m * dim + e]);
    centre *= length;
    most *= length + change;
    longest  = PetscMax(longest, length + change);
    shortest = PetscMin(shortest, length - change);
  }
  const double determinant = J[0][0] * (J[1][1] * J[2][2] - J[1][2] * J[2][1]) -
                             J[0][1] * (J[1][0] * J[2][2] - J[1][2] * J[2][0]) +
                             J[0][2] * (J[1][0] * J[2][1] - J[1][1] * J[2][0]);

  return shortest > 0 && (fabs(determinant) - (most - centre)) * shortest > 1e-12 * longest * most;
}

typedef struct {
  Geometry    geometry;
  Derivatives full, quick; /* at the rule's points, and at the corners */
  CellFault   least, fault;
  PetscInt    cell;
} Search;

/* A multilinear cell that is valid at its corners passes at once. Others are judged at the rule's points, since a cell
   may have a collapsed edge. */
static PetscErrorCode SearchCells(void *context, PetscInt first, PetscInt count, void *values, PetscBool *stop)
{
  Search       *s    = context;
  const int     kind = s->geometry->kind, dim = s->full.dim;
  const double *own = values;

  for (PetscInt c = 0; c < count && !*stop; c++, own += s->full.cellSize) {
    if (kind != GEOMETRY_MAPPED && dim == s->full.embed && IsClearlyValid(dim, kind == GEOMETRY_AFFINE, own)) continue;
    if (!FindFault(&s->quick, own) || FindFault(&s->full, own) < s->least) continue;
    s->fault = FindFault(&s->full, own);
    s->cell  = s->geometry->domain->cells[first + c];
    *stop    = s->fault != CELL_VALID;
  }
  return PETSC_SUCCESS;
}

static PetscErrorCode SearchMapped(Search *s)
{
  Domain         domain = s->geometry->domain;
  Buffer         data   = s->geometry->operand.data;
  PetscBool      stop   = PETSC_FALSE;
  PetscErrorCode status;
  double        *values;

  PetscFunctionBegin;
  if (!domain->backend->onDevice)
    PetscFunctionReturn(SearchCells(s, 0, (PetscInt)domain->numCells, data->memory, &stop));
  PetscCall(PetscMalloc(data->bytes, &values));
  status = domain->backend->download(values, data->memory, data->bytes);
  if (!status) status = SearchCells(s, 0, (PetscInt)domain->numCells, values, &stop);
  PetscCall(PetscFree(values));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FindFaultyCell(Geometry geometry, CellFault least, CellFault *fault, PetscInt *cell)
{
  Domain         domain = geometry->domain;
  Rule           rule   = domain->rule;
  const int      dim = rule->dim, kind = geometry->kind, numCorners = kind == GEOMETRY_AFFINE ? 1 : 1 << dim;
  double        *table, corners[8 * 3], atCorners[3 * 8 * 8];
  Search         s = {geometry, .least = least, CELL_VALID, -1};
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(3 * 8 * rule->numPoints, &table));
  for (int k = 0; k < dim << dim; k++) corners[k] = k / dim >> k % dim & 1 ? 1 : -1;
  if (kind == GEOMETRY_MAPPED) s.quick = s.full = DerivativesOfBasis(geometry->operand.basis, geometry->embed);
  else {
    s.full  = DerivativesOfPolynomial(geometry, rule->numPoints, rule->points, table);
    s.quick = DerivativesOfPolynomial(geometry, numCorners, corners, atCorners);
  }
  PetscCall(
      PetscMalloc2(2 * PetscMax(MostValues(&s.full), 8), &s.full.work, 9 * (rule->numPoints + 8), &s.full.jacobians));
  s.quick.work = s.full.work, s.quick.jacobians = s.full.jacobians;
  if (kind == GEOMETRY_MAPPED) status = SearchMapped(&s);
  else status = DomainVisit(domain, (size_t)s.full.cellSize, sizeof(double), geometry->operand.data, SearchCells, &s);
  PetscCall(PetscFree2(s.full.work, s.full.jacobians));
  PetscCall(PetscFree(table));
  PetscCall(status);
  *fault = s.fault;
  *cell  = s.cell;
  PetscFunctionReturn(PETSC_SUCCESS);
}
