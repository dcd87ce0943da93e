/* Values with no pattern. */
#include "interface/loops.h"
#include "vector/loop.h"

KERNEL(ceedgen_noise, NoiseArguments)
{
  FOR_EACH (k, a.count) a.out[k] = NoiseAt(a.first + k);
}
