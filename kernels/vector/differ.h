/* Whether two arrays differ in any bit. */
#include "vector/loop.h"

KERNEL(ceedgen_differ, DifferArguments)
{
  FOR_EACH (k, a.count)
    if (a.x[k] != a.y[k]) *a.differ = 1;
}
