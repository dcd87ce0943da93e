/* Material points, into the order of their cells. */
#include "interface/loops.h"
#include "vector/loop.h"

KERNEL(ceedgen_sortpoints, SortPointsArguments)
{
  FOR_EACH (p, a.count) {
    const long long at = a.starts[a.found[p].cell] + a.found[p].rank;

    a.origins[at] = (int)p;
    for (int d = 0; d < a.dim; d++) a.sorted[at * a.dim + d] = a.xi[p * a.dim + d];
  }
}
