/* The coefficients, for PetscDS's callbacks and for the functions that are compiled at run time. */
#pragma once

#define LAME_LAMBDA 1.7
#define LAME_MU     0.9

static inline double Conductivity(double x, double y, double z)
{
  return 1 + x * y + 2 * z * z;
}
