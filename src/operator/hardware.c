#include "operator/hardware.h"
#include "operator/bankconflicts.h"
#include "operator/registers.h"
#include "operator/tune.h"

enum { MAX_STACK_BYTES = 1 << 18, MAX_SORTED = 6000 };
_Static_assert(MAX_SORTED <= USHRT_MAX, "a rank has 16 bits");

static int ScratchOf(const Plan *plan, Field f)
{
  if (f.kind == FIELD_TENSOR) return f.components * f.arrays * f.arrayStride;
  return f.kind == FIELD_DENSE ? f.components * (f.nodes + f.channels * plan->linePoints * plan->numLines) : 0;
}

/* An output can take over the scratch of an input of its own shape: each thread then writes only what it has read. */
static int FindSameShape(const Plan *plan, Field out, const PetscBool taken[])
{
  for (int k = 0; k < plan->numRead; k++) {
    const Field in = plan->fields[k];

    if (!taken[k] && in.kind == out.kind && in.components == out.components && in.nodes == out.nodes &&
        (in.kind == FIELD_TENSOR ? in.high == out.high && in.map == out.map && in.reduced == out.reduced
                                 : in.channels == out.channels))
      return k;
  }
  return -1;
}

static void LayOutScratch(Plan *plan, PetscBool pad)
{
  PetscBool taken[MAX_FIELDS] = {PETSC_FALSE};
  int       entries = 0, groupStride = -1;

  for (int k = 0; k < plan->numFields; k++) {
    Field    *f     = &plan->fields[k];
    const int input = k < plan->numRead ? -1 : FindSameShape(plan, *f, taken);

    if (input >= 0) {
      const Field in = plan->fields[input];

      taken[input] = PETSC_TRUE;
      f->scratch = in.scratch, f->arrays = in.arrays;
      f->arrayStride = in.arrayStride, f->planeStride = in.planeStride, f->rowStride = in.rowStride;
    } else {
      if (f->kind == FIELD_TENSOR) ChooseStrides(plan, pad, f, &groupStride);
      f->scratch = entries;
      entries += ScratchOf(plan, *f);
    }
  }
  plan->scratchSize = PetscMax(entries, 1) * plan->scratchStride;
  while (pad && plan->groups > 1 && groupStride >= 0 && plan->scratchSize % CountBanks(plan) != groupStride)
    plan->scratchSize++;
}

static int ChooseGroups(const Plan *plan)
{
  const int size   = plan->lanes * plan->threads;
  const int bytes  = (plan->scratchSize + plan->sortedSize) * (int)PlanNumberBytes(plan);
  int       groups = 1;

  while ((groups + 1) * bytes <= 48 * 1024 && Occupied(groups * size) < (plan->planeSize ? 0.9 : 0.7)) groups++;
  return groups;
}

/* A thread for each line; but one for the whole cell, with no barriers, if the cell's scratch fits its registers. */
static int ChooseThreads(Plan *plan, PetscBool dense, double pointwiseFlops, int *place)
{
  const int lines = (int)PetscPowInt(PetscMax(plan->maxNodes, plan->linePoints), plan->dim - 1);

  LayOutScratch(plan, PETSC_FALSE);
  if ((!dense || plan->denseInText) && plan->lanes == WARP && plan->scratchSize <= 81 &&
      pointwiseFlops * plan->linePoints * plan->numLines <= 1500) {
    *place = SCRATCH_PRIVATE;
    return 1;
  }
  if (lines == 9 && plan->maxNodes == 2) return 3; /* the first sweeps have 4 and 6 lines */
  if (plan->maxNodes) return PetscMax(1, PetscMin(lines, 320 / plan->lanes));
  return PetscMax(1, PetscMin(plan->numLines, (plan->scratchSize <= 60 ? 64 : 128) / plan->lanes));
}

/* With fewer nodes than points, many threads would have no line in the sweeps along z and y. A thread takes a whole
   plane instead, if that fits its registers. Shared memory then holds only the arrays between those two sweeps. */
static PetscErrorCode ChoosePlanes(PetscBool dense, double pointwiseFlops, Plan *plan)
{
  int sizes[2] = {0, 0}, planes; /* of the inputs and the outputs */

  PetscFunctionBegin;
  for (Field *f = plan->fields; f < plan->fields + plan->numFields; f++) {
    if (f->kind != FIELD_TENSOR) continue;
    f->plane = sizes[0] + sizes[1];
    sizes[f->number >= plan->numRead] += f->components * (1 + 2 * f->high) * plan->linePoints * f->nodes;
  }
  planes = plan->threads > 1 && plan->maxNodes < plan->linePoints &&
           plan->linePoints <= (PlanStoredValues(plan) < MANY_STORED ? 4 : 3) && PetscMax(sizes[0], sizes[1]) <= 54 &&
           pointwiseFlops * plan->numLines <= 1500;
  PetscCall(Tune("-planes", 0, 1, &planes)); /* which sets the threads */
  if (planes && plan->product && !dense && plan->dim == 3 && plan->maxNodes && !plan->staggered) {
    plan->threads   = plan->linePoints;
    plan->planeSize = sizes[0] + sizes[1];
  }
  for (int k = 0; k < plan->numFields && !plan->planeSize; k++) plan->fields[k].plane = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A warp's additions then fall into a few memory sectors. A gather gains nothing by it, since the L1 cache has what
   the first component brought. */
static PetscErrorCode ChooseSpreads(Plan *plan)
{
  int spread = plan->threads > 1 && plan->kind != KERNEL_ELEMENT_MATRIX;

  PetscFunctionBegin;
  PetscCall(Tune("-spread", 0, 1, &spread));
  for (Field *f = plan->fields + plan->numRead; f < plan->fields + plan->numFields; f++)
    f->spreads =
        spread && plan->dim > 1 && f->kind == FIELD_TENSOR && f->components > 1 && f->indexSets == 1 && !f->map;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Merging pays where atomic additions are the limit: with the little arithmetic of low-order simplices, and with
   components that adjacent threads cannot take. A hexahedron's single component mostly lies beside its neighbour's. For
   several components, the L1 cache serves a gather as well. */
static PetscBool GainsByMerging(const Plan *plan, const Field *f)
{
  if (f->components == 1) return f->kind == FIELD_DENSE && plan->threads == 1;
  return f->number >= plan->numRead && (plan->threads == 1 || (f->kind == FIELD_DENSE && plan->lanes >= 16));
}

static PetscBool CanMerge(const Field *f)
{
  return f->active && (f->kind == FIELD_TENSOR || f->kind == FIELD_DENSE) && !f->transformed && !f->map;
}

/* An output takes over the memory of an input with its restriction: a cell then writes only what it has read. */
static PetscErrorCode ChooseMerges(Plan *plan)
{
  int forced = -1;

  PetscFunctionBegin;
  PetscCall(Tune("-merge", 0, 1, &forced));
  for (Field *f = plan->fields; f < plan->fields + plan->numFields && plan->product; f++) {
    if (!CanMerge(f) || !(forced < 0 ? GainsByMerging(plan, f) : forced)) continue;
    Restriction restriction = plan->operands[f->number]->restriction;

    if (plan->sortedSize + RestrictionSize(restriction) * plan->lanes > MAX_SORTED) continue;
    f->merges  = 1;
    f->spreads = 0;
    f->sorted  = plan->sortedSize;
    for (const Field *other = plan->fields; other < f; other++)
      if (other->merges && plan->operands[other->number]->restriction == restriction)
        f->sorted = other->number < plan->numRead ? other->sorted : plan->sortedSize;
    if (f->sorted == plan->sortedSize) plan->sortedSize += RestrictionSize(restriction) * plan->lanes;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With gradients, a thread has no registers to load its data at the points early. A prefetch helps only while the data
   of all resident batches stay in the L2 cache, whose two halves may each hold a copy. It was measured to
   harm beside trilinear geometry or a stored metric. */
static PetscBool GainsByPrefetchingStored(const Backend *backend, const Plan *plan)
{
  const double bytes = (double)PlanNumberBytes(plan) * PlanStoredValues(plan) * plan->linePoints * plan->numLines *
                       plan->lanes * plan->lookAhead;

  if (plan->geometry == GEOMETRY_MULTILINEAR || plan->geometry == GEOMETRY_METRIC) return PETSC_FALSE;
  return plan->gradients && bytes > 0 && bytes <= 0.4 * backend->cacheBytes;
}

static PetscErrorCode ChooseBlock(const Backend *backend, double pointwiseFlops, Plan *plan)
{
  PetscBool dense = PETSC_FALSE;
  int       place = SCRATCH_SHARED, waves, stored;

  PetscFunctionBegin;
  for (int k = 0; k < plan->numFields; k++) dense = dense || plan->fields[k].kind == FIELD_DENSE;
  plan->threads = ChooseThreads(plan, dense, pointwiseFlops, &place);
  PetscCall(Tune("-threads", 1, MAX_THREADS / plan->lanes, &plan->threads));
  PetscCall(ChoosePlanes(dense, pointwiseFlops, plan));
  PetscCall(ChooseSpreads(plan));
  PetscCall(ChooseMerges(plan));
  if (plan->threads > 1) place = SCRATCH_SHARED;
  PetscCall(Tune("-scratch", plan->threads > 1 ? SCRATCH_SHARED : SCRATCH_PRIVATE, SCRATCH_GLOBAL, &place));
  plan->denseInText = plan->denseInText && place == SCRATCH_PRIVATE;
  plan->tensorCores = dense && !plan->single && place != SCRATCH_PRIVATE && plan->lanes % 8 == 0 && plan->lanes <= WARP;
  while (plan->tensorCores && plan->lanes * plan->threads % WARP) plan->threads++;
  plan->scratchStride = place == SCRATCH_PRIVATE ? 1 : plan->lanes + (plan->tensorCores ? 4 : 0);
  LayOutScratch(plan, PETSC_FALSE);
  if (!plan->tensorCores) {
    plan->groups = ChooseGroups(plan);
    PetscCall(Tune("-groups", 1, MAX_THREADS / (plan->lanes * plan->threads), &plan->groups));
  }
  plan->permutes = plan->dim == 3 && !plan->planeSize && plan->groups == 1 && plan->scratchStride % CountBanks(plan);
  if (place == SCRATCH_SHARED) LayOutScratch(plan, plan->scratchStride % CountBanks(plan) != 0);
  if (place == SCRATCH_SHARED &&
      PlanNumberBytes(plan) * (plan->scratchSize + plan->sortedSize) * plan->groups > backend->maxSharedBytes)
    place = SCRATCH_GLOBAL;
  plan->scratchPlace = (ScratchPlace)place;
  PetscCall(ChooseResidentBlocks(backend, pointwiseFlops, plan));
  if (place == SCRATCH_SHARED && plan->permutes) PetscCall(ChoosePermutations(plan));
  waves = place != SCRATCH_PRIVATE;
  PetscCall(Tune("-ahead", 0, 8, &waves));
  if (plan->kind != KERNEL_ELEMENT_MATRIX)
    plan->lookAhead = waves * backend->multiprocessors * plan->minBlocks * plan->groups;
  stored = GainsByPrefetchingStored(backend, plan);
  PetscCall(Tune("-stored", 0, 1, &stored));
  plan->prefetchStored = stored;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int RoundUp(int count, int step)
{
  return step * (int)CeilDiv(count, step);
}

/* The scratch of pipeline/points.h. On a GPU a cell has one warp, and pairs of doubles are aligned; a record has an odd
   number of pairs, so that the threads write theirs to different banks. */
static PetscErrorCode ChooseAtPoints(const Backend *backend, Plan *plan)
{
  PetscFunctionBegin;
  plan->threads = backend->onDevice ? WARP : 1;
  for (Field *f = plan->fields; f < plan->fields + plan->numFields; f++) {
    const PetscBool dense = f->kind == FIELD_DENSE, read = f->number < plan->numRead;
    const int       sums = dense && plan->kind == KERNEL_DIAGONAL ? f->nodes : f->components * f->modes;

    if (f->kind != FIELD_TENSOR && !dense) continue;
    f->scratch = plan->firstRecord;
    if (dense || !read) plan->maxComponents = PetscMax(plan->maxComponents, f->components);
    if (read) plan->firstRecord += RoundUp(f->components * (f->modes + dense * f->nodes), 2);
    else if (dense) plan->firstRecord += RoundUp(sums * (plan->threads | 1), 2);
    else {
      plan->firstRecord += RoundUp(PetscMax(plan->threads / (f->modes / f->grid), 1) * sums, 2);
      f->record = plan->recordSize;
      plan->recordSize += RoundUp(plan->dim * f->grid * (1 + f->high) + f->components * f->channels, 2);
    }
  }
  plan->recordSize |= 2;
  plan->scratchSize = plan->firstRecord + plan->threads * plan->recordSize;
  if (backend->onDevice) {
    plan->scratchPlace =
        sizeof(double) * plan->scratchSize <= backend->maxSharedBytes ? SCRATCH_SHARED : SCRATCH_GLOBAL;
    plan->minBlocks = plan->maxNodes <= 4 && plan->numIn <= 16 ? 16 : 12;
    PetscCall(Tune("-blocks", 1, 32, &plan->minBlocks));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Constant memory has 64 kB, and its fastest cache 2 kB. A float fits into an instruction. */
static int CountTableCopies(const Plan *plan)
{
  const size_t bytes = plan->numTables * sizeof(double);

  return plan->single ? 0 : bytes <= 1024 && plan->linePoints > 5 ? 2 : bytes <= 60000;
}

/* Only a GPU's product is faster for knowing that it has no ghosts. All other kernels are the same on every rank. */
static void AllowGhosts(Plan *plan)
{
  for (Field *f = plan->fields; f < plan->fields + plan->numFields; f++)
    if (f->indexSets && f->active) f->coded |= INDEX_GHOST;
  plan->trial.coded = plan->test.coded = 0;
}

/* A pass of a diagonal kernel needs the coefficients of one pair of components. Code for each pair skips the others,
   but only a short function compiles quickly so many times. */
static PetscBool UnrollsBlock(const Plan *plan, double pointwiseFlops)
{
  return plan->kind == KERNEL_DIAGONAL && !plan->userText && !plan->staggered && pointwiseFlops <= 500 &&
         plan->trial.components == plan->test.components && plan->test.components > 1 && plan->test.components <= 3;
}

PetscErrorCode PlanFitHardware(const Backend *backend, double pointwiseFlops, Plan *plan)
{
  const int rows  = PetscMax(plan->lineArraysIn, plan->lineArraysOut);
  const int calls = (plan->userText || plan->staggered) && plan->kind == KERNEL_DIAGONAL ? 2 * plan->trial.channels
                                                                                         : 1; /* these skip little */
  int       unroll;

  PetscFunctionBegin;
  plan->threads = plan->groups = plan->minBlocks = plan->scratchStride = 1;
  if (!backend->onDevice || !plan->product) AllowGhosts(plan);
  if (plan->atPoints) {
    unroll = plan->maxNodes <= (backend->onDevice ? 7 : 3);
    PetscCall(ChooseAtPoints(backend, plan));
  } else if (backend->onDevice) {
    /* Unrolled loops keep a line in registers; past what registers hold, they only take long to compile. */
    unroll = rows * plan->linePoints <= 120 && pointwiseFlops * plan->linePoints * calls <= 8000;
    PetscCall(ChooseBlock(backend, pointwiseFlops, plan));
  } else {
    unroll = plan->product && rows <= 4 && !plan->adjacent && pointwiseFlops <= 100 &&
             (rows == 1 || plan->linePoints <= 5 || !plan->userText);
    plan->unrollBlock = UnrollsBlock(plan, pointwiseFlops);
    LayOutScratch(plan, PETSC_FALSE);
  }
  if (!backend->onDevice)
    plan->scratchPlace = PlanNumberBytes(plan) * plan->scratchSize * plan->simdWidth <= MAX_STACK_BYTES
                             ? SCRATCH_PRIVATE
                             : SCRATCH_GLOBAL;
  if (plan->kind == KERNEL_LINEARITY) unroll = 0, plan->minBlocks = 1; /* its pointwise stage is large */
  plan->tableCopies = CountTableCopies(plan);
  PetscCall(Tune("-copies", 0, 2, &plan->tableCopies));
  PetscCall(Tune("-unroll", 0, 1, &unroll));
  plan->unroll      = unroll;
  plan->unrollMoves = backend->onDevice || plan->product;
  PetscFunctionReturn(PETSC_SUCCESS);
}
