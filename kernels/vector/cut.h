/* Finds the cells in which the first entry of the mass, over the rule's weight, varies by more than a factor. */
#include "interface/potential.h"
#include "vector/loop.h"

KERNEL(ceedgen_cut, CutArguments)
{
  FOR_EACH (cell, a.count) {
    const double *mass  = a.mass + cell / a.lanes * a.width * a.numPoints * a.lanes + cell % a.lanes;
    double        least = 1e300, most = 0;

    for (int q = 0; q < a.numPoints; q++) {
      const double own = mass[q * a.lanes] / a.weights[q], size = own < 0 ? -own : own;

      least = size < least ? size : least, most = size > most ? size : most;
    }
    a.cut[cell] = most > a.factor * least;
  }
}
