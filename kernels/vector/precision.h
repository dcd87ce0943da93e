/* Arrays to and from single precision, for which a processor's batch has twice the cells. */
#include "interface/loops.h"
#include "vector/loop.h"

KERNEL(ceedgen_precision, PrecisionArguments)
{
  if (a.conversion == FLOATS_TO_DOUBLES) {
    SIMD FOR_EACH (k, a.count)((double *)a.to)[k] = a.scale * ((const float *)a.from)[k];
  } else if (!a.lanes) {
    SIMD FOR_EACH (k, a.count)((float *)a.to)[k] = (float)(a.scale * ((const double *)a.from)[k]);
  } else {
    FOR_EACH (k, a.count) {
      const long long pair = k / 2 / a.width, entry = k / 2 - pair * a.width, batch = 2 * pair + k % 2;
      const long long spare = batch == a.numBatches, from = ((batch - spare) * a.width + entry) * a.lanes;

      for (int lane = 0; lane < a.lanes && a.conversion == INDICES_TO_INDICES; lane++)
        ((int *)a.to)[k * a.lanes + lane] = spare ? INDEX_MASKED : ((const int *)a.from)[from + lane];
      for (int lane = 0; lane < a.lanes && a.conversion == DOUBLES_TO_FLOATS; lane++)
        ((float *)a.to)[k * a.lanes + lane] = (float)((const double *)a.from)[from + lane];
    }
  }
}
