#include "operator/shape.h"

enum { WARP = 32, BANKS = 16 /* of doubles */, MAX_THREADS = 1024, REGISTERS = 65536, MAX_STACK_BYTES = 1 << 18 };

/* The -ceedgen_tune_* options override the choices below, for experiments. */
static PetscErrorCode Tune(const char name[], int lowest, int highest, int *value)
{
  PetscInt given = *value;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetInt(NULL, "ceedgen_tune_", name, &given, NULL));
  PetscCheck(given == *value || (given >= lowest && given <= highest), PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "-ceedgen_tune_%s is %" PetscInt_FMT ", and must be from %d to %d", name + 1, given, lowest, highest);
  *value = (int)given;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The share of a block's threads that have work, in whole warps and at least two. */
static double Occupied(int threads)
{
  return (double)threads / (double)(WARP * PetscMax(CeilDiv(threads, WARP), 2));
}

/* On a GPU, a block is best one batch, since its addresses are then the same for all threads, and small, since it then
   waits least at its barriers. Short lines and dense bases want many cells side by side instead. */
PetscErrorCode ChooseLanes(const Backend *backend, Rule rule, int components, int *lanes)
{
  const int values = rule->numPoints * components * (1 + rule->dim);

  PetscFunctionBegin;
  *lanes = rule->anywhere ? 1 : backend->vectorLanes;
  if (!backend->onDevice || rule->anywhere) PetscFunctionReturn(PETSC_SUCCESS);
  if (rule->lineLength > 1 && rule->numLines == 9 && values > 200) *lanes = 10;
  else if (rule->lineLength > 1 && rule->numLines == 49) *lanes = 2;
  else if (rule->lineLength == 1 || rule->numLines <= 9) *lanes = values <= 200 ? WARP : values <= 400 ? 16 : 8;
  else
    for (*lanes = 1; Occupied(*lanes * rule->numLines) < (*lanes > 1 ? 0.8 : 0.75);) ++*lanes;
  PetscCall(Tune("-lanes", 1, 128, lanes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Padding against bank conflicts, and all that it depends on. */
typedef struct {
  int dim, nodes, line, lanes, laneStride, threads, groups, fixedGroupStride;
} Sweeps;

typedef struct {
  int row, plane, group; /* the last, modulo BANKS */
} Strides;

/* The bank of the first element of a thread's line, or -1 if it has none. */
static int BankOf(Sweeps s, Strides strides, int direction, int thread)
{
  const int across = direction ? s.nodes : s.line,
            lines  = s.dim == 2 ? across : across * (direction == 2 ? s.nodes : s.line);
  const int item = thread / s.lanes % s.threads, fast = item % across, slow = item / across;
  int       entry;

  if (direction) entry = slow * (direction == 2 ? strides.row : strides.plane) + fast;
  else entry = s.dim == 3 ? fast * strides.plane + slow * strides.row : item * strides.row;
  return item < lines
             ? (thread / (s.lanes * s.threads) * strides.group + entry * s.laneStride + thread % s.lanes) % BANKS
             : -1;
}

/* The passes that shared memory makes in the sweeps of a block. Half a warp is served at once, unless two of its
   doubles share a bank. */
static int CountPasses(Sweeps s, Strides strides)
{
  static const int arrays[] = {3, 5, 2}; /* that a gradient's sweep touches */
  const int        size     = s.lanes * s.threads * s.groups;
  int              passes   = 0;

  for (int direction = 0; direction < s.dim; direction++)
    for (int first = 0; first < size; first += BANKS) {
      int load[1 + BANKS] = {0}, most = 0;

      for (int t = first; t < PetscMin(first + BANKS, size); t++) load[1 + BankOf(s, strides, direction, t)]++;
      for (int bank = 0; bank < BANKS; bank++) most = PetscMax(most, load[1 + bank]);
      passes += most * arrays[direction];
    }
  return passes;
}

static int RowsOf(Sweeps s)
{
  return s.dim == 3 ? PetscMax(s.nodes, s.line) : s.line;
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
    for (t.plane = t.row * rows; t.plane < t.row * rows + (s.dim == 3 ? BANKS : 1); t.plane++)
      for (t.group = PetscMax(fixed, 0); t.group < (fixed < 0 ? BANKS : fixed + 1); t.group++) {
        const double cost =
            CountPasses(s, t) * (2.0 + (double)t.plane / (s.nodes * rows)); /* padding costs occupancy */

        if (cost < least) least = cost, best = t;
      }
  count                = (count + 1) % PETSC_STATIC_ARRAY_LENGTH(known);
  known[count].sweeps  = s;
  known[count].strides = best;
  return best;
}

/* The first tensor field also chooses *groupStride, which is negative until then. */
static void ChooseStrides(const Plan *plan, PetscBool pad, Field *f, int *groupStride)
{
  const Sweeps  s       = {plan->dim,           f->nodes,      plan->line,   plan->lanes,
                           plan->scratchStride, plan->threads, plan->groups, *groupStride};
  const Strides strides = pad && plan->dim > 1 ? SearchStrides(s) : (Strides){f->nodes, f->nodes * RowsOf(s), 0};

  f->rowStride   = strides.row;
  f->planeStride = strides.plane;
  f->arrayStride = strides.plane * (plan->dim == 3 ? plan->line : 1);
  f->arrays      = plan->dim == 1 ? 0 : plan->dim == 2 ? f->high + 1 : (f->high + 1) * (f->high + 2) / 2;
  *groupStride   = strides.group;
}

static int ScratchOf(const Plan *plan, Field f)
{
  if (f.kind == FIELD_TENSOR) return f.components * f.arrays * f.arrayStride;
  return f.kind == FIELD_DENSE ? f.components * (f.nodes + f.channels * plan->line * plan->lines) : 0;
}

/* An output can take over the scratch of an input of its own shape: each thread then writes only what it has read. */
static int FindTwin(const Plan *plan, Field out, const PetscBool taken[])
{
  for (int k = 0; k < plan->numRead; k++) {
    const Field in = plan->fields[k];

    if (!taken[k] && in.kind == out.kind && in.components == out.components && in.nodes == out.nodes &&
        (in.kind == FIELD_TENSOR ? in.high == out.high : in.channels == out.channels))
      return k;
  }
  return -1;
}

static void LayOutScratch(Plan *plan, PetscBool pad)
{
  PetscBool taken[MAX_FIELDS] = {PETSC_FALSE};
  int       entries = 0, groupStride = -1;

  for (int k = 0; k < plan->numFields; k++) {
    Field    *f    = &plan->fields[k];
    const int twin = k < plan->numRead ? -1 : FindTwin(plan, *f, taken);

    if (twin >= 0) {
      const Field in = plan->fields[twin];

      taken[twin] = PETSC_TRUE;
      f->scratch = in.scratch, f->arrays = in.arrays;
      f->arrayStride = in.arrayStride, f->planeStride = in.planeStride, f->rowStride = in.rowStride;
    } else {
      if (f->kind == FIELD_TENSOR) ChooseStrides(plan, pad, f, &groupStride);
      f->scratch = entries;
      entries += ScratchOf(plan, *f);
    }
  }
  plan->scratchSize = PetscMax(entries, 1) * plan->scratchStride;
  while (pad && plan->groups > 1 && groupStride >= 0 && plan->scratchSize % BANKS != groupStride) plan->scratchSize++;
}

static int ChooseGroups(const Plan *plan)
{
  const int size = plan->lanes * plan->threads, bytes = plan->scratchSize * (int)sizeof(double);
  int       groups = 1;

  while ((groups + 1) * bytes <= 48 * 1024 && Occupied(groups * size) < 0.7) groups++;
  return groups;
}

/* Left alone, the compiler takes registers freely and few blocks fit. Allow what a line needs, and ask for the rest. */
static int ChooseResidentBlocks(const Backend *backend, const Plan *plan)
{
  const int live      = PetscMax(plan->rowsIn, plan->rowsOut) * plan->line + (plan->numIn + plan->numWritten) / 2;
  const int registers = !plan->maxNodes && live <= 8 ? 80 : live <= 27 ? 128 : live <= 44 ? 168 : 255;
  const int threads   = WARP * (int)CeilDiv(plan->lanes * plan->threads * plan->groups, WARP);
  int       blocks    = REGISTERS / (threads * registers);

  if (plan->scratchPlace == SCRATCH_PRIVATE) return 1;
  if (plan->scratchPlace == SCRATCH_SHARED)
    blocks = PetscMin(blocks, (int)(backend->maxSharedBytes / (sizeof(double) * plan->scratchSize * plan->groups)));
  return PetscClipInterval(blocks, 1, 16);
}

/* A thread for each line; but one for the whole cell, with no barriers, if the cell's scratch fits its registers. */
static int ChooseThreads(Plan *plan, PetscBool dense, double pointwiseFlops, int *place)
{
  const int lines = (int)PetscPowInt(PetscMax(plan->maxNodes, plan->line), plan->dim - 1);

  LayOutScratch(plan, PETSC_FALSE);
  if (!dense && plan->lanes == WARP && plan->scratchSize <= 81 && pointwiseFlops * plan->line * plan->lines <= 1500) {
    *place = SCRATCH_PRIVATE;
    return 1;
  }
  if (lines == 9 && plan->maxNodes == 2) return 3; /* the first sweeps have 4 and 6 lines */
  if (plan->maxNodes) return PetscMax(1, PetscMin(lines, 320 / plan->lanes));
  return PetscMax(1, PetscMin(plan->lines, (plan->scratchSize <= 60 ? 64 : 128) / plan->lanes));
}

static PetscErrorCode ChooseBlock(const Backend *backend, double pointwiseFlops, Plan *plan)
{
  PetscBool dense = PETSC_FALSE;
  int       place = SCRATCH_SHARED, waves = 1;

  PetscFunctionBegin;
  for (int k = 0; k < plan->numFields; k++) dense = dense || plan->fields[k].kind == FIELD_DENSE;
  plan->threads = ChooseThreads(plan, dense, pointwiseFlops, &place);
  PetscCall(Tune("-threads", 1, MAX_THREADS / plan->lanes, &plan->threads));
  if (plan->threads > 1) place = SCRATCH_SHARED;
  PetscCall(Tune("-scratch", plan->threads > 1 ? SCRATCH_SHARED : SCRATCH_PRIVATE, SCRATCH_GLOBAL, &place));
  plan->tensorCores = dense && place != SCRATCH_PRIVATE && plan->lanes % 8 == 0 && plan->lanes <= WARP;
  while (plan->tensorCores && plan->lanes * plan->threads % WARP) plan->threads++;
  plan->scratchStride = place == SCRATCH_PRIVATE ? 1 : plan->lanes + (plan->tensorCores ? 4 : 0);
  LayOutScratch(plan, PETSC_FALSE);
  if (!plan->tensorCores) {
    plan->groups = ChooseGroups(plan);
    PetscCall(Tune("-groups", 1, MAX_THREADS / (plan->lanes * plan->threads), &plan->groups));
  }
  if (place == SCRATCH_SHARED) LayOutScratch(plan, plan->scratchStride % BANKS != 0);
  if (place == SCRATCH_SHARED && sizeof(double) * plan->scratchSize * plan->groups > backend->maxSharedBytes)
    place = SCRATCH_GLOBAL;
  plan->scratchPlace = (ScratchPlace)place;
  plan->minBlocks    = ChooseResidentBlocks(backend, plan);
  PetscCall(Tune("-blocks", 1, 32, &plan->minBlocks));
  PetscCall(Tune("-ahead", 0, 8, &waves));
  if (plan->kind != KERNEL_ENTRIES && place != SCRATCH_PRIVATE)
    plan->lookAhead = waves * backend->multiprocessors * plan->minBlocks * plan->groups;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int RoundUp(int count, int step)
{
  return step * (int)CeilDiv(count, step);
}

/* The scratch of common/points.h. On a GPU a cell has one warp, and pairs of doubles are aligned; a record has an odd
   number of pairs, so that the threads write theirs to different banks. */
static PetscErrorCode ChooseAtPoints(const Backend *backend, Plan *plan)
{
  PetscFunctionBegin;
  plan->threads = backend->onDevice ? WARP : 1;
  for (Field *f = plan->fields; f < plan->fields + plan->numFields; f++) {
    const PetscBool dense = f->kind == FIELD_DENSE, squares = dense && plan->kind == KERNEL_DIAGONAL;
    const int       size = (int)PetscPowInt(f->grid, plan->dim);

    if (f->kind != FIELD_TENSOR && !dense) continue;
    f->scratch = plan->records;
    if (f->number < plan->numRead) plan->records += RoundUp(f->components * (size + dense * f->nodes), 2);
    else {
      const int sharers = PetscMax(plan->threads / (squares ? f->nodes : size / f->grid), 1);

      plan->records += RoundUp(sharers * (squares ? f->nodes : f->components * size), 2);
      f->record = plan->recordSize;
      plan->recordSize +=
          RoundUp(plan->dim * f->grid * (1 + (squares ? f->high / 2 : f->high)) + f->components * f->channels, 2);
      plan->maxComponents = PetscMax(plan->maxComponents, f->components);
    }
  }
  plan->recordSize |= 2;
  plan->scratchSize = plan->records + plan->threads * plan->recordSize;
  if (backend->onDevice) {
    plan->scratchPlace =
        sizeof(double) * plan->scratchSize <= backend->maxSharedBytes ? SCRATCH_SHARED : SCRATCH_GLOBAL;
    plan->minBlocks = plan->maxNodes <= 4 && plan->numIn <= 16 ? 16 : 12;
    PetscCall(Tune("-blocks", 1, 32, &plan->minBlocks));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ChooseShape(const Backend *backend, double pointwiseFlops, Plan *plan)
{
  const int rows = PetscMax(plan->rowsIn, plan->rowsOut);
  const int calls =
      plan->preamble && plan->kind == KERNEL_DIAGONAL ? 2 * plan->trial.channels : 1; /* it skips nothing */
  int unroll;

  PetscFunctionBegin;
  plan->threads = plan->groups = plan->minBlocks = plan->scratchStride = 1;
  if (plan->atPoints) {
    unroll = plan->maxNodes <= (backend->onDevice ? 7 : 3);
    PetscCall(ChooseAtPoints(backend, plan));
  } else if (backend->onDevice) {
    /* Unrolled loops keep a line in registers; past what registers hold, they only take long to compile. */
    unroll = rows * plan->line <= 120 && pointwiseFlops * plan->line * calls <= 8000;
    PetscCall(ChooseBlock(backend, pointwiseFlops, plan));
  } else {
    unroll = rows <= 4 && pointwiseFlops <= 100;
    LayOutScratch(plan, PETSC_FALSE);
  }
  if (!backend->onDevice)
    plan->scratchPlace =
        sizeof(double) * plan->scratchSize * plan->width <= MAX_STACK_BYTES ? SCRATCH_PRIVATE : SCRATCH_GLOBAL;
  PetscCall(Tune("-unroll", 0, 1, &unroll));
  plan->unroll = unroll;
  PetscFunctionReturn(PETSC_SUCCESS);
}
