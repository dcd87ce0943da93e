/* Between a DM's local vector and its global one with the ghosts. */
#include "interface/loops.h"
#include "vector/loop.h"

KERNEL(ceedgen_localglobal, LocalGlobalArguments)
{
  FOR_EACH (k, a.count) {
    const int index = a.indices[k];

    if (index == INDEX_MASKED) continue;
    double *entry = index < 0 ? a.ghosts + IndexOffset(index) : a.owned + index;

    if (a.add) *entry += a.local[k];
    else a.local[k] = *entry;
  }
}
