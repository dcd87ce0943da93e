#include "operator/shape.h"

enum { WARP = 32, BANKS = 16 /* of doubles */, MAX_THREADS = 1024, MAX_STACK_BYTES = 1 << 18 };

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

PetscErrorCode ChooseLanes(const Backend *backend, Rule rule, int components, int *lanes)
{
  const int values = rule->numPoints * components * (1 + rule->dim);

  PetscFunctionBegin;
  *lanes = backend->vectorLanes;
  if (!backend->onDevice) PetscFunctionReturn(PETSC_SUCCESS);
  if (rule->lineLength > 1) *lanes = rule->numLines > 9 ? 1 : rule->numLines > 4 ? 16 : WARP;
  else *lanes = values <= 200 ? WARP : values <= 400 ? 16 : 8;
  PetscCall(Tune("-lanes", 1, 128, lanes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The passes that shared memory makes over the first element of every line in the three sweeps of a block, if its
   groups lie groupStride apart. Half a warp is served at once, unless two of its doubles share a bank. */
static int CountPasses(const Plan *plan, Field f, int groupStride)
{
  const int P = f.nodes, Q = plan->line, size = plan->lanes * plan->threads * plan->groups;
  int       passes = 0;

  for (int direction = 0; direction < plan->dim; direction++) {
    const int lines = direction == 0 ? plan->lines : plan->dim == 2 ? P : direction == 1 ? Q * P : P * P;

    for (int first = 0; first < size; first += BANKS) {
      int load[BANKS] = {0}, most = 0;

      for (int t = first; t < PetscMin(first + BANKS, size); t++) {
        const int item = t / plan->lanes % plan->threads, fast = item % (direction ? P : Q),
                  slow  = item / (direction ? P : Q);
        const int entry = direction == 2   ? slow * f.rowStride + fast
                          : direction == 1 ? slow * f.planeStride + fast
                          : plan->dim == 3 ? fast * f.planeStride + slow * f.rowStride
                                           : item * f.rowStride;
        const int bank =
            (t / (plan->lanes * plan->threads) * groupStride + entry * plan->scratchStride + t % plan->lanes) % BANKS;

        if (item < lines && ++load[bank] > most) most++;
      }
      passes += most * (direction == 2 ? 2 : direction == 1 ? 5 : 3); /* the arrays that a gradient's sweep touches */
    }
  }
  return passes;
}

/* Pads the arrays of a tensor field against bank conflicts. *groupStride (mod BANKS) is chosen too, if it is negative.
 */
static void ChooseStrides(const Plan *plan, PetscBool pad, Field *f, int *groupStride)
{
  const int rows = plan->dim == 3 ? PetscMax(f->nodes, plan->line) : plan->line, fixed = *groupStride;
  double    least = PETSC_MAX_REAL;
  Field     trial = *f;

  for (trial.rowStride = f->nodes; trial.rowStride <= f->nodes + (pad ? 1 : 0); trial.rowStride++)
    for (int extra = 0; extra < (pad && plan->dim == 3 ? BANKS : 1); extra++)
      for (int stride = PetscMax(fixed, 0); stride < (fixed >= 0                ? fixed + 1
                                                      : pad && plan->groups > 1 ? BANKS
                                                                                : 1);
           stride++) {
        double cost;

        trial.planeStride = trial.rowStride * rows + extra;
        cost = pad ? CountPasses(plan, trial, stride) * (2.0 + (double)trial.planeStride / (f->nodes * rows)) : 0;
        if (cost < least) least = cost, *f = trial, *groupStride = stride;
      }
  f->arrays      = plan->dim == 1 ? 0 : plan->dim == 2 ? f->high + 1 : (f->high + 1) * (f->high + 2) / 2;
  f->arrayStride = f->planeStride * (plan->dim == 3 ? plan->line : 1);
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

/* The number of groups that wastes the fewest threads of the last warp, in a block of moderate size. */
static int ChooseGroups(const Plan *plan)
{
  const int size = plan->lanes * plan->threads, bytes = plan->scratchSize * (int)sizeof(double);
  int       best = 1;
  double    most = 0;

  for (int groups = 1; groups * size <= 256 && groups * bytes <= 48 * 1024; groups++) {
    const double use = (double)(groups * size) / (double)(WARP * PetscMax(CeilDiv(groups * size, WARP), 3));

    if (use > most + 0.03) most = use, best = groups;
  }
  return best;
}

static PetscErrorCode ChooseBlock(const Backend *backend, Plan *plan)
{
  const int widest = PetscMax(plan->maxNodes, plan->line);
  PetscBool dense  = PETSC_FALSE;
  int       place  = SCRATCH_SHARED;

  PetscFunctionBegin;
  for (int k = 0; k < plan->numFields; k++) dense = dense || plan->fields[k].kind == FIELD_DENSE;
  plan->threads = plan->maxNodes ? (int)PetscPowInt(widest, plan->dim - 1) : plan->lines;
  plan->threads = PetscMax(1, PetscMin(plan->threads, (plan->maxNodes ? 320 : 256) / plan->lanes));
  PetscCall(Tune("-threads", 1, MAX_THREADS / plan->lanes, &plan->threads));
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
  PetscCall(Tune("-blocks", 1, 32, &plan->minBlocks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ChooseShape(const Backend *backend, double pointwiseFlops, Plan *plan)
{
  const int rows = PetscMax(plan->rowsIn, plan->rowsOut);
  int       unroll;

  PetscFunctionBegin;
  plan->threads = plan->groups = plan->minBlocks = plan->scratchStride = 1;
  if (backend->onDevice) {
    /* Unrolled loops keep a line in registers; past what registers hold, they only take long to compile. */
    unroll = rows * plan->line <= 120 && pointwiseFlops * plan->line <= 8000;
    PetscCall(ChooseBlock(backend, plan));
  } else {
    unroll = rows <= 4 && pointwiseFlops <= 100;
    LayOutScratch(plan, PETSC_FALSE);
    plan->scratchPlace =
        sizeof(double) * plan->scratchSize * plan->lanes <= MAX_STACK_BYTES ? SCRATCH_PRIVATE : SCRATCH_GLOBAL;
  }
  PetscCall(Tune("-unroll", 0, 1, &unroll));
  plan->unrollPoints = plan->unrollComponents = unroll;
  PetscFunctionReturn(PETSC_SUCCESS);
}
