/* What stays on the host, at all points or at some. */
#include "cases.h"
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int    calls;
double largest, *volatile nowhere;
double (*volatile noFunction)(double) = (double (*)(double))64;

FAILING(Counts, REFUSED, "it writes to memory outside its results")
{
  assert(u[1] < 1);
  calls++, f[0] = u[0];
}

FAILING(Draws, REFUSED, "it calls rand")
{
  f[0] = rand();
}

FAILING(ReadsClock, REFUSED, "it calls time")
{
  f[0] = time(NULL);
}

FAILING(Prints, REFUSED, "it calls printf")
{
  printf("%g\n", u[0]);
}

FAILING(WritesInput, REFUSED, "it writes to memory outside its results")
{
  *(volatile double *)u = 1;
}

FAILING(WritesBeyond, REFUSED, "it writes to memory outside its results")
{
  f[NUM_RESULTS] = 1;
}

FAILING(ReadsBeyond, REFUSED, "outside its array")
{
  f[0] = u[NUM_INPUTS] - u[NUM_INPUTS + 1];
}

FAILING(BranchesOnUnset, REFUSED, "not set")
{
  volatile int a, b;

  if (a == b) f[0] = 1;
}

FAILING(ReadsNull, REFUSED, "outside its array")
{
  f[0] = nowhere[3];
}

FAILING(CallsNothing, REFUSED, "cannot be")
{
  f[0] = 2 * noFunction(u[0]);
}

FAILING(ReadsForbidden, REFUSED, "it is forbidden")
{
  f[0] = current;
}

FAILING(HasOtherInstruction, REFUSED, "it has the instruction")
{
#ifdef __x86_64__
  __asm__ volatile("rdtsc" ::: "rax", "rdx");
#else
  __asm__ volatile("mrs x9, cntvct_el0" ::: "x9");
#endif
}

FAILING(NeverEnds, REFUSED, "does not end")
{
  for (volatile double *v = f;;) *v += u[0];
}

APART static double Recur(double v)
{
  return v < 1e-3 ? v : sin(Recur(v / 1.01)) * Recur(v / 2);
}

FAILING(RecursByData, REFUSED, "nested too deeply")
{
  f[0] = Recur(u[0]);
}

FAILING(TakesTooLong, REFUSED, "it is too long")
{
  for (int k = 0; k < 2000000000; k++) f[k % 7] = sin(f[k % 5] + u[k % 3]);
}

FAILING(Warns, PARTLY, "it calls")
{
  if (u[0] < 0) fprintf(stderr, "%g is negative\n", u[0]), abort();
  f[0] = sqrt(u[0]);
}

FAILING(Asserts, PARTLY, "it calls __assert_fail")
{
  for (int d = 0; d < dim * dim; d++) {
    assert(u[d] > -1.8);
    f[d] = log(u[d] + 1.8);
  }
}

FAILING(KeepsLargest, PARTLY, "it writes to memory outside its results")
{
  if (u[0] > largest) *(volatile double *)&largest = u[0], abort();
  f[0] = u[0];
}

FAILING(IndexesBeyond, PARTLY, "it indexes an argument beyond its end")
{
  const int k = (int)(5 * u[0]);

  f[0] = *(const volatile double *)&c[k];
}

FAILING(EndsSometimes, PARTLY, "does not end")
{
  volatile double y = u[0];

  while (y < 10) y *= 2;
  f[0] = y;
}

FAILING(AbortsInLoop, PARTLY, "it calls abort")
{
  double y = fabs(u[0]) + 0.01;

  for (int k = 0; y < 100; k++, y *= 2)
    if (k > 6) abort();
  f[0] = y;
}
