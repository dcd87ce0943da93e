/* A long sum as a short one, in a fixed order. */
#include "interface/loops.h"
#include "vector/loop.h"

KERNEL(ceedgen_parts, PartsArguments)
{
  FOR_EACH (part, a.numParts) {
    double sum = 0;

    for (long long k = part; k < a.count; k += a.numParts) sum += a.values[k];
    a.parts[part] = sum;
  }
}
