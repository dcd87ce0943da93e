/* The data of src/operator/schwarz.c for one component in one cell. The coefficients come in as the energies of the
   multilinear monomials, and leave as m in the place of 1's and a_d in that of each coordinate's. */
#include "interface/loops.h"
#include "vector/loop.h"

#ifndef __CUDACC__
#define sqrt __builtin_sqrt
#endif

KERNEL(ceedgen_schwarz, SchwarzArguments)
{
  FOR_EACH (k, a.count) {
    const int       lane = (int)(k % a.lanes), c = (int)(k / a.lanes % a.components), corners = 1 << a.dim;
    const int       numNodes = a.nodes * (a.dim > 1 ? a.nodes : 1) * (a.dim > 2 ? a.nodes : 1);
    const long long own = k / a.lanes, set = own / a.components * a.indexSets + (a.indexSets > 1 ? c : 0);
    double *const   stored = a.coefficients + own * corners * a.lanes + lane;
    double          m = a.scale * stored[0] / corners, along[3] = {0, 0, 0}, sum = m;

    for (int d = 0; d < a.dim; d++) sum += along[d] = a.scale * stored[(1 << d) * a.lanes] / corners - m / 3;
    const double sign = along[0] + along[1] + along[2] + sum < 0 ? -1 : 1;

    stored[0] = sum = m = sign * m > 0 ? m : 0;
    for (int d = 0; d < a.dim; d++) sum += stored[(1 << d) * a.lanes] = along[d] = sign * along[d] > 0 ? along[d] : 0;
    if (sum == 0) stored[0] = 1; /* and all weights are 0 */
    for (int node = 0; node < numNodes; node++) {
      const int index = a.index[(set * numNodes + node) * a.lanes + lane];
      double    model = m, mass = 1, diagonal = 0;

      for (int d = 0, rest = node; d < a.dim; d++, rest /= a.nodes) {
        model += along[d] * a.stiffness[rest % a.nodes] / a.mass[rest % a.nodes];
        mass *= a.mass[rest % a.nodes];
      }
      if (index != INDEX_MASKED)
        diagonal =
            (IndexFlags(index) & INDEX_GHOST ? a.ghosts : a.owned)[IndexOffset(index) + (a.indexSets > 1 ? 0 : c)];
      const double share = diagonal != 0 ? model * mass / diagonal : 0;

      a.weights[(own * numNodes + node) * a.lanes + lane] = sqrt(share < 0 ? -share : share);
    }
  }
}
