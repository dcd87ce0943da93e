#include "operator/launch.h"
#include "operator/condense.h"
#include "operator/deterministic.h"
#include "operator/emit.h"
#include "operator/hardware.h"
#include "operator/loop.h"
#include "operator/runs.h"

/* A launch with its scratch in global memory is cut into pieces that use about this much. */
static const size_t globalScratchBytes = (size_t)32 << 20;

/* A compiled kernel with the arguments that do not change. */
typedef struct _n_BoundKernel {
  Shared                 shared;
  struct _n_BoundKernel *next;
  Task                   task;
  const Integrand       *is;        /* of the integral that holds it, or of the next */
  Integral               condensed; /* may be NULL */
  Plan                   plan;
  Text                   source; /* until it is compiled */
  Kernel                 kernel;
  Arguments              arguments;
  Buffer                 scratch, contributions[MAX_FIELDS];
  PetscInt64             mostBatches; /* in one launch */
} * BoundKernel;

/* Channel k of a dense basis among those of orders low to high, or, if `squared`, of their pairs a <= b. */
static double DenseEntry(Basis basis, Field f, PetscBool squared, int k, int point, int node)
{
  const size_t  stride = (size_t)basis->rule->numPoints * basis->numNodes;
  const double *first  = basis->table + (f.low ? basis->width : 0) * stride + (size_t)point * basis->numNodes + node;
  int           b      = 0;

  if (!squared) return first[k * stride];
  while (k > b) k -= ++b;
  return first[k * stride] * first[b * stride];
}

/* The table that DenseProduct() needs for a field that is read or written, or that of pipeline/points.h. It is kept
   with the basis. */
static PetscErrorCode GetDenseTable(const Backend *backend, Basis basis, Field f, PetscBool written, PetscBool squared,
                                    PetscBool single, Buffer *table)
{
  const int    points = basis->rule->numPoints, values = f.channels * points;
  const int    rows = written ? f.nodes : values, columns = written ? values : f.nodes;
  const size_t padded = (size_t)CeilDiv(columns, TILE_COLUMNS) * TILE_COLUMNS,
               size   = (size_t)CeilDiv(rows, TILE_ROWS) * TILE_ROWS * padded;
  void  **kept = &basis->copies[basis->grid ? 0 : 16 * single + 8 * squared + 4 * written + 2 * !!f.high + !!f.low];
  double *tiles;

  PetscFunctionBegin;
  if (!*kept && basis->grid) {
    PetscCall(
        BufferCreate(backend, sizeof(double) * basis->numNodes * basis->numModes, basis->inModes, (Buffer *)kept));
  } else if (!*kept) {
    PetscCall(PetscCalloc1(size, &tiles));
    for (int r = 0; r < rows; r++)
      for (int c = 0; c < columns; c++) {
        const int value = written ? c : r, node = written ? r : c;

        tiles[(r / TILE_ROWS * padded + c) * TILE_ROWS + r % TILE_ROWS] =
            DenseEntry(basis, f, squared, value / points, value % points, node);
      }
    for (size_t k = 0; k < size && single; k++) memcpy((float *)tiles + k, &(float){(float)tiles[k]}, sizeof(float));
    PetscCall(BufferMove(backend, size * (single ? sizeof(float) : sizeof *tiles), tiles, (Buffer *)kept));
  }
  *table = *kept;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* At material points, a kernel that stores its results cannot cut a cell into pieces. */
static PetscBool TakesWholeCells(const Plan *plan)
{
  return plan->kind == KERNEL_ELEMENT_MATRIX || plan->deterministic;
}

static PetscErrorCode BindRestriction(BoundKernel bound, int k)
{
  const Plan     *plan  = &bound->plan;
  const Field     f     = plan->fields[k];
  FieldArguments *field = &bound->arguments.field[k];
  Restriction     r     = plan->operands[k]->restriction;

  PetscFunctionBegin;
  field->index = r->index->memory;
  if (f.transformed) field->transforms = r->transforms->memory;
  if (f.merges) {
    PetscCall(RestrictionFindRuns(r));
    field->ranks     = r->sorted.ranks->memory;
    field->runs      = r->sorted.runs->memory;
    field->firstRuns = r->sorted.firstRuns->memory;
  }
  if (!plan->deterministic || k < plan->numRead || f.kind == FIELD_ABSENT) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(!f.transformed || plan->operands[k]->basis, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "With -mat_ceedgen_deterministic, an output whose restriction has transforms needs a basis");
  if (f.merges) PetscCall(RestrictionGetRuns(r, &r));
  PetscCall(ContributionsCreate(r, &bound->contributions[k]));
  field->contributions = bound->contributions[k]->memory;
  field->places        = r->sums.tables->memory;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BindFields(BoundKernel bound)
{
  const Plan *plan = &bound->plan;

  PetscFunctionBegin;
  bound->arguments.numCells = bound->is->domain->numCells;
  bound->arguments.rule     = bound->is->domain->lines->memory;
  if (bound->is->cloud) {
    bound->arguments.starts  = (TakesWholeCells(plan) ? bound->is->cloud->starts : bound->is->cloud->pieces)->memory;
    bound->arguments.origins = bound->is->cloud->origins->memory;
    bound->arguments.coordinates = bound->is->cloud->coordinates->memory;
  }
  for (int k = 0; k < plan->numFields; k++) {
    const Operand  *operand = plan->operands[k];
    FieldArguments *field   = &bound->arguments.field[k];
    const PetscBool written = k >= plan->numRead;
    Buffer          table   = NULL;

    if (!operand) continue;
    if (operand->restriction) PetscCall(BindRestriction(bound, k));
    if (operand->weights) field->weights = operand->weights->memory;
    if (plan->fields[k].kind != FIELD_DENSE || plan->denseInText) continue;
    PetscCall(GetDenseTable(bound->is->domain->backend, operand->basis, plan->fields[k], written,
                            written && plan->kind == KERNEL_DIAGONAL, plan->single, &table));
    field->table = table->memory;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BindScratch(BoundKernel bound)
{
  const Plan    *plan    = &bound->plan;
  const Backend *backend = bound->is->domain->backend;
  size_t         bytes   = PlanNumberBytes(plan) * plan->scratchSize;

  PetscFunctionBegin;
  bound->mostBatches = INT_MAX / plan->numColumns; /* a grid's limit */
  if (plan->scratchPlace != SCRATCH_GLOBAL) PetscFunctionReturn(PETSC_SUCCESS);
  if (backend->onDevice) {
    PetscCall(WarnOnce(PETSC_COMM_SELF,
                       "a kernel needs %zu kB of scratch for a block and shared memory has %zu kB, so it uses global "
                       "memory, which is slower",
                       bytes * plan->groups >> 10, backend->maxSharedBytes >> 10));
    bound->mostBatches =
        PetscMin((PetscInt64)(globalScratchBytes / bytes / plan->numColumns) + 1, bound->is->domain->numBatches);
    bytes *= bound->mostBatches * plan->numColumns + plan->groups;
  } else bytes *= plan->simdWidth;
  PetscCall(BufferCreate(backend, bytes, NULL, &bound->scratch));
  bound->arguments.scratch = bound->scratch->memory;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BoundKernelClear(void *object)
{
  BoundKernel bound = object;

  PetscFunctionBegin;
  PetscCall(PlanDestroy(&bound->plan));
  PetscCall(TextDestroy(&bound->source));
  PetscCall(Release(&bound->scratch));
  PetscCall(Release(&bound->condensed));
  for (int k = 0; k < MAX_FIELDS; k++) PetscCall(Release(&bound->contributions[k]));
  PetscCall(Release(&bound->next));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteSource(Integral integral, BoundKernel bound)
{
  PetscFunctionBegin;
  PetscCall(IntegralCondense(integral, &bound->condensed));
  if (bound->condensed) integral = bound->condensed;
  bound->is = &integral->is;
  PetscCall(PlanCreate(integral, bound->task, &bound->plan));
  PetscCall(PlanFitHardware(bound->is->domain->backend, bound->is->pointwise->flops, &bound->plan));
  PetscCall(PlanEmit(&bound->plan, &bound->source));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompileAndBind(BoundKernel bound)
{
  PetscFunctionBegin;
  PetscCall(LoopAnnounceCommon(bound->is->domain->backend));
  PetscCall(bound->is->domain->backend->compile(bound->plan.name, bound->source.data, &bound->kernel));
  PetscCall(TextDestroy(&bound->source));
  PetscCall(BindFields(bound));
  PetscCall(BindScratch(bound));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without a result, it only announces the kernel. One that fails leaves the list. */
static PetscErrorCode GetBoundKernel(Integral integral, Task task, BoundKernel *result)
{
  BoundKernel   *link   = &integral->kernels, bound;
  PetscErrorCode status = PETSC_SUCCESS;

  PetscFunctionBegin;
  while (*link && memcmp(&(*link)->task, &task, sizeof task) != 0) link = &(*link)->next;
  if (!*link) {
    PetscCall(SharedNew(BoundKernelClear, link));
    (*link)->task = task;
    status        = WriteSource(integral, *link);
    if (!status && !result) status = integral->is.domain->backend->announce((*link)->source.data);
    if (!status && (*link)->plan.sortedSize) status = LoopAnnounce(integral->is.domain->backend, "runs");
  }
  bound = *link;
  if (!status && result && !bound->kernel) status = CompileAndBind(bound);
  if (status) {
    *link = Retain(bound->next);
    PetscCall(Release(&bound));
  }
  PetscCall(status);
  if (result) *result = bound;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IntegralAnnounce(Integral integral, Task task)
{
  return integral->is.domain->numBatches ? GetBoundKernel(integral, task, NULL) : PETSC_SUCCESS;
}

PetscErrorCode IntegralCompile(Integral integral, Task task)
{
  BoundKernel bound;

  return GetBoundKernel(integral, task, &bound);
}

/* The first active output with contributions, or -1. */
static int FindFirstField(BoundKernel bound, const Launch *launch)
{
  for (int k = bound->plan.numRead; k < bound->plan.numFields && launch->first; k++)
    if (bound->contributions[k] && bound->plan.fields[k].active) return bound->plan.fields[k].merges ? -1 : k;
  return -1;
}

/* A borrowed buffer can stand for other memory at each launch. */
static void BindVectors(BoundKernel bound, const Launch *launch, PetscInt64 done)
{
  const Plan *plan  = &bound->plan;
  const int   first = FindFirstField(bound, launch);

  for (int k = 0; k < plan->numFields; k++) {
    const Field     f     = plan->fields[k];
    FieldArguments *field = &bound->arguments.field[k];

    if (plan->operands[k] && plan->operands[k]->data)
      field->data = (double *)plan->operands[k]->data->memory + plan->operands[k]->offset;
    if (!f.active) continue;
    field->data   = k < plan->numRead ? launch->in : launch->out;
    field->ghosts = k < plan->numRead ? launch->inGhosts : launch->outGhosts;
    if (f.kind == FIELD_POINT) field->data += done * f.components * plan->linePoints * plan->numLines * plan->lanes;
  }
  bound->arguments.context      = bound->is->context ? bound->is->context->memory : NULL;
  bound->arguments.exclusive    = launch->exclusive;
  bound->arguments.firstField   = first;
  bound->arguments.crowdedNodes = first < 0 ? 0 : plan->operands[first]->restriction->sums.crowdedNodes;
  bound->arguments.scale        = launch->scale;
  bound->arguments.row          = launch->row;
  bound->arguments.column       = launch->column;
  bound->arguments.entries      = launch->out;
  bound->arguments.rowStarts    = launch->rowStarts ? launch->rowStarts + done * plan->numRows * plan->lanes : NULL;
}

PetscErrorCode IntegralRun(Integral integral, Task task, const Launch *launch)
{
  BoundKernel bound;

  PetscFunctionBegin;
  if (!launch->numBatches) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetBoundKernel(integral, task, &bound));
  const Plan      *plan   = &bound->plan;
  Cloud            cloud  = bound->is->cloud;
  const int       *pieces = cloud && !TakesWholeCells(plan) ? cloud->firstPieces : NULL;
  const PetscInt64 start  = pieces ? pieces[launch->firstBatch] : launch->firstBatch;
  const PetscInt64 total  = pieces ? pieces[launch->firstBatch + launch->numBatches] - start : launch->numBatches;
  const PetscInt64 units  = pieces ? pieces[bound->is->domain->numCells] : bound->is->domain->numCells;
  Grid             grid = {.threads = plan->lanes * plan->threads * plan->groups, PlanSharedBytes(plan) * plan->groups};

  for (PetscInt64 done = 0; done < total; done += bound->mostBatches) {
    const PetscInt64 first = start + done, count = PetscMin(total - done, bound->mostBatches);
    const PetscInt64 cells = PetscMin(count * plan->lanes, units - first * plan->lanes);

    BindVectors(bound, launch, done);
    bound->arguments.firstBatch = first;
    bound->arguments.numBatches = count;
    grid.blocks                 = CeilDiv(count * plan->numColumns, plan->groups);
    PetscCall(bound->is->domain->backend->launch(bound->kernel, grid, &bound->arguments,
                                                 plan->flops * (double)cells *
                                                     (cloud ? (double)cloud->count / (double)units : 1)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IntegralFinish(Integral integral, Task task, const Launch *launch)
{
  BoundKernel bound;

  PetscFunctionBegin;
  if (!integral->is.domain->deterministic) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetBoundKernel(integral, task, &bound));
  BindVectors(bound, launch, 0);
  for (int k = bound->plan.numRead; k < bound->plan.numFields; k++) {
    const FieldArguments *field = &bound->arguments.field[k];
    const Field           f     = bound->plan.fields[k];

    if (!bound->contributions[k]) continue;
    Restriction r = bound->plan.operands[k]->restriction;

    PetscCall(ContributionsSum(f.merges ? r->ofRuns : r, bound->contributions[k], task.kind != KERNEL_DIAGONAL,
                               k == bound->arguments.firstField, f.exclusive ? launch->exclusive : 0, field->data,
                               field->ghosts));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MemoryCountKernels(MemoryCount *memory, Integral integral)
{
  for (BoundKernel bound = integral->kernels; bound; bound = bound->next) {
    MemoryCountBuffer(memory, bound->scratch);
    for (int k = 0; k < MAX_FIELDS; k++) MemoryCountBuffer(memory, bound->contributions[k]);
  }
}
