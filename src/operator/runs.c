#include "operator/runs.h"
#include "interface/loops.h"
#include "operator/loop.h"

/* From each batch's number of runs to the number before it. */
static PetscErrorCode CountRunsBefore(Buffer firstRuns, PetscInt64 numBatches, int counts[], int *total)
{
  PetscInt64 sum = 0;

  PetscFunctionBegin;
  PetscCall(firstRuns->backend->download(counts, firstRuns->memory, numBatches * sizeof *counts));
  for (PetscInt64 batch = 0; batch <= numBatches; batch++) {
    const int count = counts[batch];

    counts[batch] = (int)sum;
    sum += count;
  }
  PetscCheck(sum < INT_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The batches of this rank hold %" PetscInt64_FMT " entries, and %d are allowed; use more ranks", sum,
             INT_MAX - 1);
  PetscCall(firstRuns->backend->upload(firstRuns->memory, counts, firstRuns->bytes));
  *total = (int)sum;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindRuns(Restriction r, Buffer sorted, int counts[])
{
  const Backend   *backend = r->domain->backend;
  const int        size    = r->indexSets * r->numNodes * r->domain->lanes;
  const PetscInt64 batches = r->domain->numBatches;
  RunsArguments    a       = {batches * size, RANK_INDICES, size, r->index->memory, sorted->memory};
  int              total   = 0;

  PetscFunctionBegin;
  PetscCall(BufferCreate(backend, a.count * sizeof *a.ranks, NULL, &r->sorted.ranks));
  PetscCall(BufferCreate(backend, (batches + 1) * sizeof *a.firstRuns, NULL, &r->sorted.firstRuns));
  a.ranks     = r->sorted.ranks->memory;
  a.firstRuns = r->sorted.firstRuns->memory;
  PetscCall(LoopRun(backend, "runs", a.count, &a, 0));
  a.count = batches;
  a.step  = LIST_RUNS;
  PetscCall(LoopRun(backend, "runs", a.count, &a, 0));
  PetscCall(CountRunsBefore(r->sorted.firstRuns, batches, counts, &total));
  PetscCall(BufferCreate(backend, total * sizeof *a.runs, NULL, &r->sorted.runs));
  a.runs = r->sorted.runs->memory;
  PetscCall(LoopRun(backend, "runs", a.count, &a, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RestrictionFindRuns(Restriction r)
{
  PetscErrorCode status;
  Buffer         sorted;
  int           *counts;

  PetscFunctionBegin;
  if (r->sorted.runs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BufferCreate(r->domain->backend, r->index->bytes, NULL, &sorted));
  PetscCall(PetscCalloc1(r->domain->numBatches + 1, &counts));
  status = FindRuns(r, sorted, counts);
  PetscCall(PetscFree(counts));
  PetscCall(Release(&sorted));
  if (status) PetscCall(SortedIndicesClear(&r->sorted));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const IndexRun *runs;
  int             components;
} RunList;

static PetscErrorCode ListRuns(void *context, PetscInt first, PetscInt count, int indices[])
{
  const RunList *list = context;

  for (const IndexRun *run = list->runs + first; run < list->runs + first + count; run++)
    for (int c = 0; c < list->components; c++) *indices++ = IndexShift(run->index, c);
  return PETSC_SUCCESS;
}

PetscErrorCode RestrictionGetRuns(Restriction r, Restriction *runs)
{
  const int      components = r->components / r->indexSets;
  PetscErrorCode status;
  Domain         domain;
  IndexRun      *list;

  PetscFunctionBegin;
  PetscCall(RestrictionFindRuns(r));
  if ((*runs = r->ofRuns)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DomainCreateLike(r->domain, r->domain->rule, &domain));
  domain->numCells = domain->numBatches = (PetscInt64)(r->sorted.runs->bytes / sizeof *list);
  domain->lanes                         = 1;
  PetscCall(PetscMalloc1(domain->numCells, &list));
  status = domain->backend->download(list, r->sorted.runs->memory, r->sorted.runs->bytes);
  if (!status)
    status =
        RestrictionCreateFrom(domain, components, 1, &(IndexSource){ListRuns, &(RunList){list, components}, PETSC_TRUE},
                              r->numOwned, r->numGhosts, &r->ofRuns);
  PetscCall(PetscFree(list));
  PetscCall(Release(&domain));
  PetscCall(status);
  *runs = r->ofRuns;
  PetscFunctionReturn(PETSC_SUCCESS);
}
