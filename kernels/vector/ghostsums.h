/* What other ranks have for the owned entries, in single precision, which a PetscSF can move but not add. */
#include "interface/loops.h"
#include "vector/loop.h"

KERNEL(ceedgen_ghostsums, GhostSumArguments)
{
  FOR_EACH (k, a.count)
    for (int at = a.starts[k]; at < a.starts[k + 1]; at++) a.owned[a.entries[k]] += a.values[at];
}
