/* Pointwise() for a user's function. That sees arrays [entry][point] of its own, u for
   its inputs and v for its outputs, each with the active fields first. The emitted text lists them in USER_INPUTS and
   USER_OUTPUTS. The transpose and the linearisation are read off unit vectors. */
#pragma once

/* It calls the user's function, and is defined with the user's text, after all of the kernel's. */
INLINE int ceedgen_function(void *context, int Q, const double *const *in, double *const *out);

/* What an integral is weighted with. */
typedef struct {
  Real volume, share; /* share = volume / det */
  Real normal[3];
} Measure;

INLINE Measure MeasureOf(const PointGeometry *g, const Real *in)
{
  Measure m = {TimesSign(g->weight, g->det) * g->det, TimesSign(g->weight, g->det)};

#ifdef FACE_NORMAL /* of the reference cell */
  FOR (e, EMBED) {
    m.normal[e] = ZERO;
    FOR (d, DIM) m.normal[e] += in[FACE_NORMAL + d] * g->K[d][e];
  }
  const Real area = SquareRoot(Dot(m.normal, m.normal)), scale = TimesSign(Reciprocal(area), g->det);

  FOR (e, EMBED) m.normal[e] *= scale;
  m.volume = g->weight * area;
  m.share  = m.volume * g->invDet;
#else
  FOR (e, DIM < EMBED ? EMBED : 0) m.normal[e] = EMBED == 3 ? g->J[2][e] : e ? -g->K[0][0] : g->K[0][1];
#endif
  return m;
}

INLINE Real GeometryEntry(const PointGeometry *g, const Measure *m, int mode, int k)
{
  if (mode == EVAL_WEIGHT) return g->weight;
  if (mode == EVAL_VOLUME) return m->volume;
  if (mode == EVAL_COORDINATES) return g->x[k];
  if (mode == EVAL_JACOBIAN) return g->J[k / EMBED][k % EMBED];
  return mode == EVAL_NORMAL ? m->normal[k] : g->K[k / EMBED][k % EMBED] * g->invDet;
}

/* An entry of the matrix from a field's channels on the reference cell to the user's entries, or of its transpose. */
#define COUPLE(channel, entry, factor) \
  (toUser ? (user[entry] += (factor)*channels[channel]) : (channels[channel] += (factor)*user[entry]))

/* The derivative in direction e of value v of component c. */
INLINE void CoupleDerivative(const PointGeometry *g, UserField f, int toUser, int c, int v, int e, int entry,
                             double sign, Real *channels, Real *user)
{
  const int first = c * f.channels + f.derivatives + v * DIM;

  if (!PHYSICAL) COUPLE(first + e, entry, Splat(sign));
  else MapComponent(g, MAP_COVARIANT, toUser, e, sign, channels + first, user + entry);
}

/* A gradient, a divergence or a curl, from the derivatives of value v of component c. */
INLINE void CoupleGradient(const PointGeometry *g, UserField f, int toUser, int c, int v, Real *channels, Real *user)
{
  const int count = f.width * f.components, own = v * f.components + c;

  FOR (e, PHYSICAL ? EMBED : DIM) {
    const int curl = count == 3 ? 3 - e - own : 0, forward = count == 3 ? own == (e + 1) % 3 : own == 1;

    if (f.mode == EVAL_GRADIENT) CoupleDerivative(g, f, toUser, c, v, e, e * count + own, 1, channels, user);
    if (f.mode == EVAL_DIVERGENCE && e == own) CoupleDerivative(g, f, toUser, c, v, e, 0, 1, channels, user);
    if (f.mode == EVAL_CURL && e != own)
      CoupleDerivative(g, f, toUser, c, v, e, curl, forward ? 1 : -1, channels, user);
  }
}

/* The map of a field, but for a factor 1 / det wherever it is not the identity. */
INLINE void Couple(const PointGeometry *g, UserField f, int toUser, Real *channels, Real *user)
{
  const int derived = f.mode > EVAL_VALUE, count = f.size / f.components;

  FOR (c, f.components) {
    const int first = c * f.channels + (derived ? f.derivatives : 0);

    if (derived && f.map == MAP_IDENTITY) {
      FOR (v, f.width) CoupleGradient(g, f, toUser, c, v, channels, user);
    } else if (!PHYSICAL || f.map == MAP_IDENTITY || count == 1) {
      FOR (v, count) COUPLE(first + v, v * f.components + c, Splat(1));
    } else {
      FOR (v, count)
        MapComponent(g, derived ? MAP_CONTRAVARIANT : f.map, toUser, v, 1, channels + first,
                     user + v * f.components + c);
    }
  }
}

INLINE Real FactorOf(const PointGeometry *g, const Measure *m, UserField f, int isOutput)
{
  const int mapped = f.mode > EVAL_VALUE || f.map != MAP_IDENTITY;

  if (!PHYSICAL || f.mode == EVAL_NONE) return Splat(1);
  if (isOutput && !AT_POINTS) return mapped ? m->share : m->volume;
  return mapped ? g->invDet : Splat(1);
}

INLINE int IsPresent(UserField f, int isOutput)
{
  return f.operand >= 0 && ((isOutput ? PRESENT_OUT : PRESENT_IN) >> f.operand & 1);
}

/* `which` chooses the passive fields (0), the active ones (1) or all (-1). */
INLINE void ToUser(UserField f, const PointGeometry *g, const Measure *m, int isOutput, int which, const Real *in,
                   Real *user)
{
  if (which == !f.active) return;
  user += f.place;
  FOR (k, f.size) user[k] = f.mode >= EVAL_WEIGHT ? GeometryEntry(g, m, f.mode, k) : ZERO;
  if (!IsPresent(f, isOutput)) return;
  Couple(g, f, 1, (Real *)in + f.at, user);
  FOR (k, f.size) user[k] *= FactorOf(g, m, f, isOutput);
}

INLINE void FromUser(UserField f, const PointGeometry *g, const Measure *m, int isOutput, int which, Real *user,
                     Real *out)
{
  if (which == !f.active || !IsPresent(f, isOutput)) return;
  user += f.place;
  FOR (k, f.size) user[k] = f.mode == EVAL_NONE ? KeepLive(g->live, user[k]) : user[k] * FactorOf(g, m, f, isOutput);
  Couple(g, f, 0, out + f.at, user);
}

INLINE void PointAt(UserField f, Real *values, double **pointers)
{
  pointers[f.number] = (double *)(values + f.place);
}

/* A function that uses more fields than it declares reads NaN, and writes to no effect. */
enum { NUM_POINTERS = 32, SPARE_ENTRIES = 128 * 8 };
#define TWICE(...) __VA_ARGS__, __VA_ARGS__
#define EIGHT(...) TWICE(TWICE(TWICE(__VA_ARGS__)))
STATIC const unsigned long long MissingInput[SPARE_ENTRIES] = {TWICE(EIGHT(EIGHT(EIGHT(0x7ff8000000000000ULL))))};
STATIC double                   MissingOutput[SPARE_ENTRIES];

INLINE void CallUser(const void *context, Real *u, Real *v)
{
  double *in[NUM_POINTERS], *out[NUM_POINTERS];

  FOR (k, NUM_POINTERS) in[k] = (double *)MissingInput, out[k] = MissingOutput;
  USER_INPUTS(PointAt, u, in)
  USER_OUTPUTS(PointAt, v, out)
  FOR (k, USER_OUT) v[k] = Splat(0);
  if (ceedgen_function((void *)context, SIMD_WIDTH, (const double *const *)in, out))
    FOR (k, USER_OUT) v[k] = Splat(NOT_A_NUMBER);
}

/* Column j of the function's matrix. */
INLINE void CallOnUnitVector(const PointGeometry *g, int j, Real *u, Real *v)
{
  FOR (k, ACTIVE_IN) u[k] = Splat(k == j);
  CallUser(g->context, u, v);
}

INLINE void ReadInputs(const PointGeometry *g, const Measure *m, int which, const Real *in, Real *u)
{
  USER_INPUTS(ToUser, g, m, 0, which, in, u)
  if (HasSpareLanes(g->live))
    FOR (k, USER_IN) u[k] = FillSpareLanes(g->live, u[k]);
}

#if LINEARITY
#include "user/linearity.h"
#else
INLINE void Pointwise(const PointGeometry *g, const Real *in, Real *out, int row, int column)
{
  const Measure m = MeasureOf(g, in);
  Real u[USER_IN + 1], v[USER_OUT + 1];

  ReadInputs(g, &m, TRANSPOSE || LINEARIZE ? 0 : -1, in, u);
#if LINEARIZE
  FOR (j, ACTIVE_IN) {
    CallOnUnitVector(g, j, u, v);
    FOR (k, ACTIVE_OUT) out[j * ACTIVE_OUT + k] = KeepLive(g->live, v[k]);
  }
#elif TRANSPOSE
  Real tested[USER_OUT], result[USER_IN];

  USER_OUTPUTS(ToUser, g, &m, 1, 1, in, tested)
  FOR (k, ACTIVE_IN) result[k] = ZERO;
  NO_UNROLL for (int j = 0; j < ACTIVE_IN; j++)
  {
    Real sum = ZERO;

    CallOnUnitVector(g, j, u, v);
    FOR (k, ACTIVE_OUT) sum += v[k] * tested[k];
    FOR (k, ACTIVE_IN) result[k] = k == j ? sum : result[k];
  }
  USER_INPUTS(FromUser, g, &m, 0, 1, result, out)
#else
  CallUser(g->context, u, v);
  USER_OUTPUTS(FromUser, g, &m, 1, -1, v, out)
#endif
}
#endif
