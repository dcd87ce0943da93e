/* The map from the reference cell at a point. The entries that are kept of it:

   AFFINE, MULTILINEAR  for a cell, [monomial][EMBED]: 1, r, s, t; or 1, r, s, rs, t, rt, st, rst
   MAPPED               the coordinates as a field, with values and gradients
   JACOBIAN             for a point, [DIM][EMBED]
   FACE                 likewise, and then the weight times the face's own determinant
   METRIC               for a point, weight K K^T / det (its upper triangle, by columns), and then weight det */
#pragma once

#define SYMMETRIC(a, b) ((a) < (b) ? (b) * ((b) + 1) / 2 + (a) : (a) * ((a) + 1) / 2 + (b))
#define NUM_SYMMETRIC   (DIM * (DIM + 1) / 2)

/* Along a line of a trilinear cell, J[0] is constant and these are polynomials in r. K K^T factors as
   L diag(det^2 / |J[0]|^2, H) L^T, where L is the identity with the first row (1, -shear). With that, the Laplacian at
   a point takes half the arithmetic that it takes with K. */
typedef struct {
  Real det[3], K[3][3][3];
  Real inverseSquare; /* of |J[0]| */
  Real shear[2][2];   /* J[0] . J[1 + a] / |J[0]|^2 */
  Real H[3][3];       /* K[1 + a] . K[1 + b], symmetric */
} Trilinear;

typedef struct {
  Real x[3];
  Real J[3][3];     /* J[d] is the derivative of x in the reference direction d */
  Real K[3][3];     /* det times the (pseudo-)inverse of J: det times the gradient of each reference coordinate */
  Real det, invDet; /* det is signed, unless the cell is a segment or is embedded */
  Real weight, volume;
  Real metric[NUM_SYMMETRIC];
  Real plane[3][2];   /* x in a plane of constant s, at t = 0, is plane[][0] + r plane[][1] */
  Real line[4][3][2]; /* along a line, x and each J[d] are line[][][0] + r line[][][1] */

  Trilinear   trilinear;
  Real        s, r;
  int         place[3]; /* of the point in a tensor rule, in each direction */
  int         central;  /* the compiler knows that r is 0 */
  const void *context;  /* of a user's function */
  int         live;     /* the lanes of a Real that belong to cells */
} PointGeometry;

INLINE Real Dot(const Real *a, const Real *b)
{
  Real sum = ZERO;

  FOR (e, EMBED) sum += a[e] * b[e];
  return sum;
}

INLINE void Cross(const Real *a, const Real *b, Real *c)
{
  FOR (e, 3) c[e] = a[(e + 1) % 3] * b[(e + 2) % 3] - a[(e + 2) % 3] * b[(e + 1) % 3];
}

INLINE void Invert(PointGeometry *g)
{
  if (DIM == 1) {
    const Real inverse = Reciprocal(SquareRoot(Dot(g->J[0], g->J[0])));

    FOR (e, EMBED) g->K[0][e] = g->J[0][e] * inverse;
  } else if (EMBED == 2) {
    g->K[0][0] = g->J[1][1], g->K[0][1] = -g->J[1][0];
    g->K[1][0] = -g->J[0][1], g->K[1][1] = g->J[0][0];
  } else {
    if (DIM == 2) { /* the unit normal makes the third direction */
      Cross(g->J[0], g->J[1], g->J[2]);
      const Real inverse = Reciprocal(SquareRoot(Dot(g->J[2], g->J[2])));
      FOR (e, 3) g->J[2][e] *= inverse;
    }
    FOR (d, DIM) Cross(g->J[(d + 1) % 3], g->J[(d + 2) % 3], g->K[d]);
  }
  g->det    = Dot(g->J[0], g->K[0]);
  g->invDet = Reciprocal(g->det);
}

INLINE void FindMetric(PointGeometry *g)
{
  FOR (b, DIM)
    FOR (a, b + 1) g->metric[SYMMETRIC(a, b)] = Dot(g->K[a], g->K[b]) * g->invDet;
}

#define POLYNOMIAL_SIZE \
  (GEOMETRY == GEOMETRY_AFFINE ? (DIM + 1) * EMBED : GEOMETRY == GEOMETRY_MULTILINEAR ? (1 << DIM) * EMBED : 0)

INLINE const Number *Polynomial(Cell cell)
{
  return cell.arguments->field[0].data + cell.batch * (POLYNOMIAL_SIZE * BATCH_CELLS);
}

INLINE Real Monomial(Cell cell, int monomial, int e)
{
  return LoadOneOfAll(cell, Polynomial(cell), POLYNOMIAL_SIZE, monomial * EMBED + e);
}

INLINE void GeometryOfCell(Cell cell, PointGeometry *g)
{
  g->context = cell.arguments->context;
  g->live    = LiveLanes(cell);
  g->central = 0;
  g->det = g->invDet = Splat(1);
  if (GEOMETRY != GEOMETRY_AFFINE) return;
  FOR (d, DIM)
    FOR (e, EMBED) g->J[d][e] = Monomial(cell, 1 + d, e);
  Invert(g);
  FindMetric(g);
}

/* Polynomials along a line repay their cost if it has enough points. The compiler drops those that nothing uses. At the
   narrow end of a tapered cell they cancel, so a rule with points at the ends does without them. */
#define TRILINEAR        (GEOMETRY == GEOMETRY_MULTILINEAR && DIM == 3 && !END_POINTS)
#define SPLIT_METRIC     (TRILINEAR && LINE_POINTS > 3)
#define LINE_COFACTORS   (TRILINEAR && GRADIENTS && LINE_POINTS > 5 && SIMD_WIDTH > 1) /* a GPU lacks the registers */
#define LINE_DETERMINANT (LINE_COFACTORS || (TRILINEAR && !GRADIENTS && LINE_POINTS > 2))

INLINE Real Linear(const PointGeometry *g, const Real *c)
{
  return g->central ? c[0] : c[0] + c[1] * g->r;
}

INLINE Real Quadratic(const PointGeometry *g, const Real *c)
{
  return g->central ? c[0] : c[0] + Linear(g, c + 1) * g->r;
}

/* The dot product of two vectors that are linear in r. */
INLINE void DotAlongLine(Real (*a)[3], Real (*b)[3], Real *c)
{
  FOR (k, 3) c[k] = ZERO;
  FOR (i, 2)
    FOR (j, 2)
      if (a != b || i <= j)
        FOR (e, 3) c[i + j] += a[i][e] * b[j][e];
  if (a == b) c[1] += c[1];
}

INLINE void FindLinePolynomials(PointGeometry *g)
{
  Trilinear *p = &g->trilinear;
  Real       along[3], dual[3], J[2][2][3], K[2][2][3]; /* [direction - 1][power of r] */

  FOR (e, 3) along[e] = g->line[0][e][1];
  p->inverseSquare = Reciprocal(Dot(along, along));
  FOR (e, 3) dual[e] = along[e] * p->inverseSquare;
  FOR (k, 2) {
    FOR (a, 2) {
      FOR (e, 3) J[a][k][e] = g->line[2 + a][e][k];
      p->shear[a][k] = Dot(dual, J[a][k]);
    }
    Cross(J[1][k], along, K[0][k]);
    Cross(along, J[0][k], K[1][k]);
  }
  DotAlongLine(K[1], J[1], p->det);
  FOR (b, 2)
    FOR (a, b + 1) DotAlongLine(K[a], K[b], p->H[SYMMETRIC(a, b)]);
  FOR (e, 3) {
    FOR (k, 2) p->K[1][e][k] = K[0][k][e], p->K[2][e][k] = K[1][k][e];
    FOR (k, 3) p->K[0][e][k] = ZERO;
    FOR (i, 2)
      FOR (j, 2) {
        p->K[0][e][i + j] += J[0][i][(e + 1) % 3] * J[1][j][(e + 2) % 3];
        p->K[0][e][i + j] -= J[0][i][(e + 2) % 3] * J[1][j][(e + 1) % 3];
      }
  }
}

INLINE void GeometryOfPlane(Cell cell, Real s, PointGeometry *g)
{
  g->s = s;
  FOR (e, EMBED) {
    if (GEOMETRY == GEOMETRY_AFFINE) {
      g->plane[e][0] = Monomial(cell, 0, e) + (DIM > 1 ? g->J[1][e] * s : ZERO);
      g->plane[e][1] = g->J[0][e];
    }
    FOR (r, GEOMETRY == GEOMETRY_MULTILINEAR ? 2 : 0) { /* the factor of r^0, then of r^1 */
      g->plane[e][r] = Monomial(cell, r, e) + Monomial(cell, 2 + r, e) * s;
      if (DIM == 3) g->line[3][e][r] = Monomial(cell, 4 + r, e) + Monomial(cell, 6 + r, e) * s;
    }
  }
}

INLINE void GeometryOfLine(Cell cell, Real t, PointGeometry *g)
{
  FOR (e, EMBED) {
    if (GEOMETRY == GEOMETRY_AFFINE) {
      g->line[0][e][0] = g->plane[e][0] + (DIM == 3 ? g->J[2][e] * t : ZERO);
      g->line[0][e][1] = g->plane[e][1];
    }
    FOR (r, GEOMETRY == GEOMETRY_MULTILINEAR ? 2 : 0) {
      g->line[0][e][r] = g->plane[e][r] + (DIM == 3 ? g->line[3][e][r] * t : ZERO);
      g->line[2][e][r] = Monomial(cell, 2 + r, e) + (DIM == 3 ? Monomial(cell, 6 + r, e) * t : ZERO);
      if (DIM == 3 && SIMD_WIDTH == 1) /* a GPU's thread has one line of a plane, and spills less with t first */
        g->line[0][e][r] = Monomial(cell, r, e) + Monomial(cell, 4 + r, e) * t + g->line[2][e][r] * g->s;
    }
  }
  if (LINE_DETERMINANT || SPLIT_METRIC) FindLinePolynomials(g);
}

INLINE void GeometryOfPoint(Real r, Real weight, const Real *stored, PointGeometry *g)
{
  g->weight = weight;
  g->r      = r;
  if (GEOMETRY == GEOMETRY_NONE) return;
  if (GEOMETRY == GEOMETRY_METRIC) {
    FOR (m, NUM_SYMMETRIC) g->metric[m] = stored[m];
    g->volume = stored[NUM_SYMMETRIC];
    return;
  }
  FOR (e, EMBED) {
    if (GEOMETRY == GEOMETRY_MAPPED) g->x[e] = stored[e * (DIM + 1)];
    else if (GEOMETRY > GEOMETRY_MAPPED) g->x[e] = Splat(0); /* not kept */
    else g->x[e] = Linear(g, g->line[0][e]);
    FOR (d, DIM) {
      if (GEOMETRY == GEOMETRY_MULTILINEAR) g->J[d][e] = d ? Linear(g, g->line[1 + d][e]) : g->line[0][e][1];
      if (GEOMETRY == GEOMETRY_MAPPED) g->J[d][e] = stored[e * (DIM + 1) + 1 + d];
      if (GEOMETRY > GEOMETRY_MAPPED) g->J[d][e] = stored[d * EMBED + e];
    }
  }
  if (GEOMETRY != GEOMETRY_AFFINE) Invert(g);
  if (LINE_DETERMINANT) g->det = Quadratic(g, g->trilinear.det), g->invDet = Reciprocal(g->det);
  FOR (d, LINE_COFACTORS ? 3 : 0)
    FOR (e, 3) g->K[d][e] = d ? Linear(g, g->trilinear.K[d][e]) : Quadratic(g, g->trilinear.K[d][e]);
  if (GEOMETRY == GEOMETRY_FACE) g->weight = stored[DIM * EMBED] * g->invDet;
  g->volume = g->weight * g->det;
}
