#include "operator/program.h"
#include "operator/emit.h"
#include "operator/shares.h"

/* A launch with its scratch in global memory is cut into pieces that use about this much. */
static const size_t globalScratchBytes = (size_t)32 << 20;

struct _n_Program {
  Shared     shared;
  Program    next;
  Task       task;
  Domain     domain;
  Buffer     context;
  Cloud      cloud;
  Plan       plan;
  Kernel     kernel;
  Arguments  arguments;
  Buffer     scratch, shares[MAX_FIELDS];
  PetscInt64 mostBatches; /* in one launch */
};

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

/* The table that Product() needs for a field that is read or written, or that of pipeline/points.h. It is kept with the
   basis. */
static PetscErrorCode GetDenseTable(const Backend *backend, Basis basis, Field f, PetscBool written, PetscBool squared,
                                    Buffer *table)
{
  const int    points = basis->rule->numPoints, values = f.channels * points;
  const int    rows = written ? f.nodes : values, columns = written ? values : f.nodes;
  const size_t padded = (size_t)CeilDiv(columns, TILE_COLUMNS) * TILE_COLUMNS,
               size   = (size_t)CeilDiv(rows, TILE_ROWS) * TILE_ROWS * padded;
  void  **kept        = &basis->copies[8 * squared + 4 * written + 2 * !!f.high + !!f.low];
  double *tiles;

  PetscFunctionBegin;
  if (basis->grid) {
    kept = basis->copies;
    if (!*kept)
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
    PetscCall(BufferCreate(backend, size * sizeof *tiles, tiles, (Buffer *)kept));
    PetscCall(PetscFree(tiles));
  }
  *table = *kept;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* At material points, a kernel that stores its results cannot cut a cell into pieces. */
static PetscBool TakesWholeCells(const Plan *plan)
{
  return plan->kind == KERNEL_ELEMENT_MATRIX || plan->deterministic;
}

static PetscErrorCode BindFields(Program program)
{
  const Plan *plan = &program->plan;

  PetscFunctionBegin;
  program->arguments.numCells = program->domain->numCells;
  program->arguments.rule     = program->domain->lines->memory;
  if (program->cloud) {
    program->arguments.starts      = (TakesWholeCells(plan) ? program->cloud->starts : program->cloud->pieces)->memory;
    program->arguments.origins     = program->cloud->origins->memory;
    program->arguments.coordinates = program->cloud->coordinates->memory;
  }
  for (int k = 0; k < plan->numFields; k++) {
    const Operand  *operand = plan->operands[k];
    FieldArguments *field   = &program->arguments.field[k];
    const PetscBool written = k >= plan->numRead;
    Buffer          table   = NULL;

    if (!operand) continue;
    if (operand->restriction) field->index = operand->restriction->index->memory;
    if (operand->restriction && plan->fields[k].transformed)
      field->transforms = operand->restriction->transforms->memory;
    if (plan->deterministic && written && operand->restriction && plan->fields[k].kind != FIELD_ABSENT) {
      PetscCheck(!plan->fields[k].transformed || operand->basis, PETSC_COMM_SELF, PETSC_ERR_SUP,
                 "With -mat_ceedgen_deterministic, an output whose restriction has transforms needs a basis");
      PetscCall(SharesCreate(operand->restriction, &program->shares[k]));
      field->contributions = program->shares[k]->memory;
      field->places        = operand->restriction->shares.places->memory;
    }
    if (plan->fields[k].kind != FIELD_DENSE) continue;
    PetscCall(GetDenseTable(program->domain->backend, operand->basis, plan->fields[k], written,
                            written && plan->kind == KERNEL_DIAGONAL, &table));
    field->table = table->memory;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BindScratch(Program program)
{
  const Plan    *plan    = &program->plan;
  const Backend *backend = program->domain->backend;
  size_t         bytes   = sizeof(double) * plan->scratchSize;

  PetscFunctionBegin;
  program->mostBatches = INT_MAX / plan->numColumns; /* a grid's limit */
  if (plan->scratchPlace != SCRATCH_GLOBAL) PetscFunctionReturn(PETSC_SUCCESS);
  if (backend->onDevice) {
    PetscCall(WarnOnce(PETSC_COMM_SELF,
                       "a kernel needs %zu kB of scratch for a block and shared memory has %zu kB, so it uses global "
                       "memory, which is slower",
                       bytes * plan->groups >> 10, backend->maxSharedBytes >> 10));
    program->mostBatches =
        PetscMin((PetscInt64)(globalScratchBytes / bytes / plan->numColumns) + 1, program->domain->numBatches);
    bytes *= program->mostBatches * plan->numColumns + plan->groups;
  } else bytes *= plan->simdWidth;
  PetscCall(BufferCreate(backend, bytes, NULL, &program->scratch));
  program->arguments.scratch = program->scratch->memory;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProgramClear(void *object)
{
  Program program = object;

  PetscFunctionBegin;
  PetscCall(PlanDestroy(&program->plan));
  PetscCall(Release(&program->scratch));
  for (int k = 0; k < MAX_FIELDS; k++) PetscCall(Release(&program->shares[k]));
  PetscCall(Release(&program->next));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProgramSetUp(Integral integral, Program program, Text *source)
{
  PetscFunctionBegin;
  PetscCall(PlanCreate(integral, program->task, &program->plan));
  PetscCall(PlanEmit(&program->plan, source));
  PetscCall(program->domain->backend->compile(program->plan.name, source->data, &program->kernel));
  PetscCall(BindFields(program));
  PetscCall(BindScratch(program));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetProgram(Integral integral, Task task, Program *result)
{
  Program       *link   = &integral->programs;
  Text           source = {0};
  PetscErrorCode status;

  PetscFunctionBegin;
  while (*link && memcmp(&(*link)->task, &task, sizeof task) != 0) link = &(*link)->next;
  if (!*link) {
    PetscCall(SharedNew(ProgramClear, link));
    (*link)->task    = task;
    (*link)->domain  = integral->is.domain;
    (*link)->cloud   = integral->is.cloud;
    (*link)->context = integral->is.context;
    status           = ProgramSetUp(integral, *link, &source);
    PetscCall(TextDestroy(&source));
    if (status) PetscCall(Release(link));
    PetscCall(status);
  }
  *result = *link;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IntegralCompile(Integral integral, Task task)
{
  Program program;

  return GetProgram(integral, task, &program);
}

/* The first active output with shares, or -1. */
static int FindFirstField(Program program, const Launch *launch)
{
  for (int k = program->plan.numRead; k < program->plan.numFields && launch->first; k++)
    if (program->shares[k] && program->plan.fields[k].active) return k;
  return -1;
}

/* A borrowed buffer can stand for other memory at each launch. */
static void BindVectors(Program program, const Launch *launch, PetscInt64 done)
{
  const Plan *plan  = &program->plan;
  const int   first = FindFirstField(program, launch);

  for (int k = 0; k < plan->numFields; k++) {
    const Field     f     = plan->fields[k];
    FieldArguments *field = &program->arguments.field[k];

    if (plan->operands[k] && plan->operands[k]->data)
      field->data = (double *)plan->operands[k]->data->memory + plan->operands[k]->offset;
    if (!f.active) continue;
    field->data   = k < plan->numRead ? launch->in : launch->out;
    field->ghosts = k < plan->numRead ? launch->inGhosts : launch->outGhosts;
    if (f.kind == FIELD_POINT) field->data += done * f.components * plan->linePoints * plan->numLines * plan->lanes;
  }
  program->arguments.context      = program->context ? program->context->memory : NULL;
  program->arguments.exclusive    = launch->exclusive;
  program->arguments.firstField   = first;
  program->arguments.crowdedNodes = first < 0 ? 0 : plan->operands[first]->restriction->shares.crowdedNodes;
  program->arguments.scale        = launch->scale;
  program->arguments.row          = launch->row;
  program->arguments.column       = launch->column;
  program->arguments.entries      = launch->out;
  program->arguments.rowStarts    = launch->rowStarts ? launch->rowStarts + done * plan->numRows * plan->lanes : NULL;
}

static PetscErrorCode ProgramLaunch(Program program, const Launch *launch)
{
  const Plan      *plan   = &program->plan;
  Cloud            cloud  = program->cloud;
  const int       *pieces = cloud && !TakesWholeCells(plan) ? cloud->firstPieces : NULL;
  const PetscInt64 start  = pieces ? pieces[launch->firstBatch] : launch->firstBatch;
  const PetscInt64 total  = pieces ? pieces[launch->firstBatch + launch->numBatches] - start : launch->numBatches;
  const PetscInt64 units  = pieces ? pieces[program->domain->numCells] : program->domain->numCells;
  Grid             grid   = {.threads = plan->lanes * plan->threads * plan->groups};

  PetscFunctionBegin;
  if (plan->scratchPlace == SCRATCH_SHARED) grid.sharedBytes = sizeof(double) * plan->scratchSize * plan->groups;
  for (PetscInt64 done = 0; done < total; done += program->mostBatches) {
    const PetscInt64 first = start + done, count = PetscMin(total - done, program->mostBatches);
    const PetscInt64 cells = PetscMin(count * plan->lanes, units - first * plan->lanes);

    BindVectors(program, launch, done);
    program->arguments.firstBatch = first;
    program->arguments.numBatches = count;
    grid.blocks                   = CeilDiv(count * plan->numColumns, plan->groups);
    PetscCall(program->domain->backend->launch(program->kernel, grid, &program->arguments,
                                               plan->flops * (double)cells *
                                                   (cloud ? (double)cloud->count / (double)units : 1)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IntegralRun(Integral integral, Task task, const Launch *launch)
{
  Program program;

  PetscFunctionBegin;
  if (!launch->numBatches) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetProgram(integral, task, &program));
  PetscCall(ProgramLaunch(program, launch));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IntegralFinish(Integral integral, Task task, const Launch *launch)
{
  Program program;

  PetscFunctionBegin;
  if (!integral->is.domain->deterministic) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetProgram(integral, task, &program));
  BindVectors(program, launch, 0);
  for (int k = program->plan.numRead; k < program->plan.numFields; k++) {
    const FieldArguments *field = &program->arguments.field[k];
    const Field           f     = program->plan.fields[k];

    if (!program->shares[k]) continue;
    PetscCall(SharesSum(program->plan.operands[k]->restriction, program->shares[k], task.kind != KERNEL_DIAGONAL,
                        k == program->arguments.firstField, f.exclusive ? launch->exclusive : 0, field->data,
                        field->ghosts));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MemoryCountPrograms(MemoryCount *memory, Integral integral)
{
  for (Program program = integral->programs; program; program = program->next) {
    MemoryCountBuffer(memory, program->scratch);
    for (int k = 0; k < MAX_FIELDS; k++) MemoryCountBuffer(memory, program->shares[k]);
  }
}
