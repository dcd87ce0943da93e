/* Sorts the indices of each batch, by counting the smaller ones; and lists the runs of equal ones. */
#include "interface/loops.h"
#include "vector/loop.h"

KERNEL(ceedgen_runs, RunsArguments)
{
  FOR_EACH (k, a.step == RANK_INDICES ? a.count : 0) {
    const int own = (int)(k % a.size), *indices = a.indices + (k - own), index = indices[own];
    int       rank = 0;

    for (int j = 0; j < a.size; j++) rank += indices[j] < index || (indices[j] == index && j < own);
    a.ranks[k]               = (unsigned short)rank;
    a.sorted[k - own + rank] = index;
  }
  FOR_EACH (batch, a.step == LIST_RUNS ? a.count : 0) {
    const int *sorted = a.sorted + batch * a.size;
    int        count  = 0;

    for (int first = 0, end = 1; end <= a.size; end++) {
      if (end < a.size && sorted[end] == sorted[first] && end - first < LONGEST_RUN) continue;
      if (a.runs) a.runs[a.firstRuns[batch] + count] = {sorted[first], SpanEncode(first, end - first)};
      first = end;
      count++;
    }
    if (!a.runs) a.firstRuns[batch] = count;
  }
}
