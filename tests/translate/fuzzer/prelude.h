/* The start of each file of random functions: their signatures, and the data and the helpers that they use. INDEX is
   the type of PetscInt. Every number here lies between -2 and 2, and so does each helper's result unless it says. */
#pragma once

#include "cases.h"
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef INDEX Int;

#define FIELDS \
  Int dim, Int Nf, Int NfAux, const Int uOff[], const Int uOff_x[], const double u[], const double u_t[], \
      const double u_x[], const Int aOff[], const Int aOff_x[], const double a[], const double a_t[], \
      const double a_x[], double t
#define RESIDUAL  FIELDS, const double x[], Int numConstants, const double constants[], double f[]
#define JACOBIAN  FIELDS, double shift, const double x[], Int numConstants, const double constants[], double f[]
#define CONDITION Int dim, double t, const double x[], Int Nc, double f[], void *context

#define MAX(a, b) ((a) < (b) ? (b) : (a))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

typedef struct {
  double density, modulus;
  float  ratio;
  int    law; /* 0 to 3 */
} Material;

typedef struct {
  double    alpha, c[8];
  float     beta;
  bool      flag;
  short     mode;  /* 0 to 3 */
  Int       count; /* 1 to 8 */
  double   *heap;  /* 16 */
  Material *materials;
  double (*law)(double);
} Context;

typedef struct {
  double x, y, z;
} Vector;

static const double knots[8]   = {-1.75, -1.1, -0.5, 0, 0.3, 0.75, 1.2, 1.9};
static const float  weights[8] = {0.5f, -0.25f, 1.3f, 0.7f, -1.9f, 0.1f, 1, -0.6f};
static const int    order[8]   = {3, 7, 0, 5, 1, 6, 2, 4};
static const int8_t signs[8]   = {1, -1, -1, 1, 0, 2, -2, 1};

double          exported, table[16];
static double   hidden;
static int      mode;
static Material materials[4];
static Context  theContext, *user;

const int   fuzzIndexBytes = sizeof(Int);
void *const fuzzContext    = &theContext;
long        fuzzSideEffects;

static inline double Squash(double v)
{
  return 2 * v / (1 + fabs(v));
}

__attribute__((noinline)) static double Bump(double v)
{
  return v * v < 1 ? 2 * (1 - v * v) : 0;
}

/* Not static, so that a shared library calls it through its table of procedures. */
double Ramp(double v)
{
  if (v < -1) return -1;
  return v > 1.5 ? 1.5 : v;
}

/* The mean of the products: up to 4 for entries up to 2. */
__attribute__((noinline)) static double Dot(Int n, const double p[], const double q[])
{
  double sum = 0;

  for (Int i = 0; i < n; i++) sum += p[i] * q[i];
  return sum / n;
}

__attribute__((noinline)) static Vector Rotate(Vector v, double angle)
{
  return (Vector){cos(angle) * v.x - sin(angle) * v.y, sin(angle) * v.x + cos(angle) * v.y, v.z};
}

__attribute__((noinline)) static void Split(double v, double *positive, double *negative)
{
  *positive = *negative          = 0;
  *(v > 0 ? positive : negative) = v;
}

/* v to the n. */
static double Power(double v, int n)
{
  return n <= 0 ? 1 : n % 2 ? v * Power(v, n - 1) : Power(v * v, n / 2);
}

/* More arguments than there are registers; their mean, with signs. */
__attribute__((noinline)) double Mean(double a, double b, float c, double d, int sign, double e, double f, double g,
                                      double h, double i, double j)
{
  return (a - b + c - d + (sign & 1 ? e : -e) + f - g + h - i + j) / 10;
}

static double (*const laws[4])(double) = {Bump, Ramp, tanh, cos};

static void ChangeMaterials(Material all[4], double (*uniform)(void), bool choices)
{
  for (int i = 0; i < 4; i++)
    all[i] = (Material){uniform(), uniform(), (float)uniform(), choices ? (int)(uniform() + 2) : all[i].law};
}

void FuzzChange(double (*uniform)(void), bool choices)
{
  Context *c = user = &theContext;

  if (choices) {
    double *heap = malloc(16 * sizeof(double));

    free(c->heap);
    c->heap = heap;
    if (!c->materials) c->materials = malloc(sizeof(materials));
    mode     = (int)(uniform() + 2);
    c->mode  = (short)(uniform() + 2);
    c->count = (Int)(2 * uniform() + 5);
    c->flag  = uniform() > 0;
    c->law   = laws[(int)(uniform() + 2)];
  }
  exported = uniform(), hidden = uniform(), c->alpha = uniform(), c->beta = (float)uniform();
  for (int i = 0; i < 16; i++) table[i] = uniform(), c->heap[i] = uniform(), c->c[i / 2] = uniform();
  ChangeMaterials(materials, uniform, choices);
  ChangeMaterials(c->materials, uniform, choices);
}
