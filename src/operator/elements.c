#include "operator/elements.h"
#include "operator/launch.h"

static const size_t chunkBytes = (size_t)16 << 20;

PetscErrorCode IntegralVisitMatrices(Integral integral, ElementMatrixFn *visit, void *context)
{
  Domain           domain  = integral->is.domain;
  const Backend   *backend = domain->backend;
  const int        m = IntegralNumRows(integral), n = IntegralNumColumns(integral), lanes = domain->lanes;
  const size_t     batchBytes = sizeof(double) * m * n * lanes;
  const PetscInt64 chunk      = PetscMin((PetscInt64)(chunkBytes / batchBytes) + 1, domain->numBatches);
  Buffer           starts = NULL, entries = NULL;
  PetscErrorCode   status;
  long long       *rowStarts;
  double          *host;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(chunk * m * lanes, &rowStarts, chunk * m * n * lanes, &host));
  for (PetscInt64 k = 0; k < chunk * m * lanes; k++)
    rowStarts[k] = ((k / lanes / m * lanes + k % lanes) * m + k / lanes % m) * n;
  status = BufferCreate(backend, sizeof *rowStarts * chunk * m * lanes, rowStarts, &starts);
  if (!status) status = BufferCreate(backend, chunk * batchBytes, NULL, &entries);
  if (!status) status = backend->zero(entries->memory, entries->bytes);
  for (PetscInt64 first = 0; first < domain->numBatches && !status; first += chunk) {
    const PetscInt64 count = PetscMin(chunk, domain->numBatches - first);

    status = IntegralRun(integral, (Task){KERNEL_ELEMENT_MATRIX},
                         &(Launch){first, count, .out = entries->memory, .rowStarts = starts->memory});
    if (!status) status = backend->download(host, entries->memory, count * batchBytes);
    for (PetscInt64 cell = first * lanes; cell < PetscMin((first + count) * lanes, domain->numCells) && !status; cell++)
      visit(context, cell, host + (cell - first * lanes) * m * n);
  }
  PetscCall(Release(&starts));
  PetscCall(Release(&entries));
  PetscCall(PetscFree2(rowStarts, host));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
