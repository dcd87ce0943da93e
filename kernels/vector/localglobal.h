/* Between a DM's local vector and its global one with the ghosts. */
#include "interface/loops.h"
#include "vector/loop.h"

KERNEL(ceedgen_localglobal, LocalGlobalArguments)
{
  FOR_EACH (k, a.count) {
    const int index = a.indices[k];

    if (index == INDEX_MASKED || (index < 0 && a.move == MOVE_INSERT_IN_GLOBAL)) continue;
    double *entry = index < 0 ? a.ghosts + IndexOffset(index) : a.owned + index;

    if (a.move == MOVE_TO_LOCAL) a.local[k] = *entry;
    else *entry = a.move == MOVE_ADD_TO_GLOBAL ? *entry + a.local[k] : a.local[k];
  }
}
