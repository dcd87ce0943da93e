/* Given values into some entries of a vector. */
#include "interface/loops.h"
#include "vector/loop.h"

KERNEL(ceedgen_scatter, ScatterArguments)
{
  FOR_EACH (k, a.count)
    if (a.offsets[k] >= 0) a.out[a.offsets[k]] = a.values[k % a.period];
}
