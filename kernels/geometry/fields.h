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

/* Physical component e of a reference vector [DIM], times det. With `push` it is added to *physical; without, the
   transpose is added to the vector. A gradient is covariant. Every map of a field to a cell is made of this. */
INLINE void MapComponent(const PointGeometry *g, int map, int push, int e, Number sign, Real *reference, Real *physical)
{
  FOR (d, DIM) {
    const Real entry = sign * (map == MAP_COVARIANT ? g->K[d][e] : g->J[d][e]);

    if (push) *physical += entry * reference[d];
    else reference[d] += entry * *physical;
  }
}

/* Reference values [width] to physical ones, times a factor. */
INLINE void PushValue(const PointGeometry *g, int map, int width, Real factor, const Real *in, Real *out)
{
  FOR (v, width) {
    Real sum = map == MAP_IDENTITY ? in[v] : ZERO;

    if (map != MAP_IDENTITY) MapComponent(g, map, 1, v, 1, (Real *)in, &sum);
    out[v] = (map == MAP_IDENTITY ? factor : factor * g->invDet) * sum;
  }
}

/* The transpose. */
INLINE void PullValue(const PointGeometry *g, int map, int width, Real factor, const Real *in, Real *out)
{
  FOR (v, width) out[v] = map == MAP_IDENTITY ? factor * in[v] : ZERO;
  FOR (e, map == MAP_IDENTITY ? 0 : width) {
    Real scaled = factor * g->invDet * in[e];

    MapComponent(g, map, 0, e, 1, out, &scaled);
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
      MapComponent(g, MAP_COVARIANT, 1, e, 1, (Real *)in + v * DIM, &reference[v]);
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
    FOR (v, width) MapComponent(g, MAP_COVARIANT, 0, e, 1, out + v * DIM, &reference[v]);
  }
}

/* A reference curl or divergence to det times the physical one, times a factor. Only a curl in 3D is a vector. */
INLINE void PushReduced(const PointGeometry *g, int map, int width, Real factor, const Real *in, Real *out)
{
  const int isVector = map == MAP_COVARIANT && width == 3;

  FOR (e, isVector ? 3 : 1) {
    Real sum = isVector ? ZERO : in[0];

    if (isVector) MapComponent(g, MAP_CONTRAVARIANT, 1, e, 1, (Real *)in, &sum);
    out[e] = factor * sum;
  }
}

INLINE void PullReduced(const PointGeometry *g, int map, int width, Real factor, const Real *in, Real *out)
{
  const int isVector = map == MAP_COVARIANT && width == 3;

  FOR (d, isVector ? 3 : 1) out[d] = isVector ? ZERO : factor * in[0];
  FOR (e, isVector ? 3 : 0) {
    Real scaled = factor * in[e];

    MapComponent(g, MAP_CONTRAVARIANT, 0, e, 1, out, &scaled);
  }
}
