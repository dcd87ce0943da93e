#include "direct/factors.h"
#include "operator/loop.h"
#include "operator/vecaccess.h"

typedef enum { EXTEND, ENTER, PIVOTS, PANELS, UPDATE, KEEP, LOAD, FORWARD, BACKWARD, NUM_STEPS } Step;

static const struct {
  const char *entry;
  PetscBool   byTeams;
} steps[NUM_STEPS] = {
    [EXTEND]   = {"ceedgen_front_extend", PETSC_TRUE},
    [ENTER]    = {"ceedgen_front_enter", PETSC_TRUE},
    [PIVOTS]   = {"ceedgen_front_pivots"},
    [PANELS]   = {"ceedgen_front_panels"},
    [UPDATE]   = {"ceedgen_front_update"},
    [KEEP]     = {"ceedgen_front_keep", PETSC_TRUE},
    [LOAD]     = {"ceedgen_front_load"},
    [FORWARD]  = {"ceedgen_front_forward", PETSC_TRUE},
    [BACKWARD] = {"ceedgen_front_backward", PETSC_TRUE},
};

static const char source[] = "#include \"vector/fronts.h\"\n";

/* Fronts that one launch takes, and the most that one of them has. */
typedef struct {
  int    first, count, numPivots, border, size;
  double forward, backward; /* their flops */
} FrontGroup;

enum { FRONTS, ROWS, POSITIONS, VALUES, W, NUM_KEPT, STARTS = NUM_KEPT, COLUMNS, ENTRIES, WORK, DIAGONAL, NUM_BUFFERS };

struct _n_Factors {
  Shared         shared;
  const Backend *backend;
  Dissection     dissection;
  Kernel         kernels[NUM_STEPS];
  FrontGroup     depths[MAX_DEPTHS];
  PetscCount     workSize;
  Buffer         buffers[NUM_BUFFERS]; /* those after the kept ones, only during a factorisation */
  FrontArguments arguments;
};

static PetscErrorCode FactorsClear(void *object)
{
  Factors f = object;

  PetscFunctionBegin;
  for (int k = 0; k < NUM_BUFFERS; k++) PetscCall(Release(&f->buffers[k]));
  PetscCall(Release(&f->dissection));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static FrontGroup GetGroup(Dissection d, int first, int count)
{
  FrontGroup g = {first, count};

  for (const Front *front = d->fronts + first; front < d->fronts + first + count; front++) {
    g.numPivots = PetscMax(g.numPivots, front->numPivots);
    g.border    = PetscMax(g.border, front->size - front->numPivots);
    g.size      = PetscMax(g.size, front->size);
    g.forward += 2.0 * front->numPivots * (front->size - front->numPivots);
    g.backward += 2.0 * front->numPivots * front->size;
  }
  return g;
}

/* A GPU takes all fronts of a depth at once, and needs only those of the depth below. The host takes one front at a
   time, after its children, and so needs two of each depth. */
static void PlaceFronts(Factors f, Front fronts[])
{
  PetscCount halves[2] = {0, 0};

  for (int depth = 0; depth < f->dissection->numDepths; depth++) {
    const FrontGroup *g    = &f->depths[depth];
    PetscCount        used = 0;

    for (int k = 0; k < g->count; k++) {
      fronts[g->first + k].work = f->backend->onDevice ? used : f->workSize + k % 2 * FrontWork(g->size);
      used += FrontWork(fronts[g->first + k].size);
    }
    halves[depth % 2] = PetscMax(halves[depth % 2], used);
    f->workSize += PetscMin(g->count, 2) * FrontWork(g->size);
  }
  if (!f->backend->onDevice) return;
  f->workSize = halves[0] + halves[1];
  for (int depth = 1; depth < f->dissection->numDepths; depth += 2)
    for (int k = 0; k < f->depths[depth].count; k++) fronts[f->depths[depth].first + k].work += halves[0];
}

PetscErrorCode FactorsAnnounce(const Backend *backend)
{
  return backend->announce(source);
}

static PetscErrorCode SetUp(Factors f)
{
  const Dissection d = f->dissection;
  Buffer *const    b = f->buffers;
  Front           *fronts;

  PetscFunctionBegin;
  for (int s = 0; s < NUM_STEPS; s++) PetscCall(f->backend->compile(steps[s].entry, source, &f->kernels[s]));
  for (int k = 0; k < d->numDepths; k++)
    f->depths[k] = GetGroup(d, d->depthStarts[k], d->depthStarts[k + 1] - d->depthStarts[k]);
  PetscCall(PetscMalloc1(d->numFronts, &fronts));
  PetscCall(PetscArraycpy(fronts, d->fronts, d->numFronts));
  PlaceFronts(f, fronts);
  PetscCall(BufferMove(f->backend, d->numFronts * sizeof *fronts, fronts, &b[FRONTS]));
  PetscCall(BufferCreate(f->backend, d->numRows * sizeof *d->rows, d->rows, &b[ROWS]));
  PetscCall(BufferCreate(f->backend, d->numUnknowns * sizeof(int), d->positions, &b[POSITIONS]));
  PetscCall(BufferCreate(f->backend, d->numValues * sizeof(double), NULL, &b[VALUES]));
  PetscCall(BufferCreate(f->backend, d->numRows * sizeof(double), NULL, &b[W]));
  f->arguments = (FrontArguments){.fronts    = b[FRONTS]->memory,
                                  .rows      = b[ROWS]->memory,
                                  .positions = b[POSITIONS]->memory,
                                  .factors   = b[VALUES]->memory,
                                  .w         = b[W]->memory};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FactorsCreate(const Backend *backend, Dissection dissection, Factors *result)
{
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(SharedNew(FactorsClear, result));
  (*result)->backend    = backend;
  (*result)->dissection = Retain(dissection);
  if ((status = SetUp(*result))) PetscCall(Release(result));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On a GPU, all threads of the last block take part. */
static PetscErrorCode Run(Factors f, Step step, const FrontGroup *g, int numItems, double flops)
{
  FrontArguments *const a = &f->arguments;
  Grid                  grid;

  PetscFunctionBegin;
  a->firstFront = g->first, a->numFronts = g->count, a->numItems = numItems;
  a->count         = (long long)g->count * numItems * (f->backend->onDevice && steps[step].byTeams ? GPU_TEAM : 1);
  grid             = GridOfLoop(a->count);
  grid.sharedBytes = grid.threads * sizeof(double);
  if (f->backend->onDevice) a->count = grid.blocks * grid.threads;
  PetscCall(f->backend->launch(f->kernels[step], grid, a, flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Eliminate(Factors f, const FrontGroup *g)
{
  const int stride = FrontStride(g->size), columns = f->backend->onDevice ? GPU_UPDATE_COLUMNS : CPU_UPDATE_COLUMNS;

  PetscFunctionBegin;
  PetscCall(Run(f, EXTEND, g, stride, 0));
  PetscCall(Run(f, ENTER, g, g->size, 0));
  for (f->arguments.panel = 0; f->arguments.panel < g->numPivots; f->arguments.panel += PANEL) {
    PetscCall(Run(f, PIVOTS, g, 1, 0));
    PetscCall(Run(f, PANELS, g, stride, 0));
    PetscCall(Run(f, UPDATE, g, stride / UPDATE_ROWS * (stride / columns), 0));
  }
  PetscCall(Run(f, KEEP, g, g->size, g->first ? 0 : f->dissection->flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EliminateTree(Factors f, int number)
{
  const Front     *front = &f->dissection->fronts[number];
  const FrontGroup alone = GetGroup(f->dissection, number, 1);

  PetscFunctionBegin;
  for (int c = 0; c < 2 && front->children[c] >= 0; c++) PetscCall(EliminateTree(f, front->children[c]));
  PetscCall(Eliminate(f, &alone));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyAsInts(const Backend *backend, PetscInt count, const PetscInt numbers[], Buffer *buffer)
{
  int *ints;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(count, &ints));
  for (PetscInt k = 0; k < count; k++) ints[k] = (int)numbers[k];
  PetscCall(BufferMove(backend, count * sizeof *ints, ints, buffer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compute(Factors f, const PetscInt starts[], const PetscInt columns[], const double entries[])
{
  const Backend        *backend = f->backend;
  const int             n       = f->dissection->numUnknowns;
  Buffer *const         b       = f->buffers;
  FrontArguments *const a       = &f->arguments;
  int                   count;

  PetscFunctionBegin;
  PetscCall(PetscCIntCast(starts[n], &count));
  PetscCall(CopyAsInts(backend, n + 1, starts, &b[STARTS]));
  PetscCall(CopyAsInts(backend, count, columns, &b[COLUMNS]));
  PetscCall(backend->onDevice ? BufferCreate(backend, count * sizeof *entries, entries, &b[ENTRIES])
                              : BufferBorrow(backend, entries, &b[ENTRIES]));
  PetscCall(BufferCreate(backend, f->workSize * sizeof(double), NULL, &b[WORK]));
  PetscCall(BufferCreate(backend, n * sizeof(double), NULL, &b[DIAGONAL]));
  PetscCall(backend->zero(b[DIAGONAL]->memory, b[DIAGONAL]->bytes));
  a->starts = b[STARTS]->memory, a->columns = b[COLUMNS]->memory, a->values = b[ENTRIES]->memory;
  a->work = b[WORK]->memory, a->diagonal = b[DIAGONAL]->memory;
  if (!backend->onDevice) PetscFunctionReturn(EliminateTree(f, 0));
  for (int depth = f->dissection->numDepths - 1; depth >= 0; depth--) PetscCall(Eliminate(f, &f->depths[depth]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FactorsCompute(Factors f, Mat aij, PetscBool transpose, PetscBool singular)
{
  const PetscInt    *starts, *columns;
  const PetscScalar *entries;
  PetscErrorCode     status;
  PetscInt           n;
  PetscBool          done;

  PetscFunctionBegin;
  f->arguments.transpose  = transpose;
  f->arguments.leastPivot = singular ? 1e-11 : 1e-15;
  PetscCall(MatGetRowIJ(aij, 0, PETSC_FALSE, PETSC_FALSE, &n, &starts, &columns, &done));
  PetscCall(MatSeqAIJGetArrayRead(aij, &entries));
  status = Compute(f, starts, columns, entries);
  for (int k = NUM_KEPT; k < NUM_BUFFERS; k++) PetscCall(Release(&f->buffers[k]));
  PetscCall(MatSeqAIJRestoreArrayRead(aij, &entries));
  PetscCall(MatRestoreRowIJ(aij, 0, PETSC_FALSE, PETSC_FALSE, &n, &starts, &columns, &done));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Substitute(Factors f, const double b[], double x[])
{
  const int numDepths = f->dissection->numDepths;

  PetscFunctionBegin;
  f->arguments.b = b, f->arguments.x = x;
  PetscCall(Run(f, LOAD, f->depths, (int)f->dissection->numRows, 0));
  for (const FrontGroup *g = f->depths + numDepths - 1; g > f->depths; g--)
    PetscCall(Run(f, FORWARD, g, g->border, g->forward));
  for (const FrontGroup *g = f->depths; g < f->depths + numDepths; g++)
    PetscCall(Run(f, BACKWARD, g, g->size, g->backward));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FactorsSolve(Factors f, Vec b, Vec x)
{
  VecAccess      in = {0}, out = {0};
  PetscErrorCode status;

  PetscFunctionBegin;
  status = VecAccessBegin(f->backend, b, PETSC_FALSE, &in);
  if (!status) status = VecAccessBegin(f->backend, x, PETSC_TRUE, &out);
  if (!status) status = Substitute(f, in.buffer->memory, out.buffer->memory);
  CallAnyway(status, VecAccessEnd(&out));
  CallAnyway(status, VecAccessEnd(&in));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
