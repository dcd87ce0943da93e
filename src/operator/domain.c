#include "operator/domain.h"
#include "interface/loops.h"
#include "operator/tune.h"

static PetscErrorCode DomainClear(void *object)
{
  Domain domain = object;

  PetscFunctionBegin;
  PetscCall(Release(&domain->rule));
  PetscCall(Release(&domain->lines));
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
static PetscErrorCode ChooseLanes(const Backend *backend, Rule rule, int components, int *lanes)
{
  const int values = rule->numPoints * components * (1 + rule->dim);

  PetscFunctionBegin;
  *lanes = rule->anywhere ? 1 : backend->vectorLanes;
  if (!backend->onDevice || rule->anywhere) PetscFunctionReturn(PETSC_SUCCESS);
  if (rule->lineLength > 1 && rule->numLines == 9 && values > 200) *lanes = 7;
  else if (rule->lineLength > 1 && rule->numLines == 49 && components == 1) *lanes = 2;
  else if (rule->lineLength == 1 || rule->numLines <= 9) *lanes = values <= 200 ? WARP : values <= 400 ? 16 : 8;
  else
    for (*lanes = 1; Occupied(*lanes * rule->numLines) < (*lanes > 1 ? 0.8 : 0.75);) ++*lanes;
  PetscCall(Tune("-lanes", 1, 128, lanes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DomainCreate(const Backend *backend, Rule rule, PetscInt numCells, const PetscInt cells[],
                            int components, Domain *result)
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
  PetscCall(ChooseLanes(backend, rule, components, &domain->lanes));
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

/* Values and indices have their own loops, so that the copies compile to moves. */
static void CopyStrided(size_t count, size_t size, char *to, size_t toStride, const char *from, size_t fromStride)
{
  for (size_t k = 0; k < count && size == sizeof(int); k++)
    ((int *)to)[k * toStride] = ((const int *)from)[k * fromStride];
  for (size_t k = 0; k < count && size != sizeof(int); k++)
    ((double *)to)[k * toStride] = ((const double *)from)[k * fromStride];
}

PetscErrorCode DomainPack(Domain domain, size_t width, size_t size, const void *cells, const void *spare,
                          Buffer *buffer)
{
  const size_t lanes = (size_t)domain->lanes, count = (size_t)domain->numCells,
               padded = (size_t)domain->numBatches * lanes;
  char *packed;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(padded * width * size, &packed));
  for (size_t cell = 0; cell < padded; cell++) {
    char *to = packed + (cell / lanes * width * lanes + cell % lanes) * size;

    if (spare && cell >= count) CopyStrided(width, size, to, lanes, spare, 0);
    else CopyStrided(width, size, to, lanes, (const char *)cells + PetscMin(cell, count - 1) * width * size, 1);
  }
  PetscCall(BufferMove(domain->backend, padded * width * size, packed, buffer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DomainUnpack(Domain domain, size_t width, size_t size, Buffer buffer, void *cells)
{
  const size_t lanes = (size_t)domain->lanes;
  char        *packed;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(buffer->bytes, &packed));
  PetscCall(domain->backend->download(packed, buffer->memory, buffer->bytes));
  for (size_t cell = 0; cell < (size_t)domain->numCells; cell++)
    CopyStrided(width, size, (char *)cells + cell * width * size, 1,
                packed + (cell / lanes * width * lanes + cell % lanes) * size, lanes);
  PetscCall(PetscFree(packed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DomainRebatch(Domain from, Domain to, int width, Buffer values, Buffer *result)
{
  const PetscInt64 count = to->numBatches * to->lanes * width;
  Kernel           kernel;

  PetscFunctionBegin;
  if (from->lanes == to->lanes) {
    *result = Retain(values);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(to->backend->compile("ceedgen_rebatch", "#include \"vector/rebatch.h\"\n", &kernel));
  PetscCall(BufferCreate(to->backend, count * sizeof(double), NULL, result));
  PetscCall(to->backend->launch(
      kernel, GridOfLoop(count),
      &(RebatchArguments){count, to->numCells, width, from->lanes, to->lanes, values->memory, (*result)->memory}, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
