/* Some entries of one vector into the same ones of another. */
#include "interface/loops.h"
#include "vector/loop.h"

KERNEL(ceedgen_entries, EntriesArguments)
{
  FOR_EACH (k, a.count) a.to[a.offsets[k]] = a.add ? a.to[a.offsets[k]] + a.from[a.offsets[k]] : a.from[a.offsets[k]];
}
