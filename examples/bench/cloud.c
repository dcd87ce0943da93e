/* Material points in the mesh of plain arrays. */
#include "bench.h"

/* In [0, 1), from Knuth's linear congruential generator, so that every run has the same points. */
static PetscReal Random(uint64_t *state)
{
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (PetscReal)(*state >> 11) * 0x1p-53;
}

/* 1% of the cells hold 20 times the mean. A mesh of few cells has one such, with at most half of all points. */
static void FillClustered(PetscInt cells, PetscInt mean, uint64_t *state, PetscInt starts[])
{
  const PetscInt total = cells * mean, crowd = PetscMin(20 * mean, total / 2);
  PetscInt       crowded = PetscMin(PetscMax(cells / 100, 1), cells - 1), rest = total - crowded * crowd;

  for (PetscInt c = 0; c < cells; c++) { /* `crowded` and `rest` count what is left */
    const PetscInt others = cells - c - crowded;
    PetscInt       count  = crowd;

    if (!others || Random(state) * (cells - c) < crowded) {
      crowded--;
    } else {
      count = rest / others;
      rest -= count;
    }
    starts[c + 1] = starts[c] + count;
  }
}

PetscErrorCode CloudCreate(const Space *space, CloudKind kind, Cloud *cloud)
{
  const PetscInt cells = space->solution.cells, mean = space->solution.nodes;
  uint64_t       state = 1;

  PetscFunctionBeginUser;
  PetscCall(PetscIntCast((PetscInt64)cells * mean, &cloud->count));
  PetscCall(PetscMalloc3(cells + 1, &cloud->starts, cloud->count, &cloud->cells, DIM * (size_t)cloud->count,
                         &cloud->reference));
  for (PetscInt c = 0; c <= cells; c++) cloud->starts[c] = c * mean;
  if (kind == CLOUD_CLUSTERED) FillClustered(cells, mean, &state, cloud->starts);
  for (PetscInt c = 0; c < cells; c++)
    for (PetscInt i = cloud->starts[c]; i < cloud->starts[c + 1]; i++) cloud->cells[i] = c;
  for (size_t i = 0; i < DIM * (size_t)cloud->count; i++) cloud->reference[i] = 2 * Random(&state) - 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CloudClear(Cloud *cloud)
{
  PetscFunctionBeginUser;
  PetscCall(PetscFree3(cloud->starts, cloud->cells, cloud->reference));
  *cloud = (Cloud){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Bit d of a corner is its step in direction d. */
PetscErrorCode CloudCreatePositions(const Space *space, const Cloud *cloud, PetscReal *positions[])
{
  const PetscScalar *vertices;

  PetscFunctionBeginUser;
  PetscCall(PetscCalloc1(DIM * (size_t)cloud->count, positions));
  PetscCall(VecGetArrayRead(space->coordinates, &vertices));
  for (size_t i = 0; i < (size_t)cloud->count; i++) {
    const PetscInt *offsets = &space->geometry.offsets[8 * (size_t)cloud->cells[i]];

    for (PetscInt corner = 0; corner < 8; corner++) {
      PetscReal weight = 1;

      for (PetscInt d = 0; d < DIM; d++) weight *= (1 + (corner >> d & 1 ? 1 : -1) * cloud->reference[DIM * i + d]) / 2;
      for (PetscInt d = 0; d < DIM; d++) (*positions)[DIM * i + d] += weight * vertices[offsets[corner] + d];
    }
  }
  PetscCall(VecRestoreArrayRead(space->coordinates, &vertices));
  PetscFunctionReturn(PETSC_SUCCESS);
}
