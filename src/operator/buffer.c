#include "operator/buffer.h"
#include "operator/spares.h"

static PetscErrorCode BufferClear(void *object)
{
  Buffer buffer = object;

  PetscFunctionBegin;
  if (!buffer->borrowed) PetscCall(SparesGive(buffer->backend, buffer->memory, buffer->capacity));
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
  size_t         capacity;

  PetscFunctionBegin;
  PetscCall(SparesTake(backend, bytes, &memory, &capacity));
  PetscCall(BufferBorrow(backend, memory, buffer));
  (*buffer)->bytes    = bytes;
  (*buffer)->capacity = capacity;
  (*buffer)->borrowed = PETSC_FALSE;
  status              = host && bytes ? backend->upload(memory, host, bytes) : PETSC_SUCCESS;
  if (status) PetscCall(Release(buffer));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BufferMove(const Backend *backend, size_t bytes, void *host, Buffer *buffer)
{
  const PetscErrorCode status = BufferCreate(backend, bytes, host, buffer);

  PetscFunctionBegin;
  PetscCall(PetscFree(host));
  PetscFunctionReturn(status);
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
