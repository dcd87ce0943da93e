#include "operator/cloud.h"

static PetscErrorCode CloudClear(void *object)
{
  Cloud cloud = object;

  PetscFunctionBegin;
  PetscCall(Release(&cloud->starts));
  PetscCall(Release(&cloud->pieces));
  PetscCall(PetscFree(cloud->firstPieces));
  PetscCall(Release(&cloud->origins));
  PetscCall(Release(&cloud->coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CutIntoPieces(Domain domain, const int starts[], Cloud cloud)
{
  enum { MOST = 256 }; /* points: few enough that the last piece does not keep a GPU waiting */
  int *pieces, *next;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(domain->numCells + 1, &cloud->firstPieces));
  PetscCall(PetscMalloc1(3 * (domain->numCells + cloud->count / MOST), &pieces));
  next = pieces;
  for (int c = 0; c <= domain->numCells; c++) {
    cloud->firstPieces[c] = (int)((next - pieces) / 3);
    for (int start = starts[c]; c < domain->numCells && start < starts[c + 1]; start = next[2], next += 3)
      next[0] = c, next[1] = start, next[2] = start + PetscMin(MOST, starts[c + 1] - start);
  }
  PetscCall(BufferMove(domain->backend, (next - pieces) * sizeof *pieces, pieces, &cloud->pieces));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CloudCreate(Domain domain, PetscInt count, const int cells[], const double coordinates[], Cloud *result)
{
  const size_t   dim = (size_t)domain->rule->dim;
  double        *sorted;
  int           *starts, *origins;
  Cloud          cloud;
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(domain->numCells + 2, &starts));
  PetscCall(PetscMalloc2(count, &origins, count * dim, &sorted));
  for (PetscInt p = 0; p < count; p++) starts[cells[p] + 2]++;
  for (PetscInt64 c = 0; c < domain->numCells; c++) starts[c + 2] += starts[c + 1];
  for (int p = 0; p < count; p++) { /* moves each start one place down */
    const int at = starts[cells[p] + 1]++;

    origins[at] = p;
    for (size_t d = 0; d < dim; d++) sorted[at * dim + d] = coordinates[p * dim + d];
  }
  PetscCall(SharedNew(CloudClear, &cloud));
  cloud->count = count;
  status       = BufferCreate(domain->backend, (domain->numCells + 1) * sizeof *starts, starts, &cloud->starts);
  if (!status) status = BufferCreate(domain->backend, count * sizeof *origins, origins, &cloud->origins);
  if (!status) status = BufferCreate(domain->backend, count * dim * sizeof *sorted, sorted, &cloud->coordinates);
  if (!status) status = CutIntoPieces(domain, starts, cloud);
  PetscCall(PetscFree2(origins, sorted));
  PetscCall(PetscFree(starts));
  if (status) PetscCall(Release(&cloud));
  PetscCall(status);
  *result = cloud;
  PetscFunctionReturn(PETSC_SUCCESS);
}
