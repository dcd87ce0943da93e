#include "operator/domain.h"
#include "interface/loops.h"
#include "operator/tune.h"
#include "operator/loop.h"
#include "sys/threads.h"

static PetscErrorCode DomainClear(void *object)
{
  Domain domain = object;

  PetscFunctionBegin;
  PetscCall(Release(&domain->rule));
  PetscCall(Release(&domain->lines));
  PetscCall(Release(&domain->single));
  PetscCall(Release(&domain->condensations));
  PetscCall(PetscFree(domain->cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IsDeterministic(const Backend *backend, PetscBool *deterministic)
{
  PetscFunctionBegin;
  *deterministic = PETSC_FALSE;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-mat_ceedgen_deterministic", deterministic, NULL));
  *deterministic = *deterministic && backend && backend->onDevice;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On a GPU, a block is best one batch, since its addresses are then the same for all threads, and small, since it then
   waits least at its barriers. Short lines and dense bases want many cells side by side instead. */
static PetscErrorCode ChooseLanes(const Backend *backend, Rule rule, BatchHint hint, int *lanes)
{
  const int values = rule->numPoints * PetscMax(hint.components, 1) * (1 + rule->dim);

  PetscFunctionBegin;
  *lanes = rule->anywhere ? 1 : backend->vectorLanes;
  if (!backend->onDevice || rule->anywhere) PetscFunctionReturn(PETSC_SUCCESS);
  if (rule->lineLength > 1 && rule->numLines == 9 && (values > 200 || !hint.components))
    *lanes = hint.numNodes < rule->numPoints ? 10 : 7; /* 10 times 3 planes fill a warp, and 7 times 9 lines two */
  else if (rule->lineLength > 1 && rule->numLines == 49 && hint.components <= 1) *lanes = 2;
  else if (rule->lineLength == 1 || rule->numLines <= 9) *lanes = values <= 200 ? WARP : values <= 400 ? 16 : 8;
  else
    for (*lanes = 1; Occupied(*lanes * rule->numLines) < (*lanes > 1 ? 0.8 : 0.75);) ++*lanes;
  PetscCall(Tune("-lanes", 1, 128, lanes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DomainCreate(const Backend *backend, Rule rule, PetscInt numCells, const PetscInt cells[],
                            BatchHint hint, Domain *result)
{
  const size_t n = (size_t)rule->numLines;
  Domain       domain;
  double      *lines;

  PetscFunctionBegin;
  PetscCall(SharedNew(DomainClear, &domain));
  domain->backend  = backend;
  domain->rule     = Retain(rule);
  domain->numCells = numCells;
  PetscCall(PetscMalloc1(numCells, &domain->cells));
  PetscCall(PetscArraycpy(domain->cells, cells, numCells));
  PetscCall(IsDeterministic(backend, &domain->deterministic));
  PetscCall(ChooseLanes(backend, rule, hint, &domain->lanes));
  domain->numBatches = CeilDiv(numCells, domain->lanes);
  PetscCall(PetscMalloc1((1 + rule->dim) * n, &lines));
  for (size_t line = 0; line < n; line++) {
    const size_t Q = (size_t)rule->lineLength;

    lines[line] = Q > 1 ? 1 : rule->weights[line];
    for (size_t d = 1, rest = line; Q > 1 && d < (size_t)rule->dim; d++, rest /= Q)
      lines[line] *= rule->weights1D[rest % Q];
    for (int d = 0; d < rule->dim; d++) lines[(1 + d) * n + line] = rule->points[line * rule->dim + d];
  }
  PetscCall(BufferMove(backend, (1 + rule->dim) * n * sizeof *lines, lines, &domain->lines));
  *result = domain;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DomainCreateLike(Domain model, Rule rule, Domain *result)
{
  PetscFunctionBegin;
  PetscCall(SharedNew(DomainClear, result));
  **result = (struct _n_Domain){(*result)->shared,         model->backend,       Retain(rule),
                                model->numCells,           model->numBatches,    model->lanes,
                                .onFaces = model->onFaces, model->deterministic, .isSingle = model->isSingle};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Values and indices have their own loops, so that the copies compile to moves. */
static void CopyStrided(size_t count, size_t size, char *to, size_t toStride, const char *from, size_t fromStride)
{
  for (size_t k = 0; k < count && size == sizeof(int); k++)
    ((int *)to)[k * toStride] = ((const int *)from)[k * fromStride];
  for (size_t k = 0; k < count && size != sizeof(int); k++)
    ((double *)to)[k * toStride] = ((const double *)from)[k * fromStride];
}

/* Some batches that fit in the caches of the cores that share them: a large host array costs more in page faults than
   it takes to fill. */
typedef struct {
  size_t      width, size, lanes, cellBytes;
  size_t      most, first, count, end; /* cells */
  char       *cells, *packed;          /* which are the same if there is one lane */
  const char *spare;
} Chunk;

static PetscErrorCode ChunkCreate(Domain domain, size_t width, size_t size, Chunk *chunk)
{
  const size_t slices = (size_t)CountSlices(domain->numCells, (PetscCount)width),
               bytes  = slices > 1 ? slices << 19 : 1 << 18;
  const size_t lanes = (size_t)domain->lanes, batches = bytes / PetscMax(lanes * width * size, 1) + 1;

  PetscFunctionBegin;
  *chunk = (Chunk){width,
                   size,
                   lanes,
                   width * size,
                   PetscMin(batches, (size_t)domain->numBatches) * lanes,
                   .end = (size_t)domain->numCells};
  PetscCall(PetscMalloc1((1 + (lanes > 1)) * chunk->most * chunk->cellBytes + 1, &chunk->cells));
  chunk->packed = chunk->cells + (lanes > 1) * chunk->most * chunk->cellBytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool ChunkNext(Chunk *chunk)
{
  chunk->first += chunk->count;
  chunk->count = PetscMin(chunk->most, chunk->end - chunk->first);
  return chunk->count > 0;
}

/* With the spare lanes. */
static size_t ChunkCells(const Chunk *chunk)
{
  return (chunk->count + chunk->lanes - 1) / chunk->lanes * chunk->lanes;
}

static char *ChunkLane(const Chunk *chunk, size_t cell)
{
  return chunk->packed + (cell - cell % chunk->lanes) * chunk->cellBytes + cell % chunk->lanes * chunk->size;
}

static PetscBool PackBatches(void *chunk, Slice slice)
{
  const Chunk *c = chunk;

  for (size_t cell = slice.first * c->lanes; cell < slice.end * c->lanes; cell++) {
    const PetscBool spare = c->spare && cell >= c->count;

    CopyStrided(c->width, c->size, ChunkLane(c, cell), c->lanes,
                spare ? c->spare : c->cells + PetscMin(cell, c->count - 1) * c->cellBytes, !spare);
  }
  return PETSC_TRUE;
}

static PetscBool UnpackBatches(void *chunk, Slice slice)
{
  const Chunk *c = chunk;

  for (size_t cell = slice.first * c->lanes; cell < PetscMin(slice.end * c->lanes, c->count); cell++)
    CopyStrided(c->width, c->size, c->cells + cell * c->cellBytes, 1, ChunkLane(c, cell), c->lanes);
  return PETSC_TRUE;
}

static void ChunkMove(Chunk *c, SliceFn *move)
{
  if (c->lanes > 1) (void)ForSlices((PetscCount)(ChunkCells(c) / c->lanes), (PetscCount)(c->lanes * c->width), move, c);
}

PetscErrorCode DomainFill(Domain domain, size_t width, size_t size, CellsFn *write, void *context, const void *spare,
                          Buffer *buffer)
{
  PetscErrorCode status = PETSC_SUCCESS;
  PetscBool      stop   = PETSC_FALSE;
  Chunk          c;

  PetscFunctionBegin;
  PetscCall(BufferCreate(domain->backend, (size_t)domain->numBatches * domain->lanes * width * size, NULL, buffer));
  PetscCall(ChunkCreate(domain, width, size, &c));
  c.spare = spare;
  while (!status && width && ChunkNext(&c)) {
    if ((status = write(context, (PetscInt)c.first, (PetscInt)c.count, c.cells, &stop)) || stop) break;
    ChunkMove(&c, PackBatches);
    status = domain->backend->upload((char *)(*buffer)->memory + c.first * c.cellBytes, c.packed,
                                     ChunkCells(&c) * c.cellBytes);
  }
  PetscCall(PetscFree(c.cells));
  if (status || stop) PetscCall(Release(buffer));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VisitCells(Domain domain, size_t width, size_t size, Buffer buffer, PetscInt first,
                                 PetscInt count, CellsFn *read, void *context)
{
  PetscErrorCode status = PETSC_SUCCESS;
  PetscBool      stop   = PETSC_FALSE;
  Chunk          c;

  PetscFunctionBegin;
  PetscCall(ChunkCreate(domain, width, size, &c));
  c.first = (size_t)first;
  c.end   = c.first + (size_t)count;
  while (!status && !stop && width && ChunkNext(&c)) {
    status = domain->backend->download(c.packed, (char *)buffer->memory + c.first * c.cellBytes,
                                       ChunkCells(&c) * c.cellBytes);
    ChunkMove(&c, UnpackBatches);
    if (!status) status = read(context, (PetscInt)c.first, (PetscInt)c.count, c.cells, &stop);
  }
  PetscCall(PetscFree(c.cells));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DomainVisit(Domain domain, size_t width, size_t size, Buffer buffer, CellsFn *read, void *context)
{
  return VisitCells(domain, width, size, buffer, 0, (PetscInt)domain->numCells, read, context);
}

typedef struct {
  char    *cells;
  size_t   cellBytes;
  PetscInt first;
} CellArray;

static PetscErrorCode CopyFromArray(void *context, PetscInt first, PetscInt count, void *cells,
                                    PETSC_UNUSED PetscBool *stop)
{
  const CellArray *array = context;

  return PetscMemcpy(cells, array->cells + first * array->cellBytes, count * array->cellBytes);
}

static PetscErrorCode CopyToArray(void *context, PetscInt first, PetscInt count, void *cells,
                                  PETSC_UNUSED PetscBool *stop)
{
  const CellArray *array = context;

  return PetscMemcpy(array->cells + (first - array->first) * array->cellBytes, cells, count * array->cellBytes);
}

PetscErrorCode DomainPack(Domain domain, size_t width, size_t size, const void *cells, const void *spare,
                          Buffer *buffer)
{
  return DomainFill(domain, width, size, CopyFromArray, &(CellArray){(char *)cells, width * size}, spare, buffer);
}

PetscErrorCode DomainUnpackCells(Domain domain, size_t width, size_t size, Buffer buffer, PetscInt first,
                                 PetscInt count, void *cells)
{
  return VisitCells(domain, width, size, buffer, first, count, CopyToArray, &(CellArray){cells, width * size, first});
}

PetscErrorCode DomainUnpack(Domain domain, size_t width, size_t size, Buffer buffer, void *cells)
{
  return DomainUnpackCells(domain, width, size, buffer, 0, (PetscInt)domain->numCells, cells);
}

PetscErrorCode DomainRebatch(Domain from, Domain to, int width, Buffer values, Buffer *result)
{
  const PetscInt64 count = to->numBatches * to->lanes * width;

  PetscFunctionBegin;
  if (from->lanes == to->lanes) {
    *result = Retain(values);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(BufferCreate(to->backend, count * sizeof(double), NULL, result));
  PetscCall(LoopRun(
      to->backend, "rebatch", count,
      &(RebatchArguments){count, to->numCells, width, from->lanes, to->lanes, values->memory, (*result)->memory}, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
