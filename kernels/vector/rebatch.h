/* The values of cells, into batches of another size. Spare lanes repeat the last cell. */
#include "interface/loops.h"
#include "vector/loop.h"

KERNEL(ceedgen_rebatch, RebatchArguments)
{
  FOR_EACH (k, a.count) {
    const long long row = k / a.toLanes, slot = row / a.width * a.toLanes + k % a.toLanes;
    const long long cell = slot < a.numCells ? slot : a.numCells - 1;

    a.to[k] = a.from[(cell / a.fromLanes * a.width + row % a.width) * a.fromLanes + cell % a.fromLanes];
  }
}
