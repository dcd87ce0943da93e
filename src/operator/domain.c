#include "operator/domain.h"
#include "interface/arguments.h"
#include "operator/shape.h"

static PetscErrorCode BufferClear(void *object)
{
  Buffer buffer = object;

  PetscFunctionBegin;
  if (!buffer->borrowed) PetscCall(buffer->backend->deallocate(buffer->memory));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BufferBorrow(const Backend *backend, const void *memory, Buffer *buffer)
{
  PetscFunctionBegin;
  PetscCall(SharedNew(BufferClear, buffer));
  (*buffer)->backend  = backend;
  (*buffer)->memory   = (void *)memory;
  (*buffer)->borrowed = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BufferCreate(const Backend *backend, size_t bytes, const void *host, Buffer *buffer)
{
  PetscErrorCode status;
  void          *memory;

  PetscFunctionBegin;
  PetscCall(backend->allocate(bytes, &memory));
  PetscCall(BufferBorrow(backend, memory, buffer));
  (*buffer)->bytes    = bytes;
  (*buffer)->borrowed = PETSC_FALSE;
  status              = host && bytes ? backend->upload(memory, host, bytes) : PETSC_SUCCESS;
  if (status) PetscCall(Release(buffer));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

MemoryCount MemoryCountBegin(void)
{
  static PetscInt64 visits;

  return (MemoryCount){++visits, 0};
}

void MemoryCountBuffer(MemoryCount *memory, Buffer buffer)
{
  if (!buffer || buffer->visit == memory->visit) return;
  buffer->visit = memory->visit;
  memory->bytes += (PetscLogDouble)buffer->bytes;
}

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
  PetscCall(BufferCreate(backend, (1 + rule->dim) * n * sizeof *lines, lines, &domain->lines));
  PetscCall(PetscFree(lines));
  *result = domain;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `size` is a constant at each call, so that the copies compile to moves. Without `spare`, the last cell is
   repeated. */
static inline PetscErrorCode Pack(Domain domain, size_t width, size_t size, const char *cells, const void *spare,
                                  Buffer *buffer)
{
  const size_t lanes = (size_t)domain->lanes, count = (size_t)domain->numCells,
               padded = (size_t)domain->numBatches * lanes;
  PetscErrorCode status;
  char          *packed;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(padded * width * size, &packed));
  for (size_t cell = 0; cell < padded; cell++) {
    const char *from = cells + PetscMin(cell, count - 1) * width * size;
    char       *to   = packed + (cell / lanes * width * lanes + cell % lanes) * size;

    for (size_t k = 0; k < width; k++)
      memcpy(to + k * lanes * size, spare && cell >= count ? spare : from + k * size, size);
  }
  status = BufferCreate(domain->backend, padded * width * size, packed, buffer);
  PetscCall(PetscFree(packed));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode Unpack(Domain domain, size_t width, size_t size, Buffer buffer, char *cells)
{
  const size_t lanes = (size_t)domain->lanes;
  char        *packed;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(buffer->bytes, &packed));
  PetscCall(domain->backend->download(packed, buffer->memory, buffer->bytes));
  for (size_t cell = 0; cell < (size_t)domain->numCells; cell++) {
    const char *from = packed + (cell / lanes * width * lanes + cell % lanes) * size;

    for (size_t k = 0; k < width; k++) memcpy(cells + (cell * width + k) * size, from + k * lanes * size, size);
  }
  PetscCall(PetscFree(packed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DomainPackValues(Domain domain, size_t width, const double values[], Buffer *buffer)
{
  return Pack(domain, width, sizeof *values, (const char *)values, NULL, buffer);
}

PetscErrorCode DomainPackIndices(Domain domain, size_t width, const int indices[], Buffer *buffer)
{
  return Pack(domain, width, sizeof *indices, (const char *)indices, &(int){INDEX_MASKED}, buffer);
}

PetscErrorCode DomainUnpackValues(Domain domain, size_t width, Buffer buffer, double values[])
{
  return Unpack(domain, width, sizeof *values, buffer, (char *)values);
}

PetscErrorCode DomainUnpackIndices(Domain domain, size_t width, Buffer buffer, int indices[])
{
  return Unpack(domain, width, sizeof *indices, buffer, (char *)indices);
}
