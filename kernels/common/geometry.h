/* The map from the reference cell at a point, and what it does to fields. The entries that are kept of it:

   AFFINE, MULTILINEAR  for a cell, [monomial][EMBED]: 1, r, s, t; or 1, r, s, rs, t, rt, st, rst
   MAPPED               the coordinates as a field, with values and gradients
   JACOBIAN             for a point, [DIM][EMBED]
   FACE                 likewise, and then the weight times the face's own determinant
   METRIC               for a point, weight K K^T / det (its upper triangle, by columns), and then weight det */
#pragma once

#define SYMMETRIC(a, b) ((a) < (b) ? (b) * ((b) + 1) / 2 + (a) : (a) * ((a) + 1) / 2 + (b))
#define NUM_SYMMETRIC   (DIM * (DIM + 1) / 2)

typedef struct {
  Real x[3];
  Real J[3][3];     /* J[d] is the derivative of x in the reference direction d */
  Real K[3][3];     /* det times the (pseudo-)inverse of J: det times the gradient of each reference coordinate */
  Real det, invDet; /* det is signed, unless the cell is a segment or is embedded */
  Real weight, volume;
  Real metric[NUM_SYMMETRIC];
  Real line[4][3][2]; /* along a line, x and each J[d] are line[][][0] + r line[][][1] */

  Real        lineDet[3]; /* and det is a quadratic */
  const void *context;    /* of a user's function */
  int         live;       /* the lanes of a Real that belong to cells */
} Geometry;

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

INLINE void Invert(Geometry *g)
{
  if (DIM == 1) {
    const Real inverse = Reciprocal(Root(Dot(g->J[0], g->J[0])));

    FOR (e, EMBED) g->K[0][e] = g->J[0][e] * inverse;
  } else if (EMBED == 2) {
    g->K[0][0] = g->J[1][1], g->K[0][1] = -g->J[1][0];
    g->K[1][0] = -g->J[0][1], g->K[1][1] = g->J[0][0];
  } else {
    if (DIM == 2) { /* the unit normal makes the third direction */
      Cross(g->J[0], g->J[1], g->J[2]);
      const Real inverse = Reciprocal(Root(Dot(g->J[2], g->J[2])));
      FOR (e, 3) g->J[2][e] *= inverse;
    }
    FOR (d, DIM) Cross(g->J[(d + 1) % 3], g->J[(d + 2) % 3], g->K[d]);
  }
  g->det    = Dot(g->J[0], g->K[0]);
  g->invDet = Reciprocal(g->det);
}

INLINE void FindMetric(Geometry *g)
{
  FOR (b, DIM)
    FOR (a, b + 1) g->metric[SYMMETRIC(a, b)] = Dot(g->K[a], g->K[b]) * g->invDet;
}

#define POLYNOMIAL_SIZE \
  (GEOMETRY == GEOMETRY_AFFINE ? (DIM + 1) * EMBED : GEOMETRY == GEOMETRY_MULTILINEAR ? (1 << DIM) * EMBED : 0)

INLINE const double *Polynomial(Cell cell)
{
  return cell.arguments->field[0].data + cell.batch * (POLYNOMIAL_SIZE * LANES);
}

INLINE Real Monomial(Cell cell, int monomial, int e)
{
  return LoadOfMany(cell, Polynomial(cell), POLYNOMIAL_SIZE, monomial * EMBED + e);
}

INLINE void GeometryOfCell(Cell cell, Geometry *g)
{
  g->context = cell.arguments->context;
  g->live    = LiveLanes(cell);
  g->det = g->invDet = Splat(1);
  if (GEOMETRY != GEOMETRY_AFFINE) return;
  FOR (d, DIM)
    FOR (e, EMBED) g->J[d][e] = Monomial(cell, 1 + d, e);
  Invert(g);
  FindMetric(g);
}

/* Where nothing else needs K, the determinant of a trilinear cell is cheaper as a polynomial. */
#define LINE_DETERMINANT (GEOMETRY == GEOMETRY_MULTILINEAR && DIM == 3 && !GRADIENTS && LINE > 2)

INLINE void FindLineDeterminant(Geometry *g)
{
  FOR (k, 3) g->lineDet[k] = ZERO;
  FOR (a, 2) {
    Real first[3], second[3], normal[3];

    FOR (e, 3) first[e] = g->line[0][e][1], second[e] = g->line[2][e][a];
    Cross(first, second, normal);
    FOR (b, 2)
      FOR (e, 3) g->lineDet[a + b] += normal[e] * g->line[3][e][b];
  }
}

INLINE void GeometryOfLine(Cell cell, Real s, Real t, Geometry *g)
{
  FOR (e, EMBED) {
    if (GEOMETRY == GEOMETRY_AFFINE) {
      g->line[0][e][0] = Monomial(cell, 0, e) + (DIM > 1 ? g->J[1][e] * s : ZERO) + (DIM > 2 ? g->J[2][e] * t : ZERO);
      g->line[0][e][1] = g->J[0][e];
    }
    if (GEOMETRY == GEOMETRY_MULTILINEAR) {
      FOR (r, 2) { /* the factor of r^0, then of r^1 */
        Real constant = Monomial(cell, r, e), ds = Monomial(cell, 2 + r, e);

        if (DIM == 3) {
          const Real dt = Monomial(cell, 4 + r, e), dst = Monomial(cell, 6 + r, e);

          constant += dt * t, ds += dst * t;
          g->line[3][e][r] = dt + dst * s;
        }
        g->line[0][e][r] = constant + ds * s;
        g->line[2][e][r] = ds;
      }
    }
  }
  if (LINE_DETERMINANT) FindLineDeterminant(g);
}

INLINE void GeometryOfPoint(Real r, double weight, const Real *stored, Geometry *g)
{
  g->weight = Splat(weight);
  if (GEOMETRY == GEOMETRY_NONE) return;
  if (GEOMETRY == GEOMETRY_METRIC) {
    FOR (m, NUM_SYMMETRIC) g->metric[m] = stored[m];
    g->volume = stored[NUM_SYMMETRIC];
    return;
  }
  FOR (e, EMBED) {
    if (GEOMETRY == GEOMETRY_MAPPED) g->x[e] = stored[e * (DIM + 1)];
    else if (GEOMETRY > GEOMETRY_MAPPED) g->x[e] = Splat(0); /* not kept */
    else g->x[e] = g->line[0][e][0] + g->line[0][e][1] * r;
    FOR (d, DIM) {
      if (GEOMETRY == GEOMETRY_MULTILINEAR)
        g->J[d][e] = d ? g->line[1 + d][e][0] + g->line[1 + d][e][1] * r : g->line[0][e][1];
      if (GEOMETRY == GEOMETRY_MAPPED) g->J[d][e] = stored[e * (DIM + 1) + 1 + d];
      if (GEOMETRY > GEOMETRY_MAPPED) g->J[d][e] = stored[d * EMBED + e];
    }
  }
  if (GEOMETRY != GEOMETRY_AFFINE) Invert(g);
  if (LINE_DETERMINANT) g->det = g->lineDet[0] + (g->lineDet[1] + g->lineDet[2] * r) * r;
  if (GEOMETRY == GEOMETRY_FACE) g->weight = stored[DIM * EMBED] * g->invDet;
  g->volume = g->weight * g->det;
}

/* out += factor weight K K^T in / det: the Laplacian, between reference gradients. */
INLINE void AddMetric(const Geometry *g, Real factor, const Real *in, Real *out)
{
  if (GEOMETRY == GEOMETRY_AFFINE || GEOMETRY == GEOMETRY_METRIC) {
    FOR (a, DIM) {
      Real sum = ZERO;

      FOR (b, DIM) sum += g->metric[SYMMETRIC(a, b)] * in[b];
      out[a] += (GEOMETRY == GEOMETRY_AFFINE ? factor * g->weight : factor) * sum;
    }
  } else {
    FOR (e, EMBED) {
      Real flux = ZERO;

      FOR (d, DIM) flux += g->K[d][e] * in[d];
      flux *= factor * g->weight * g->invDet;
      FOR (d, DIM) out[d] += g->K[d][e] * flux;
    }
  }
}

/* The factor of reference component d in physical component e. */
INLINE Real Piola(const Geometry *g, int map, int e, int d)
{
  return (map == MAP_COVARIANT ? g->K[d][e] : g->J[d][e]) * g->invDet;
}

/* Reference values [width] to physical ones, times a factor. */
INLINE void PushValue(const Geometry *g, int map, int width, Real factor, const Real *in, Real *out)
{
  FOR (v, width) {
    Real sum = map == MAP_IDENTITY ? in[v] : ZERO;

    if (map != MAP_IDENTITY)
      FOR (d, DIM) sum += Piola(g, map, v, d) * in[d];
    out[v] = factor * sum;
  }
}

/* The transpose. */
INLINE void PullValue(const Geometry *g, int map, int width, Real factor, const Real *in, Real *out)
{
  FOR (v, width) {
    Real sum = map == MAP_IDENTITY ? in[v] : ZERO;

    if (map != MAP_IDENTITY)
      FOR (e, DIM) sum += Piola(g, map, e, v) * in[e];
    out[v] = factor * sum;
  }
}

/* Reference gradients [width][DIM] to det times the physical ones [width][EMBED], times a factor. As in PETSc, a Piola
   map's own derivative is left out. */
INLINE void PushGradient(const Geometry *g, int map, int width, Real factor, const Real *in, Real *out)
{
  FOR (e, EMBED) {
    Real reference[MAX_WIDTH], physical[MAX_WIDTH];

    FOR (v, width) {
      reference[v] = ZERO;
      FOR (d, DIM) reference[v] += g->K[d][e] * in[v * DIM + d];
    }
    PushValue(g, map, width, factor, reference, physical);
    FOR (v, width) out[v * EMBED + e] = physical[v];
  }
}

INLINE void PullGradient(const Geometry *g, int map, int width, Real factor, const Real *in, Real *out)
{
  FOR (k, width * DIM) out[k] = ZERO;
  FOR (e, EMBED) {
    Real reference[MAX_WIDTH], physical[MAX_WIDTH];

    FOR (v, width) physical[v] = in[v * EMBED + e];
    PullValue(g, map, width, factor, physical, reference);
    FOR (v, width)
      FOR (d, DIM) out[v * DIM + d] += g->K[d][e] * reference[v];
  }
}
