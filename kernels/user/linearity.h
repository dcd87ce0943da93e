/* Whether a user's function f is linear in its active inputs, at one point and with the passive inputs there. Each
   entry of the outputs is judged by its own size, so no region, term or field can hide another.

   A trial draws inputs u and v near 1 in size. Its defects are f(u + v) - f(u) - f(v), and f(s u) / s - f(u) for powers
   of two s of both signs, by which scaling is exact. Rounding errors give defects too, of any size where terms cancel.
   But those change at random when the inputs change a little, and the defects of a function that is not linear stay. */
#pragma once

#ifdef __CUDACC__
#define NO_INLINE static __device__ __noinline__
#else
#define NO_INLINE static __attribute__((noinline))
#endif
#define FOR_VALUES(k) NO_UNROLL for (int k = 0; k < NUM_VALUES; k++)

/* These let a tangent pass that comes from a complex step, or from a difference with a step that fits the input. */
#define TOLERANCE      1e-6
#define LARGEST_SCALE  0x1p44
#define SMALLEST_SCALE 0x1p-88

enum { NUM_VALUES = ACTIVE_OUT * SIMD_WIDTH, NUM_REPEATS = 48 };

typedef unsigned long long Seed;

INLINE Seed Scramble(Seed x)
{
  x *= 0x9e3779b97f4a7c15ULL;
  x = (x ^ x >> 32) * 0xbf58476d1ce4e5b9ULL;
  return x ^ x >> 29;
}

/* From 1/2 to 1, with either sign. */
INLINE double Draw(Seed seed)
{
  const Seed bits = Scramble(seed);

  return ((double)(long long)(bits >> 11) * 0x1p-54 + 0.5) * (double)(1 - 2 * (int)(bits & 1));
}

/* Entry k of u or of v. An odd seed leaves out half of the inputs, so that a small term shows without a large one. */
INLINE double DrawInput(Seed seed, int k, int second)
{
  return seed & Scramble(~seed + k) & 1 ? 0 : Draw(seed + 4 * k + 2 * second);
}

INLINE double Magnitude(double x)
{
  return x < 0 ? -x : x;
}

INLINE int IsFinite(double x)
{
  return x - x == 0;
}

typedef struct {
  const void *context;
  Seed        seed;
  Real        u[USER_IN + 1], v[USER_OUT + 1];
  double      zero[NUM_VALUES];  /* f(0) */
  double      noise[NUM_VALUES]; /* rounding errors that do not shrink with the inputs, as in (u + 1) - 1 */
} LinearityTrial;

/* f(a u + b v) - f(0). A repeat changes each input by up to a sixteenth. */
NO_INLINE void Respond(LinearityTrial *t, double a, double b, int repeat, double *result)
{
  NO_UNROLL for (int k = 0; k < ACTIVE_IN; k++)
  {
    const Seed   seed = Scramble(t->seed + repeat) + 2 * k;
    const double step = repeat ? 0.0625 : 0;

    t->u[k] = Splat(a * (DrawInput(t->seed, k, 0) * (1 + step * Draw(seed))) +
                    b * (DrawInput(t->seed, k, 1) * (1 + step * Draw(seed + 1))));
  }
  CallUser(t->context, t->u, t->v);
  FOR_VALUES(k) result[k] = ((const double *)t->v)[k] - (IsFinite(t->zero[k]) ? t->zero[k] : 0);
}

/* The scale 1 stands for the defect of the sum. `size` is that of the values at the scale 1. */
NO_INLINE void FindDefect(LinearityTrial *t, double scale, int repeat, double *defect, double *size)
{
  double part[NUM_VALUES];

  Respond(t, scale, scale == 1, repeat, defect);
  FOR_VALUES(k) defect[k] /= scale, size[k] = 0;
  NO_UNROLL for (int second = 0; second <= (scale == 1); second++)
  {
    Respond(t, !second, second, repeat, part);
    FOR_VALUES(k) defect[k] -= part[k], size[k] += Magnitude(part[k]);
  }
}

/* Whether a defect at this scale is the function's own. NaN in the data spoils f(0) as much as any value. */
NO_INLINE int Fails(LinearityTrial *t, double scale)
{
  const double s = Magnitude(scale);
  double       first[NUM_VALUES], size[NUM_VALUES], defect[NUM_VALUES], unused[NUM_VALUES];
  int          open = 0;

  FindDefect(t, scale, 0, first, size);
  FOR_VALUES(k)
  {
    const int overflows = s * size[k] >= 1e30, underflows = s < 1 && size[k] > 0 && s * size[k] < 1e-290;

    if (IsFinite(t->zero[k]) != IsFinite(first[k]) && !overflows) return 1;
    if (!IsFinite(first[k]) || underflows || (s < 1 && t->noise[k] > 0) || !(Magnitude(first[k]) > 1e-14 * size[k]))
      first[k] = 0;
    open += first[k] != 0;
  }
  NO_UNROLL for (int repeat = 1; repeat <= NUM_REPEATS && open; repeat++)
  {
    FindDefect(t, scale, repeat, defect, unused);
    FOR_VALUES(k)
    {
      if (first[k] == 0 || (defect[k] / first[k] > 0.25 && defect[k] / first[k] < 4)) continue;
      if (s < 1) t->noise[k] = s * (Magnitude(first[k]) + Magnitude(defect[k]));
      first[k] = 0, open--;
    }
  }
  FOR_VALUES(k)
  if (Magnitude(first[k]) > TOLERANCE * size[k]) return 1;
  return 0;
}

NO_INLINE int HasDefect(LinearityTrial *t, double scale)
{
  double defect[NUM_VALUES], size[NUM_VALUES];
  int    found = 0;

  NO_UNROLL for (int sign = -1; sign <= 1; sign += 2)
  {
    FindDefect(t, sign * scale, 0, defect, size);
    FOR_VALUES(k) found |= IsFinite(t->zero[k]) && !(Magnitude(defect[k]) <= 1e-14 * size[k]);
  }
  return found;
}

/* Goes through the scales towards an end that has a defect, or towards both. The steps down are short, so that rounding
   errors are seen before they have swallowed the input. */
NO_INLINE int Examine(LinearityTrial *t, int bothWays)
{
  double zero[NUM_VALUES];

  FOR_VALUES(k) t->zero[k] = t->noise[k] = 0;
  Respond(t, 0, 0, 0, zero);
  FOR_VALUES(k)
  {
    t->zero[k] = zero[k];
    if (zero[k] != 0) t->seed &= ~1ULL; /* it is weighed against the noise of all inputs */
  }
  if (Fails(t, 1) || Fails(t, -1)) return 0;
  if (bothWays || HasDefect(t, LARGEST_SCALE))
    for (double s = 16; s <= LARGEST_SCALE; s *= 16)
      if (Fails(t, s) || Fails(t, -s)) return 0;
  if (bothWays || HasDefect(t, SMALLEST_SCALE))
    for (double s = 0.0625; s >= SMALLEST_SCALE; s /= 16)
      if (Fails(t, s) || Fails(t, -s)) return 0;
  FOR_VALUES(k)
  if (IsFinite(zero[k]) && Magnitude(zero[k]) > 1e9 * t->noise[k]) return 0;
  return 1;
}

/* Five calls that clear nearly all linear functions: f(u + v) against f(s u) / s + f(r v) / r, for a huge s and a tiny
   r of either sign. */
INLINE int LooksLinear(const void *context, Seed seed, Real *u)
{
  Real   v[USER_OUT + 1], whole[ACTIVE_OUT], rest[ACTIVE_OUT], size[ACTIVE_OUT], excess = Splat(0);
  double inputs[ACTIVE_IN][2];
  int    clear = 1;

  FOR (k, ACTIVE_IN) inputs[k][0] = DrawInput(seed, k, 0), inputs[k][1] = DrawInput(seed, k, 1);
  FOR (k, ACTIVE_OUT) whole[k] = rest[k] = size[k] = Splat(0);
  NO_UNROLL for (int call = 0; call < 5; call++)
  {
    const double scale   = (call < 3 ? 1 : -1) * (!call      ? 1
                                                  : call % 2 ? LARGEST_SCALE
                                                             : SMALLEST_SCALE),
                 inverse = 1 / scale;
    const double a = !call || call % 2 ? scale : 0, b = call % 2 ? 0 : scale;

    FOR (k, ACTIVE_IN) u[k] = Splat(a * inputs[k][0] + b * inputs[k][1]);
    CallUser(context, u, v);
    FOR (k, ACTIVE_OUT) {
      const Real value = v[k] * inverse;

      if (!call) whole[k] = value;
      else if (call % 2) rest[k] = whole[k] - value, size[k] = TimesSign(value, value);
      else {
        const Real defect = rest[k] - value,
                   over   = TimesSign(defect, defect) - 1e-12 * (size[k] + TimesSign(value, value));

        excess += over + TimesSign(over, over);
      }
    }
  }
  FOR_LANES (lane) clear &= LANE(excess, lane) == 0;
  return clear;
}

/* `closely` asks for all scales, whatever the ends show. */
INLINE int IsLinear(const PointGeometry *g, const Real *in, unsigned long long seed, int trials, int closely)
{
  const Measure m = MeasureOf(g, in);
  Real          u[USER_IN + 1];

  FOR (k, ACTIVE_IN) u[k] = Splat(0);
  ReadInputs(g, &m, 0, in, u);
  NO_UNROLL for (int k = 0; k < trials; k++, closely = 0)
  {
    LinearityTrial trial;

    seed = Scramble(seed + 1);
    if (!closely && LooksLinear(g->context, seed, u)) continue;
    trial.context = g->context, trial.seed = seed;
    FOR (j, USER_IN) trial.u[j] = u[j];
    if (!Examine(&trial, closely)) return 0;
  }
  return 1;
}
