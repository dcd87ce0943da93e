#include "operator/spares.h"

/* The C library reuses smaller arrays by itself. */
enum { LEAST_BYTES = 4 << 20, MAX_SPARES = 16 };

typedef struct {
  const Backend *backend;
  void          *memory;
  size_t         capacity;
} Spare;

/* The list, oldest first. The owners hold the references to it, so it ends with the last of them. */
static struct {
  Shared shared;
  int    count;
  Spare  list[MAX_SPARES];
} * spares;

static Spare Remove(int k)
{
  const Spare spare = spares->list[k];

  memmove(&spares->list[k], &spares->list[k + 1], (size_t)(--spares->count - k) * sizeof spare);
  return spare;
}

static PetscErrorCode Free(int k)
{
  const Spare spare = Remove(k);

  return spare.backend->deallocate(spare.memory);
}

static PetscErrorCode SparesClear(PETSC_UNUSED void *object)
{
  PetscFunctionBegin;
  while (spares->count) PetscCall(Free(0));
  spares = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SparesKeepFor(PetscObject owner)
{
  static const char key[] = "CeedGenSpares";

  PetscFunctionBegin;
  if (!Retain(spares)) PetscCall(SharedNew(SparesClear, &spares));
  PetscCall(SharedAttach(owner, key, spares));
  PetscCall(Release(&(void *){spares}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsWorthKeeping(const Backend *backend, size_t bytes)
{
  return spares && !backend->onDevice && bytes >= LEAST_BYTES;
}

/* The smallest that is large enough, if at least half of it is needed. Otherwise those that are too small go, so that
   a job that grows leaves none behind. */
PetscErrorCode SparesTake(const Backend *backend, size_t bytes, void **memory, size_t *capacity)
{
  const int count = IsWorthKeeping(backend, bytes) ? spares->count : 0;
  int       best  = -1;

  PetscFunctionBegin;
  for (int k = 0; k < count; k++) {
    const size_t size = spares->list[k].capacity;

    if (size >= bytes && size / 2 <= bytes && (best < 0 || size < spares->list[best].capacity)) best = k;
  }
  if (best >= 0) {
    const Spare spare = Remove(best);

    *memory = spare.memory, *capacity = spare.capacity;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  for (int k = count - 1; k >= 0; k--)
    if (spares->list[k].capacity < bytes) PetscCall(Free(k));
  *capacity = bytes;
  PetscCall(backend->allocate(bytes, memory));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SparesGive(const Backend *backend, void *memory, size_t capacity)
{
  PetscFunctionBegin;
  if (!IsWorthKeeping(backend, capacity)) PetscFunctionReturn(backend->deallocate(memory));
  if (spares->count == MAX_SPARES) PetscCall(Free(0));
  spares->list[spares->count++] = (Spare){backend, memory, capacity};
  PetscFunctionReturn(PETSC_SUCCESS);
}
