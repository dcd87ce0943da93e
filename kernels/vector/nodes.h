/* A printed graph at each of a list of nodes. The text defines NODE_WIDTH, the number of components; NODE_RESULTS,
   which is one more if the last result marks where the graph does not hold; on the CPU, SIMD_WIDTH; and, after this
   file, AT_NODES with the graph's statements. */
#include "graph/operations.h"
#include "interface/loops.h"
#include "vector/loop.h"

#define AT_NODES INLINE void AtNodes(const Real input[], const double *parameter, Real result[])
AT_NODES;

/* Spare lanes repeat the last node. */
KERNEL(ceedgen_nodes, NodeArguments)
{
  enum { NODE_LANES = sizeof(Real) / sizeof(double) };

  FOR_EACH (batch, (a.count + NODE_LANES - 1) / NODE_LANES) {
    const long long first = batch * NODE_LANES;
    Real            x[3], result[NODE_RESULTS];

    FOR_LANES (lane)
      for (int d = 0; d < 3; d++)
        LANE(x[d], lane) = a.coordinates[3 * (first + lane < a.count ? first + lane : a.count - 1) + d];
    AtNodes(x, a.parameters, result);
    if (NODE_RESULTS > NODE_WIDTH && AnyLane(ToWord(result[NODE_RESULTS - 1]))) *a.failed = 1;
    FOR_LANES (lane)
      for (int c = 0; c < NODE_WIDTH && first + lane < a.count; c++) {
        const long long place = (first + lane) * NODE_WIDTH + c, offset = a.offsets ? a.offsets[place] : place;

        if (offset >= 0) a.out[offset] = LANE(result[c], lane);
      }
  }
}
