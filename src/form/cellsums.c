#include "form/cellsums.h"
#include "interface/loops.h"
#include "operator/loop.h"

/* So many numbers come from a device at most. */
enum { NUM_PARTS_OF_SUM = 1024 };

PetscErrorCode CellSumsCreate(const Region *region, CellSums *sums)
{
  PetscFunctionBegin;
  PetscCall(DofMapCreate(region->numCells, 1, 1, region->numCells, &sums->map));
  for (PetscInt c = 0; c < region->numCells; c++) sums->map->indices[c] = (int)c;
  PetscCall(ShapesCreateLagrange(region->dim, 1, (double[]){0}, &sums->map->shapes));
  PetscCall(BufferCreate(region->backend, region->numCells * sizeof(double), NULL, &sums->cells));
  if (region->backend->onDevice && region->numCells > NUM_PARTS_OF_SUM)
    PetscCall(BufferCreate(region->backend, NUM_PARTS_OF_SUM * sizeof(double), NULL, &sums->parts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CellSumsDestroy(CellSums *sums)
{
  PetscFunctionBegin;
  PetscCall(Release(&sums->map));
  PetscCall(Release(&sums->cells));
  PetscCall(Release(&sums->parts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CellSumsZero(const CellSums *sums)
{
  return sums->cells->backend->zero(sums->cells->memory, sums->cells->bytes);
}

PetscErrorCode CellSumsAddUp(const CellSums *sums, double *total)
{
  const Backend *backend                = sums->cells->backend;
  Buffer         last                   = sums->parts ? sums->parts : sums->cells;
  double         copy[NUM_PARTS_OF_SUM] = {0};
  const double  *values                 = backend->onDevice ? copy : last->memory;

  PetscFunctionBegin;
  if (sums->parts) {
    const PartsArguments arguments = {sums->map->numCells, NUM_PARTS_OF_SUM, sums->cells->memory, sums->parts->memory};

    PetscCall(LoopRun(backend, "parts", NUM_PARTS_OF_SUM, &arguments, (double)arguments.count));
  }
  if (backend->onDevice) PetscCall(backend->download(copy, last->memory, last->bytes));
  *total = 0;
  for (size_t k = 0; k < last->bytes / sizeof *values; k++) *total += values[k];
  PetscFunctionReturn(PETSC_SUCCESS);
}
