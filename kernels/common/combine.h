/* A linear combination of two arrays of coefficients. */
#include "common/entrywise.h"

KERNEL(Combine, CombineArguments)
{
  FOR_EACH (k, a.count) a.sum[k] = a.a * a.x[k] + a.b * a.y[k];
}
