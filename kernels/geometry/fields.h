/* What the map of a cell does to fields at a point: the pieces of which generated pointwise functions are made. */
#pragma once

#include "geometry/cell.h"

/* out += factor weight det in: the mass beside AddMetric(). */
INLINE void AddMass(const PointGeometry *g, Real factor, Real in, Real *out)
{
  *out += factor * (SPLIT_METRIC ? g->weight * Quadratic(g, g->trilinear.det) : g->volume) * in;
}

INLINE void AddSplitMetric(const PointGeometry *g, Real factor, const Real *in, Real *out)
{
  const Real det = Quadratic(g, g->trilinear.det), scale = factor * Reciprocal(det);
  Real       first = factor * det * g->trilinear.inverseSquare * in[0], shear[2], across[2];

  FOR (a, 2) {
    shear[a]  = Linear(g, g->trilinear.shear[a]);
    across[a] = scale * (in[1 + a] - shear[a] * in[0]);
  }
  FOR (a, 2) {
    Real sum = ZERO;

    FOR (b, 2) sum += Quadratic(g, g->trilinear.H[SYMMETRIC(a, b)]) * across[b];
    out[1 + a] += sum;
    first -= shear[a] * sum;
  }
  out[0] += first;
}

/* out += factor weight K K^T in / det: the Laplacian, between reference gradients. */
INLINE void AddMetric(const PointGeometry *g, Real factor, const Real *in, Real *out)
{
  if (GEOMETRY == GEOMETRY_AFFINE || GEOMETRY == GEOMETRY_METRIC) {
    FOR (a, DIM) {
      Real sum = ZERO;

      FOR (b, DIM) sum += g->metric[SYMMETRIC(a, b)] * in[b];
      out[a] += (GEOMETRY == GEOMETRY_AFFINE ? factor * g->weight : factor) * sum;
    }
  } else if (SPLIT_METRIC) {
    AddSplitMetric(g, factor * g->weight, in, out);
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
INLINE Real Piola(const PointGeometry *g, int map, int e, int d)
{
  return (map == MAP_COVARIANT ? g->K[d][e] : g->J[d][e]) * g->invDet;
}

/* Reference values [width] to physical ones, times a factor. */
INLINE void PushValue(const PointGeometry *g, int map, int width, Real factor, const Real *in, Real *out)
{
  FOR (v, width) {
    Real sum = map == MAP_IDENTITY ? in[v] : ZERO;

    if (map != MAP_IDENTITY)
      FOR (d, DIM) sum += Piola(g, map, v, d) * in[d];
    out[v] = factor * sum;
  }
}

/* The transpose. */
INLINE void PullValue(const PointGeometry *g, int map, int width, Real factor, const Real *in, Real *out)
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
INLINE void PushGradient(const PointGeometry *g, int map, int width, Real factor, const Real *in, Real *out)
{
  FOR (e, EMBED) {
    Real reference[MAX_BASIS_WIDTH], physical[MAX_BASIS_WIDTH];

    FOR (v, width) {
      reference[v] = ZERO;
      FOR (d, DIM) reference[v] += g->K[d][e] * in[v * DIM + d];
    }
    PushValue(g, map, width, factor, reference, physical);
    FOR (v, width) out[v * EMBED + e] = physical[v];
  }
}

INLINE void PullGradient(const PointGeometry *g, int map, int width, Real factor, const Real *in, Real *out)
{
  FOR (k, width * DIM) out[k] = ZERO;
  FOR (e, EMBED) {
    Real reference[MAX_BASIS_WIDTH], physical[MAX_BASIS_WIDTH];

    FOR (v, width) physical[v] = in[v * EMBED + e];
    PullValue(g, map, width, factor, physical, reference);
    FOR (v, width)
      FOR (d, DIM) out[v * DIM + d] += g->K[d][e] * reference[v];
  }
}
