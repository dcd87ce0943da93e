/* The deterministic scatter: each entry of a vector adds up what the cells have stored for it, in a fixed order. */
#include "common/arguments.h"

extern "C" __global__ void SumShares(const __grid_constant__ SumArguments a)
{
  const long long entry = a.first + (long long)blockIdx.x * blockDim.x + threadIdx.x;
  double          sum   = 0;

  if (entry >= a.end) return;
  const int start = __ldg(a.starts + entry), end = __ldg(a.starts + entry + 1);

  for (int k = start; k < end; k++) {
    const int    slot  = __ldg(a.slots + k);
    const double share = __ldg(a.shares + (slot < 0 ? ~slot : slot));

    sum += slot < 0 && a.signs ? -share : share;
  }
  double *target = entry < a.numOwned ? a.owned + entry : a.ghosts + (entry - a.numOwned);

  if (entry < a.unset) *target = sum;
  else if (start < end) *target += sum;
}
