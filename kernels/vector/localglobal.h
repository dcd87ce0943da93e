/* Between a DM's local vector and its global one with the ghosts. */
#include "interface/loops.h"
#include "vector/loop.h"

/* A thread issues all its loads before it waits for any. */
KERNEL(ceedgen_localglobal, LocalGlobalArguments)
{
  const long long stride  = (a.count + MOVES_AT_ONCE - 1) / MOVES_AT_ONCE;
  const int       toLocal = a.move == MOVE_TO_LOCAL || a.move == MOVE_SET_LOCAL;

  FOR_EACH (first, stride) {
    int     indices[MOVES_AT_ONCE];
    double *to[MOVES_AT_ONCE], values[MOVES_AT_ONCE];

    for (int j = 0; j < MOVES_AT_ONCE; j++)
      indices[j] = first + j * stride < a.count ? a.indices[first + j * stride] : INDEX_MASKED;
    for (int j = 0; j < MOVES_AT_ONCE; j++) {
      const int index = indices[j];

      to[j]     = a.move == MOVE_SET_LOCAL && first + j * stride < a.count ? a.local + first + j * stride : 0;
      values[j] = 0;
      if (index == INDEX_MASKED || (index < 0 && a.move == MOVE_INSERT_IN_GLOBAL)) continue;
      double *local = a.local + first + j * stride,
             *entry = index < 0 ? a.ghosts + IndexOffset(index) : a.owned + index;

      to[j]     = toLocal ? local : entry;
      values[j] = *(toLocal ? entry : local);
      if (a.move == MOVE_ADD_TO_GLOBAL) values[j] += *entry;
      if (a.factors) values[j] *= a.factors[index];
    }
    for (int j = 0; j < MOVES_AT_ONCE; j++)
      if (to[j]) *to[j] = values[j];
  }
}
