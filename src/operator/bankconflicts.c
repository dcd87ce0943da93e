#include "operator/bankconflicts.h"
#include "interface/staggered.h"
#include "operator/tune.h"

/* All that the padding depends on. */
typedef struct {
  int dim, nodes, line, lanes, laneStride, threads, groups, permutes, fixedGroupStride, banks;
} Sweeps;

typedef struct {
  int row, plane, group; /* the last, modulo the banks */
} Strides;

enum { IDLE = 32 }; /* in place of a bank */

static Sweeps SweepsOf(const Plan *plan, const Field *f, int groupStride)
{
  return (Sweeps){plan->dim,     f->nodes,     plan->linePoints, plan->lanes, plan->scratchStride,
                  plan->threads, plan->groups, plan->permutes,   groupStride, CountBanks(plan)};
}

/* The bank of the first element of a thread's line. */
static int BankOf(Sweeps s, Strides strides, int direction, int thread)
{
  const int across = direction ? s.nodes : s.line,
            lines  = s.dim == 2 ? across : across * (direction == 2 ? s.nodes : s.line);
  const int item = thread / s.lanes % s.threads, fast = item % across, slow = item / across;
  int       entry;

  if (direction) entry = slow * (direction == 2 ? strides.row : strides.plane) + fast;
  else entry = s.dim == 3 ? fast * strides.plane + slow * strides.row : item * strides.row;
  return item < lines
             ? (thread / (s.lanes * s.threads) * strides.group + entry * s.laneStride + thread % s.lanes) % s.banks
             : IDLE;
}

/* How many of some threads use the busiest bank. */
static int CountBusiest(Sweeps s, Strides strides, int direction, int first, int end)
{
  int load[IDLE + 1] = {0}, most = 0;

  for (int t = first; t < end; t++) load[BankOf(s, strides, direction, t)]++;
  for (int bank = 0; bank < IDLE; bank++) most = PetscMax(most, load[bank]);
  return most;
}

/* The passes that shared memory makes for one access by each thread of a block, each with its own line. */
static int CountPasses(Sweeps s, Strides strides, int direction)
{
  const int size   = s.lanes * s.threads * s.groups;
  int       passes = 0;

  for (int first = 0; first < size; first += s.banks)
    passes += CountBusiest(s, strides, direction, first, PetscMin(first + s.banks, size));
  return passes;
}

/* With the best permutation, only the busiest bank of the whole block counts. */
static int CountPassesPermuted(Sweeps s, Strides strides)
{
  return CountBusiest(s, strides, 1, 0, s.lanes * s.threads);
}

static int RowsOf(Sweeps s)
{
  return s.dim == 3 ? PetscMax(s.nodes, s.line) : s.line;
}

static double CostOf(Sweeps s, Strides strides)
{
  static const int arrays[] = {3, 5, 2}; /* that a gradient's sweep touches */
  int              passes   = 0;

  for (int d = 0; d < PetscMin(s.dim, 3); d++)
    passes += arrays[d] * (s.permutes && d == 1 ? CountPassesPermuted(s, strides) : CountPasses(s, strides, d));
  return passes * (2.0 + (double)strides.plane / (s.nodes * RowsOf(s))); /* padding costs occupancy */
}

/* Tries every padding. That takes milliseconds, and each Newton step asks again, so the last answers are kept. */
static Strides SearchStrides(Sweeps s)
{
  static struct {
    Sweeps  sweeps;
    Strides strides;
  } known[32];
  static size_t count;
  const int     fixed = s.groups > 1 ? s.fixedGroupStride : 0, rows = RowsOf(s);
  double        least = PETSC_MAX_REAL;
  Strides       best  = {0}, t;

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(known); k++)
    if (!memcmp(&known[k].sweeps, &s, sizeof s)) return known[k].strides;
  for (t.row = s.nodes; t.row <= s.nodes + 1; t.row++)
    for (t.plane = t.row * rows; t.plane < t.row * rows + (s.dim == 3 ? s.banks : 1); t.plane++)
      for (t.group = PetscMax(fixed, 0); t.group < (fixed < 0 ? s.banks : fixed + 1); t.group++) {
        const double cost = CostOf(s, t);

        if (cost < least) least = cost, best = t;
      }
  count                = (count + 1) % PETSC_STATIC_ARRAY_LENGTH(known);
  known[count].sweeps  = s;
  known[count].strides = best;
  return best;
}

/* The threads of a cell then read from different planes, and those of a block should read consecutive banks. */
static void ChooseStridesOfPlanes(const Plan *plan, Field *f, int *groupStride)
{
  f->rowStride   = f->nodes;
  f->planeStride = f->nodes * f->nodes;
  while ((f->planeStride - 1) * plan->lanes % CountBanks(plan)) f->planeStride++;
  f->arrayStride = f->planeStride * plan->linePoints;
  f->arrays      = 1 + f->high;
  *groupStride   = plan->lanes * plan->threads % CountBanks(plan);
}

void ChooseStrides(const Plan *plan, PetscBool pad, Field *f, int *groupStride)
{
  if (plan->planeSize) return ChooseStridesOfPlanes(plan, f, groupStride);
  const Sweeps  s       = SweepsOf(plan, f, *groupStride);
  const Strides strides = pad && plan->dim > 1 ? SearchStrides(s) : (Strides){f->nodes, f->nodes * RowsOf(s), 0};
  const int odd = plan->simdWidth > 1; /* in a CPU's cache, a stride of a power of two puts a whole line into one set */

  f->rowStride   = strides.row;
  f->planeStride = strides.plane | odd;
  f->arrayStride = (f->planeStride * (plan->dim == 3 ? plan->linePoints : 1)) | odd;
  f->arrays      = 0;
  for (int part = 0; part < CountParts(plan, f) && plan->dim > 1; part++)
    f->arrays += ARRAYS_OF_PART(f, plan->dim, part);
  *groupStride = strides.group;
}

/* Of the banks that a group of threads has used less than `limit` times, the one with the most lines left. */
static int ChooseBank(const int used[], const int left[], int limit)
{
  int best = IDLE;

  for (int bank = 0; bank < IDLE; bank++)
    if (left[bank] && used[bank] < limit && (best == IDLE || left[bank] > left[best])) best = bank;
  return best;
}

/* A permutation of the block's threads, which leaves whole warps at its end idle if it can. Banks with more lines than
   there are such groups put their extra ones into the same few. */
static void Permute(Sweeps s, Strides strides, short permutation[])
{
  const int size           = s.lanes * s.threads;
  int       left[IDLE + 1] = {0}, next[IDLE + 1] = {0}, used[IDLE + 1], limit = 1;

  for (int t = 0; t < size; t++) left[BankOf(s, strides, 1, t)]++;
  const int end   = PetscMin(size, WARP * (int)CeilDiv(size - left[IDLE], WARP));
  int       spare = end - (size - left[IDLE]);

  for (int t = 0; t < size; t++) {
    int bank;

    if (t % s.banks == 0) {
      memset(used, 0, sizeof used);
      limit = t < end ? (int)CeilDiv(left[ChooseBank(used, left, 1)], CeilDiv(end - t, s.banks)) : 1;
    }
    while ((bank = ChooseBank(used, left, limit)) == IDLE && !spare && t < end) limit++;
    while (BankOf(s, strides, 1, next[bank]) != bank) next[bank]++;
    permutation[t] = (short)next[bank]++;
    used[bank]++, left[bank]--;
    spare -= bank == IDLE && t < end;
  }
}

PetscErrorCode ChoosePermutations(Plan *plan)
{
  const int size = plan->lanes * plan->threads;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(1 + plan->numFields * size, &plan->permutations));
  plan->numPermuted = 1;
  for (Field *f = plan->fields; f < plan->fields + plan->numFields; f++) {
    const Sweeps  s       = SweepsOf(plan, f, 0);
    const Strides strides = {f->rowStride, f->planeStride, 0};

    if (f->kind != FIELD_TENSOR) continue;
    const Field *alike = plan->fields; /* an earlier field with the same lines and strides, or f itself */

    while (alike->kind != FIELD_TENSOR || alike->nodes != f->nodes || alike->planeStride != f->planeStride) alike++;
    f->permutation = alike->permutation;
    if (f->permutation || CountPassesPermuted(s, strides) > 0.9 * CountPasses(s, strides, 1)) continue;
    f->permutation = plan->numPermuted;
    plan->numPermuted += size;
    Permute(s, strides, plan->permutations + f->permutation);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
