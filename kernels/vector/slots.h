/* Moves coefficients from the points to their slots, and finds where they do not fit the pattern. */
#include "interface/slots.h"
#include "vector/loop.h"

KERNEL(ceedgen_slots, SlotArguments)
{
  FOR_EACH (item, a.numBatches * a.numValues * a.lanes) {
    const int       lane = (int)(item % a.lanes), value = (int)(item / a.lanes % a.numValues);
    const long long batch = item / a.lanes / a.numValues, size = (long long)a.numPoints * a.lanes;
    const SlotRule  rule  = a.rules[value];
    const int       leads = rule.leader == value, live = (a.firstBatch + batch) * a.lanes + lane < a.numCells;
    const double   *own  = a.values + (batch * a.numValues + value) * size + lane;
    const long long slot = (a.firstBatch + batch) * a.counts[rule.variation] + rule.slot;
    int             fits = 1;

    if (leads && rule.variation == VARIES_BY_CELL) a.slots[VARIES_BY_CELL][slot * a.lanes + lane] = *own;
    for (long long at = 0; at < size; at += a.lanes) {
      const double x = own[at], y = rule.leader < 0 ? rule.uniform
                                    : leads         ? *own
                                                    : own[(rule.leader - value) * size + at];

      if (leads && rule.variation == VARIES_BY_POINT) a.slots[VARIES_BY_POINT][slot * size + at + lane] = x;
      else fits &= ARE_CLOSE(x, y);
    }
    if (live && !fits) a.misfits[value] = 1 + (int)batch;
  }
}
