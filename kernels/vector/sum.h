/* The deterministic scatter: each entry of a vector adds up what the cells have stored for it, in a fixed order. */
#include "interface/arguments.h"

extern "C" __global__ void ceedgen_sum_contributions(const __grid_constant__ SumArguments a)
{
  const long long turn = (long long)blockIdx.x * blockDim.x + threadIdx.x;

  if (turn >= a.count) return;
  const int entry = __ldg(a.entries + turn), start = __ldg(a.starts + turn), end = __ldg(a.starts + turn + 1);
  double   *target = entry < a.numOwned ? a.owned + entry : a.ghosts + (entry - a.numOwned);

  if (entry < a.stored) return;
  double sum = *target;

  for (int k = start; k < end; k++) {
    const int    slot  = __ldg(a.slots + k);
    const double value = __ldg(a.contributions + (slot < 0 ? ~slot : slot));

    sum += slot < 0 && a.signs ? -value : value;
  }
  *target = sum;
}
