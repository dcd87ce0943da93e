#include "operator/cloud.h"
#include "interface/loops.h"
#include "operator/loop.h"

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

/* A GPU has ranked the points of a cell as they came. This restores the order in which they were given. */
static PetscErrorCode RankInOrder(Domain domain, PetscInt count, Buffer places)
{
  PetscErrorCode status;
  PointPlace    *found;
  int           *counts;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(count, &found, domain->numCells, &counts));
  status = domain->backend->download(found, places->memory, places->bytes);
  for (PetscInt p = 0; p < count && !status; p++) found[p].rank = counts[found[p].cell]++;
  if (!status) status = domain->backend->upload(places->memory, found, places->bytes);
  PetscCall(PetscFree2(found, counts));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* starts[] are zeros. */
static PetscErrorCode Sort(Domain domain, Buffer counts, Buffer places, Buffer coordinates, int starts[], Cloud cloud)
{
  const Backend *backend = domain->backend;
  const size_t   count   = (size_t)cloud->count;

  PetscFunctionBegin;
  if (count) PetscCall(backend->download(starts + 1, counts->memory, domain->numCells * sizeof *starts));
  for (PetscInt64 c = 0; c < domain->numCells; c++) starts[c + 1] += starts[c];
  PetscCall(BufferCreate(backend, (domain->numCells + 1) * sizeof *starts, starts, &cloud->starts));
  PetscCall(BufferCreate(backend, count * sizeof(int), NULL, &cloud->origins));
  PetscCall(BufferCreate(backend, count * domain->rule->dim * sizeof(double), NULL, &cloud->coordinates));
  PetscCall(CutIntoPieces(domain, starts, cloud));
  if (!count) PetscFunctionReturn(PETSC_SUCCESS);
  if (domain->deterministic) PetscCall(RankInOrder(domain, cloud->count, places));
  PetscCall(LoopRun(backend, "sortpoints", cloud->count,
                    &(SortPointsArguments){cloud->count, domain->rule->dim, places->memory, cloud->starts->memory,
                                           coordinates->memory, cloud->origins->memory, cloud->coordinates->memory},
                    0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CloudCreate(Domain domain, PetscInt count, Buffer counts, Buffer places, Buffer coordinates,
                           Cloud *result)
{
  int           *starts;
  Cloud          cloud;
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(domain->numCells + 1, &starts));
  PetscCall(SharedNew(CloudClear, &cloud));
  cloud->count = count;
  status       = Sort(domain, counts, places, coordinates, starts, cloud);
  PetscCall(PetscFree(starts));
  if (status) PetscCall(Release(&cloud));
  PetscCall(status);
  *result = cloud;
  PetscFunctionReturn(PETSC_SUCCESS);
}
