/* Adds a column of a matrix at each point to that matrix's symmetric part. */
#include "interface/potential.h"
#include "vector/loop.h"

KERNEL(ceedgen_potential, PotentialArguments)
{
  FOR_EACH (k, a.count) {
    const long long batch = k / a.inner, own = k % a.inner;

    for (int row = 0; row < a.dim; row++) {
      const int low = row < a.column ? row : a.column, high = row + a.column - low;

      a.mass[(batch * (a.dim * (a.dim + 1) / 2) + high * (high + 1) / 2 + low) * a.inner + own] +=
          (low == high ? 1 : 0.5) * a.results[(batch * a.width + row) * a.inner + own];
    }
  }
}
