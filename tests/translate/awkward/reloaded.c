/* A library that is built with several values of FACTOR and LAW. */
#include <math.h>

#ifndef LAW
#define FACTOR 1
#define LAW    sin
#endif

int Reloaded(double t, const double *const x[], double f[], void *context)
{
  f[0] = FACTOR * LAW(x[0][0]);
  return 0;
}
