/* What the prelude gives, and names that the kernels have too. The test runs it on the host as well, where the real
   headers give the expected values. */
#pragma once

#include <assert.h>
#include <ceedgenpointwise.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <petscsys.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIM           7
#define FOR(k, count) for (int k = 0; k < (count); k++)
#define scratch       DIM /* a variable of the kernels */

enum { LINE_POINTS = 5, LIBRARY_VALUES = 25 };

#if defined(PETSC_USE_REAL_DOUBLE) && !PetscDefined(USE_COMPLEX) && PETSC_VERSION_GE(3, 24, 0)
#define CONFIGURATION \
  (PETSC_VERSION_MINOR + 100 * PetscDefined(USE_DEBUG) + 200 * PetscDefined(USE_LOG) + PETSC_MEMALIGN)
#else
#define CONFIGURATION 1
#endif

typedef float Real;
typedef struct {
  PetscBool   on, off;
  PetscInt    power, count;
  PetscScalar scale;
} Geometry;

static const double tables[] = {2, 3, 5, INFINITY, NAN}, shared = 11;

static inline double Dot(const double *restrict a, const double *restrict b)
{
  return a[0] * b[0] + a[1] * b[1];
}

CEEDGEN_HELPER double Cross(double x)
{
  return x * DIM + LINE_POINTS + scratch + shared + sizeof(Real);
}

CEEDGEN_HELPER double Call(double (*function)(double), double x)
{
  return function(x);
}

CEEDGEN_FUNCTION(Apply)(void *context, int Q, const double *const *in, double *const *out)
{
  Geometry g;

  assert(context != NULL);
  memcpy(&g, context, sizeof g);
  CEEDGEN_SIMD
  FOR (i, Q) {
    const PetscReal x = in[0][i], y = 0.3 - x; /* 0 < x < 1 */
    const uint64_t  big = UINT64_MAX;
    const bool      low = x < 0.3;

    if (x < 0) return 1;
    const double values[LIBRARY_VALUES] = {
        g.scale * x + g.on + 2 * g.off + (double)g.count,
        (double)(sizeof(PetscInt) + 16 * sizeof(PetscBool) + 256 * offsetof(Geometry, scale)),
        Dot(tables, tables + 1) + tables[low] + Call(Cross, x),
        PetscSqrtReal(x) + 2 * PetscSqrtScalar(2) + 3 * PetscCbrtReal(y) + 4 * PetscHypotReal(x, y),
        PetscExpReal(x) + 2 * PetscLogReal(x) + 3 * PetscLog2Real(x) + 4 * PetscLog10Real(x) + PetscExpScalar(y),
        PetscSinReal(PETSC_PI * x) + 2 * PetscCosScalar(x) + 3 * PetscTanReal(x) + 4 * PetscAtan2Real(y, x),
        PetscAsinReal(x) + 2 * PetscAcosReal(x) + 3 * PetscAtanReal(x) + 4 * PetscErfReal(x) + PetscTGamma(x),
        PetscSinhReal(x) + 2 * PetscCoshReal(x) + 3 * PetscTanhScalar(x) + 4 * PetscAcoshReal(1 + x),
        PetscPowRealInt(x, g.power) + PetscPowScalarInt(y, 5) + PetscPowReal(x, y) + (double)PetscPowInt(3, 4),
        PetscSqr(x + 1) + 2 * PetscMin(x, y) + 3 * PetscMax(x, y) + 4 * PetscClipInterval(x, 0.2, 0.4),
        PetscAbsReal(y) + 2 * PetscAbsScalar(y) + 3 * PetscSign(y) + 4 * PetscRealPart(x) +
            (double)PetscAbsInt(g.power),
        PetscFloorReal(9 * y) + 2 * PetscCeilReal(9 * y) + 3 * PetscFmodReal(y, 0.07) + PetscCopysignReal(x, y),
        1.0 + PetscIsInfReal(tables[3] + x) + 2 * PetscIsNanReal(tables[4] + x) + 4 * PetscIsInfOrNanScalar(x),
        M_E + 2 * M_LOG2E + 3 * M_LOG10E + 4 * M_LN2 + 5 * M_LN10 + 6 * M_SQRT2 + 7 * M_SQRT1_2,
        M_PI + 2 * M_PI_2 + 3 * M_PI_4 + 4 * M_1_PI + 5 * M_2_PI + 6 * M_2_SQRTPI + 7 * PETSC_PHI + 8 * PETSC_SQRT2,
        DBL_EPSILON + 2 * PETSC_MACHINE_EPSILON,
        PETSC_SMALL + PETSC_SQRT_MACHINE_EPSILON + FLT_EPSILON,
        DBL_MIN + FLT_MIN * 1e-270,
        PETSC_MAX_REAL / 8 + PETSC_INFINITY + FLT_MAX * 1e268,
        (double)INT_MAX - 2.0 * INT_MIN + 3.0 * UINT_MAX,
        (double)PETSC_INT_MAX,
        CONFIGURATION,
        (double)big + 2 * (double)INT64_MAX,
        1.0 + abs((int)g.power) + (int8_t)big + (uint16_t)big,
        fmax(x, y) + 2 * log1p(x) + 3 * pow(x, 3)};

    FOR (k, LIBRARY_VALUES) out[0][k * Q + i] = values[k];
  }
  return 0;
}
