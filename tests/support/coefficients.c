/* The pointwise functions of the tests. The Jacobians g0..g3 are not the derivatives of f0 and f1, and need not be. */
#include "callbacks.h"
#include "problem.h"

/* What the callback's arguments come to. */
typedef struct {
  PetscReal state;  /* depends on u and grad u, and is 0 at u = 0 */
  PetscReal all;    /* depends on every argument */
  PetscReal factor; /* the same throughout a region */
  PetscReal cell;   /* the same throughout a cell */
  PetscReal place;  /* depends on the position alone */
  PetscBool corner;
} Point;

/* One entry of a term: test component i and derivative a, trial component j and derivative b. */
typedef struct {
  PetscInt  term, i, j, a, b;
  PetscInt  row, column; /* i and j, counted through all fields and regions */
  PetscReal tag;         /* differs between any two entries, terms, pairs of fields and roles */
} Entry;

static PetscReal Identity(const Entry *e)
{
  return (e->term == 0 || e->term == 3) && e->i == e->j && e->a == e->b;
}

static PetscReal General(const Point *p, const Entry *e)
{
  return PetscCosReal(1.7 * e->tag) + 0.5 * PetscSinReal(p->all + 0.37 * e->tag);
}

/* Isotropic and constant at u = 0, and nowhere else. */
static PetscReal Nonlinear(const Point *p, const Entry *e)
{
  return p->factor * Identity(e) + PetscSinReal(p->state * PetscCosReal(e->tag));
}

static PetscReal Unit(PETSC_UNUSED const Point *p, const Entry *e)
{
  return Identity(e);
}

static PetscReal Constant(const Point *p, const Entry *e)
{
  return p->factor * (1 + e->term) * Identity(e);
}

static PetscReal PerCell(const Point *p, const Entry *e)
{
  return (2 + p->cell) * Constant(p, e);
}

static PetscReal PerPoint(const Point *p, const Entry *e)
{
  return (2 + PetscSinReal(p->all)) * Constant(p, e);
}

static PetscReal Elastic(const Point *p, const Entry *e)
{
  const PetscReal lambda = 1.3 * p->factor, mu = 0.6 + 0.2 * p->cell;

  if (e->term != 3) return Identity(e);
  return lambda * (e->i == e->a && e->j == e->b) + mu * (Identity(e) + (e->i == e->b && e->j == e->a));
}

static PetscReal Corner(const Point *p, const Entry *e)
{
  return Constant(p, e) + (p->corner ? General(p, e) : 0);
}

static PetscReal Scaled(const Point *p, const Entry *e)
{
  const PetscReal scales[] = {1e10, 1e-10, 1};

  return scales[(e->row + e->column) % 3] * General(p, e);
}

static PetscReal Varying(const Point *p, PetscInt term, PetscInt row, PetscInt column)
{
  const PetscReal tag = 0.211 * term + 3 * row + column;

  return PetscCosReal(1.7 * tag) + 0.5 * PetscSinReal(p->place + 0.37 * tag);
}

/* The weight of the derivative a of component i in the curl, in which it is component 3 - i - a. */
static PetscReal InCurl(PetscInt i, PetscInt a)
{
  return (i == (a + 1) % 3) - (a == (i + 1) % 3);
}

/* Any matrix between the values and the curls. */
static PetscReal Curls(const Point *p, const Entry *e)
{
  const PetscBool test = e->term >= 2, trial = e->term % 2;

  return (test ? InCurl(e->i, e->a) : 1) * (trial ? InCurl(e->j, e->b) : 1) *
         Varying(p, e->term, test ? 3 - e->i - e->a : e->i, trial ? 3 - e->j - e->b : e->j);
}

static PetscReal Divergences(const Point *p, const Entry *e)
{
  const PetscBool test = e->term >= 2, trial = e->term % 2;

  return (!test || e->i == e->a) * (!trial || e->j == e->b) *
         Varying(p, e->term, test ? 0 : e->row, trial ? 0 : e->column);
}

static PetscReal Maxwell(const Point *p, const Entry *e)
{
  return e->term != 3 ? Identity(e) : p->factor * (Identity(e) - (e->i == e->b && e->j == e->a));
}

static PetscReal (*const forms[])(const Point *, const Entry *) = {
    [TEST_GENERAL] = General,   [TEST_NONLINEAR] = Nonlinear,     [TEST_UNIT] = Unit,
    [TEST_CONSTANT] = Constant, [TEST_PER_CELL] = PerCell,        [TEST_PER_POINT] = PerPoint,
    [TEST_ELASTIC] = Elastic,   [TEST_CORNER] = Corner,           [TEST_SCALED] = Scaled,
    [TEST_CURLS] = Curls,       [TEST_DIVERGENCES] = Divergences, [TEST_MAXWELL] = Maxwell,
};

/* A sum with a different weight for each value, and each place where it is used. */
static PetscReal Blend(PetscInt n, const PetscScalar values[], PetscReal place)
{
  PetscReal sum = 0;

  for (PetscInt k = 0; k < n && values; k++) sum += (1 + 0.7 * PetscSinReal(place + 2.1 * k)) * values[k];
  return sum / PetscSqrtReal(PetscMax(n, 1));
}

#define BEFORE_NORMAL POINT_STATE, PetscReal shift, const PetscReal x[]
#define AFTER_NORMAL  PetscInt count, const PetscScalar constants[], PetscScalar g[]
#define ARGUMENTS(normal) \
  dim, Nf, NfAux, uOff, uOff_x, u, u_t, u_x, aOff, aOff_x, a, a_t, a_x, t, shift, x, normal, count, constants, g

/* After the user's constants PETSc keeps the test field, the trial field and the cell's size. */
static void Evaluate(PetscInt role, PetscInt term, BEFORE_NORMAL, const PetscReal n[], AFTER_NORMAL)
{
  const PetscInt test = (PetscInt)constants[count], trial = (PetscInt)constants[count + 1];
  const PetscInt region = (PetscInt)constants[TEST_REGION];
  const PetscInt rows = uOff[test + 1] - uOff[test], columns = uOff[trial + 1] - uOff[trial];
  const PetscInt da = term >= 2 ? dim : 1, db = term % 2 ? dim : 1;
  Point          p;

  p.factor = constants[TEST_FACTOR] * (1 + 0.25 * role + 0.5 * region + 0.125 * test + 0.0625 * trial);
  p.cell   = NfAux ? a[0] : 0;
  p.place  = Blend(dim, x, 0);
  p.corner = p.place < 0.37;
  p.state  = Blend(uOff[Nf], u, 1) + 0.05 * Blend(uOff_x[Nf], u_x, 2);
  p.all    = p.state + Blend(uOff[Nf], u_t, 3) + Blend(dim, x, 4) + Blend(dim, n, 5) + t + 0.3 * shift + p.factor +
          constants[count + 2];
  if (NfAux) p.all += Blend(aOff[NfAux], a, 6) + Blend(aOff[NfAux], a_t, 7) + 0.05 * Blend(aOff_x[NfAux], a_x, 8);
  for (PetscInt k = 0; k < rows * columns * da * db; k++) {
    Entry e = {.term = term, .i = k / (db * da * columns), .j = k / (db * da) % columns, .a = k / db % da, .b = k % db};

    e.row    = uOff[test] + e.i + region;
    e.column = uOff[trial] + e.j + region;
    e.tag    = 1 + k + 0.211 * term + 0.0473 * (TEST_MAX_FIELDS * test + trial) + 0.59 * role;
    g[k]     = p.corner && constants[TEST_POISON] != 0 ? NAN : forms[(int)constants[TEST_FORM]](&p, &e);
  }
}

#define CELL_CALLBACK(role, term) \
  static void Cell##role##term(BEFORE_NORMAL, AFTER_NORMAL) \
  { \
    Evaluate(role, term, ARGUMENTS(NULL)); \
  }
#define FACE_CALLBACK(role, term) \
  static void Face##role##term(BEFORE_NORMAL, const PetscReal n[], AFTER_NORMAL) \
  { \
    Evaluate(TEST_ROLES + role, term, ARGUMENTS(n)); \
  }
#define DEFINE(callback, role) callback(role, 0) callback(role, 1) callback(role, 2) callback(role, 3)
#define LIST(name) \
  { \
    name##0, name##1, name##2, name##3 \
  }

DEFINE(CELL_CALLBACK, 0)
DEFINE(CELL_CALLBACK, 1)
DEFINE(CELL_CALLBACK, 2)
DEFINE(CELL_CALLBACK, 3)
DEFINE(FACE_CALLBACK, 0)
DEFINE(FACE_CALLBACK, 1)

PetscPointJacFn *const   test_cell_callbacks[TEST_ROLES][4] = {LIST(Cell0), LIST(Cell1), LIST(Cell2), LIST(Cell3)};
PetscBdPointJacFn *const test_face_callbacks[2][4]          = {LIST(Face0), LIST(Face1)};

/* Each entry of f0 (order 0) or f1 depends on every argument, in a way of its own. */
static void Load(PetscInt order, POINT_STATE, const PetscReal x[], const PetscReal n[], AFTER_NORMAL)
{
  const PetscInt field = (PetscInt)constants[count], size = (uOff[field + 1] - uOff[field]) * (order ? dim : 1);
  PetscReal      all = Blend(uOff[Nf], u, 1) + 0.05 * Blend(uOff_x[Nf], u_x, 2) + Blend(uOff[Nf], u_t, 3);

  all += Blend(dim, x, 4) + Blend(dim, n, 5) + Blend(n ? count + 2 : count + 3, constants, 9) + PetscSinReal(t);
  if (NfAux) all += Blend(aOff[NfAux], a, 6) + Blend(aOff[NfAux], a_t, 7) + 0.05 * Blend(aOff_x[NfAux], a_x, 8);
  for (PetscInt k = 0; k < size; k++) g[k] = PetscSinReal(all + 1.3 * k + 0.4 * order);
}

#define LOADS(order) \
  static void CellLoad##order(POINT_STATE, const PetscReal x[], AFTER_NORMAL) \
  { \
    Load(order, dim, Nf, NfAux, uOff, uOff_x, u, u_t, u_x, aOff, aOff_x, a, a_t, a_x, t, x, NULL, count, constants, \
         g); \
  } \
  static void FaceLoad##order(POINT_STATE, const PetscReal x[], const PetscReal n[], AFTER_NORMAL) \
  { \
    Load(order, dim, Nf, NfAux, uOff, uOff_x, u, u_t, u_x, aOff, aOff_x, a, a_t, a_x, t, x, n, count, constants, g); \
  }

LOADS(0)
LOADS(1)

PetscPointFn *const   test_cell_loads[2] = {CellLoad0, CellLoad1};
PetscBdPointFn *const test_face_loads[2] = {FaceLoad0, FaceLoad1};
