/* A linear combination of two arrays of coefficients. */
#include "vector/loop.h"

KERNEL(ceedgen_axpby, AxpbyArguments)
{
  FOR_EACH (k, a.count) a.sum[k] = a.a * a.x[k] + a.b * a.y[k];
}
