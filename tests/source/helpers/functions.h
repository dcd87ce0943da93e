/* Functions that the program compiles too, after defining some of the macros here. Each is a multiple of its input. */
#pragma once

#include <assert.h>
#include <ceedgenpointwise.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef KAPPA
#define KAPPA 1
#endif
#ifndef CUTOFF
#define CUTOFF 500
#endif
#ifndef STEEL
#define STEEL 70
#endif
#ifndef REPEATS
#define REPEATS 1
#endif

#define ARGUMENTS (void *context, int Q, const double *const *in, double *const *out)
#define SCALE(factor) \
  for (int i = 0; i < Q; i++) { \
    const double x = in[0][i]; \
    out[0][i]      = (factor)*x; \
  } \
  return 0

typedef struct {
  char   flag;
  double factor;
} Packed;

typedef struct {
  double wave[CEEDGEN_DIM], factor;
} Moving;

typedef struct {
  double factor, wave[CEEDGEN_DIM];
} Steady;

static double       variable = 1;
static const double constant = 7;

CEEDGEN_HELPER double ReadVariable(void)
{
  return variable;
}

CEEDGEN_FUNCTION(Material) ARGUMENTS
{
  SCALE(x == STEEL ? 2 : 5);
}

CEEDGEN_FUNCTION(Macro) ARGUMENTS
{
  SCALE(KAPPA * REPEATS * CEEDGEN_DIM);
}

CEEDGEN_FUNCTION(Threshold) ARGUMENTS
{
  SCALE(x > CUTOFF ? 2 : 1);
}

CEEDGEN_FUNCTION(Variable) ARGUMENTS
{
  SCALE(ReadVariable());
}

CEEDGEN_FUNCTION(ReadPacked) ARGUMENTS
{
  SCALE(((const Packed *)context)->factor);
}

CEEDGEN_FUNCTION(ReadMoving) ARGUMENTS
{
  SCALE(((const Moving *)context)->factor);
}

CEEDGEN_FUNCTION(ReadSteady) ARGUMENTS
{
  SCALE(((const Steady *)context)->factor);
}

/* Right for the inputs of the test, which lie between 0.25 and 0.5, and ill-behaved or ill-conditioned elsewhere. */
CEEDGEN_HELPER double Fragile(double x)
{
  const double variable = constant;
  volatile int turns    = 0;

  assert(x > -1);
#if !defined(__CUDACC__)
  if (x > 1e5) exit(1);
  if (x > 100) printf("An invented input has been printed\n"), __builtin_trap();
#endif
  while (x > 0.99 && x < 1) turns = !turns;
  if (x > 0.5) return sqrt(20 - x) * ((x + 1e9) * (x - 1e9) + 1e18 - x * x);
  return x < 0.25 ? x * (x / 3) - (x / 3) * x : variable;
}

CEEDGEN_FUNCTION(Harmless) ARGUMENTS
{
  SCALE(Fragile(x));
}

CEEDGEN_FUNCTION(FragileMacro) ARGUMENTS
{
  SCALE(x < -0.5 ? KAPPA : Fragile(x));
}
