/* Arithmetic, libm and vector code. */
#include "cases.h"
#include <complex.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#define MAX(a, b) ((a) < (b) ? (b) : (a))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

CASE(Signs, ARITHMETIC)
{
  f[0] = fabs(u[0]), f[1] = -u[1], f[2] = copysign(u[0], u[1]), f[3] = -fabs(u[2]);
  f[4] = u[0] >= 0 ? (u[0] == 0 ? 0 : 1) : -1;
  f[5] = u[3] != u[4] ? u[5] : 0;
}

CASE(Limits, ARITHMETIC)
{
  for (int d = 0; d < 8 * dim; d++) f[d] = MAX(0, MIN(u[d], 1)) + fmax(u[d], c[0]);
}

CASE(Upwind, ARITHMETIC)
{
  for (int d = 0; d < 9 * dim; d++) f[d] = u[d] > 0 ? u[d] * c[0] : c[1] / (1 - u[d]);
}

CASE(MaskedStores, ARITHMETIC)
{
  for (int d = 0; d < 9 * dim; d++)
    if (u[d] > 0.5 && u[d + 1] < 1) f[d] = u[d] * u[d + 2];
}

CASE(Conditions, ARITHMETIC)
{
  if ((u[0] > 0 && u[1] > 0) || (u[2] < u[3] && !(u[4] <= t))) f[0] = exp(u[5]);
  else if (u[6] == 0.5 || u[7] > 1) f[0] = u[8], f[1] = 2;
  f[2] = (u[9] > 0) * u[10] + (u[11] < 0 && u[12] < 0);
}

CASE(Roots, ARITHMETIC)
{
  for (int d = 0; d < 8 * dim; d++) f[d] = sqrt(u[d] + 2) + 1 / sqrt(1 + u[d] * u[d]);
}

CASE(Products, ARITHMETIC)
{
  for (int i = 0; i < dim; i++)
    for (int j = 0; j < dim; j++)
      for (int k = 0; k < dim; k++) f[(i * 3 + j) * 3 + k] += u[i * 3 + k] * u[9 + k * 3 + j] - (i == j) * u[20 + k];
}

CASE(Permutations, ARITHMETIC)
{
  static const int order[16] = {3, 9, 0, 15, 7, 7, 21, 1, 30, 2, 12, 5, 8, 19, 4, 6};
  double           v[32];

  for (int d = 0; d < 32; d++) v[d] = u[31 - d];
  for (int d = 0; d < 8; d++) f[d] = v[3 * d] - v[3 * d + 1] * v[3 * d + 2];
  for (int d = 0; d < 16; d++) f[8 + d] = u[order[d]] * (d + 1);
}

CASE(Functions, ARITHMETIC)
{
  for (int d = 0; d < 8 * dim; d++) f[d] = sin(u[d]) + exp(u[d + 1]) * pow(2.5 + u[d], c[0]) + log(3 + u[d + 2]);
  f[24] = sin(u[0] + t) * cos(u[0] + t), f[25] = atan2(u[1], u[2] + 3), f[26] = tanh(u[3]) + erf(u[4]) + cbrt(u[5]);
  f[27] = hypot(u[6], u[7]) + fma(u[0], u[1], u[2]) + fdim(u[3], u[4]), f[28] = __builtin_powi(u[8], dim + 2);
}

CASE(Rounding, WHOLE)
{
  double whole;
  int    power;

  for (int d = 0; d < 4 * dim; d++) f[d] = floor(u[d]) + 2 * ceil(u[d + 1]) + 4 * trunc(u[d + 2]) + (int)(3 * u[d]);
  f[12] = round(u[0]) + 8 * rint(u[1]), f[13] = lround(u[2]), f[14] = (unsigned)(100 * fabs(u[3]));
  f[15] = (double)(uint64_t)(5e18 * fabs(u[4])), f[16] = modf(u[5], &whole), f[17] = whole;
  f[18] = frexp(u[6], &power), f[19] = ldexp(u[7], power), f[20] = fmod(u[8], 0.75);
}

#ifndef __FAST_MATH__
CASE(NotNumbers, WHOLE)
{
  const double v = log(u[0]), w = 1 / u[1];

  f[0] = isnan(v) ? 1 : isinf(v) ? 2 : v, f[1] = isfinite(w) ? w : 7, f[2] = signbit(u[2]) && u[2] != 0;
  f[3] = fpclassify(v) == FP_NORMAL, f[4] = u[3] > 0 ? sqrt(u[3]) : 0, f[5] = islessgreater(v, 0);
}
#endif

FLOAT_CASE(Floats, ARITHMETIC)
{
  const float x = u[0], y = u[1];

  f[0] = x * 2.5f - y, f[1] = fabsf(x) + expf(-y), f[2] = x < y ? sqrtf(y - x) : powf(x - y + 1, 1.5f);
  f[3] = sinf(x) * cosf(x);
}

FLOAT_CASE(FloatVectors, WHOLE)
{
  float v[32];

  for (int d = 0; d < 32; d++) v[d] = u[d];
  for (int d = 0; d < 8 * dim; d++)
    f[d] = (v[d] > 0 ? -v[d + 1] : copysignf(v[d + 2], v[d + 3])) + cosf(v[d]) / (3 + v[d]);
}

FLOAT_CASE(FloatLoop, LOOPS)
{
  float y = 1, x = u[0] + 3;

  while (fabsf(y * y - x) > 1e-5f) y = (y + x / y) / 2;
  f[0] = y;
}

CASE(Complex, WHOLE)
{
  const double complex z = u[0] + I * u[1], w = z * cexp(I * u[2]) / (3 + z);

  f[0] = creal(w), f[1] = cimag(w), f[2] = cabs(z);
}

#ifdef __x86_64__
CASE(LongDoubles, ARITHMETIC)
{
  const long double pi = 3.141592653589793238462643383279502884L, v = (u[0] - pi) / (pi + u[1]);

  f[0] = 2 * pi * u[0] - u[1], f[1] = sin(pi * u[2]), f[2] = v < u[3] ? 1 - v : -v / 3, f[3] = dim / v;
}
#endif

CASE(Checkerboard, WHOLE)
{
  f[0] = ((int)(4 * u[0]) + (int)(4 * u[1])) % 2 ? 1 : 10;
  f[1] = (long)(50 * u[2]) / 7 + (int)(50 * u[3]) % (3 + abs((int)(2 * u[4])));
}

CASE(IntegerVectors, WHOLE)
{
  int n[32], count = 0;

  for (int d = 0; d < 32; d++) n[d] = (int)(20 * u[d]);
  for (int d = 0; d < 8 * dim; d++)
    f[d] = MAX(n[d], n[d + 1]) / 3 + (n[d] & 5) * (short)(n[d + 2] * 900) + abs(n[d] >> 1);
  for (int d = 0; d < 8 * dim; d++) count += u[d] > 0;
  f[30] = count;
}

CASE(Hash, WHOLE)
{
  uint64_t h = (int64_t)(1e6 * u[0]) * 0x9e3779b97f4a7c15u;

  h    = (h << 13 | h >> 51) ^ h >> 7;
  f[0] = (h >> 11) * 0x1p-53, f[1] = __builtin_popcountll(h) + __builtin_clzll(h | 1) + __builtin_ctzll(h | 1024);
  f[2] = (uint8_t)__builtin_bswap64(h) + h % 1000;
}

CASE(Counter, ARITHMETIC)
{
  f[0] = u[0] * step + (2 * step + 1) * t + modulus * own;
}
