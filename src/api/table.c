/* A restriction's indices on the host, and the way between its global and its local Vecs. */
#include "api/api.h"
#include "backend/backends.h"
#include "plex/plex.h"

static PetscErrorCode TableClear(void *object)
{
  Table table = object;

  PetscFunctionBegin;
  PetscCall(PetscFree(table->indices));
  PetscCall(PetscFree(table->transforms));
  PetscCall(PetscFree(table->cells));
  PetscCall(Release(&table->shapes));
  PetscCall(VecScatterDestroy(&table->scatter));
  PetscCall(ISDestroy(&table->numbers));
  PetscCall(PetscLayoutDestroy(&table->layout));
  PetscCall(DMDestroy(&table->dm));
  PetscCall(PetscCommDestroy(&table->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TableCreate(MPI_Comm comm, PetscInt numCells, int numNodes, int components, PetscInt localSize,
                           Table *result)
{
  Table table;

  PetscFunctionBegin;
  PetscCall(SharedNew(TableClear, &table));
  table->numCells   = numCells;
  table->numNodes   = numNodes;
  table->components = components;
  table->numLocal   = localSize;
  PetscCall(PetscCommDuplicate(comm, &table->comm, NULL));
  PetscCall(PetscLayoutCreateFromSizes(table->comm, localSize, PETSC_DECIDE, 1, &table->layout));
  PetscCall(PetscMalloc1((size_t)numCells * numNodes * components, &table->indices));
  *result = table;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TableCheckSections(Table table)
{
  PetscSection sections[2];

  PetscFunctionBegin;
  if (!table || !table->dm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetLocalSection(table->dm, &sections[0]));
  PetscCall(DMGetGlobalSection(table->dm, &sections[1]));
  for (int k = 0; k < 2; k++) {
    if (!table->sections[k]) table->sections[k] = ((PetscObject)sections[k])->id;
    PetscCheck(
        table->sections[k] == ((PetscObject)sections[k])->id, table->comm, PETSC_ERR_ARG_WRONGSTATE,
        "The DM's section has changed since a restriction was made from it; make another, and set the fields again");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On several ranks a DM's local Vecs are sequential. On one, equal sizes mean equal Vecs. */
PetscErrorCode TableIsLocal(Table table, Vec vec, const char name[], PetscBool *local)
{
  PetscMPIInt ranks, own;
  PetscInt    size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(table->comm, &ranks));
  PetscCallMPI(MPI_Comm_size(CommOf(vec), &own));
  PetscCall(VecGetLocalSize(vec, &size));
  *local = table->dm ? own == 1 && size == table->numLocal : !table->hasGhosts && size == table->layout->n;
  if (*local || (size == table->layout->n && own == ranks)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(!table->dm, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The Vec of the field \"%s\" has %" PetscInt_FMT
             " entries on this rank, and its DM's global Vecs have %" PetscInt_FMT " and its local ones %" PetscInt_FMT,
             name, size, table->layout->n, table->numLocal);
  SETERRQ(PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
          "The Vec of the field \"%s\" has %" PetscInt_FMT
          " entries here and is on %d ranks, and its restriction needs %" PetscInt_FMT " and is on %d",
          name, size, own, table->layout->n, ranks);
}

PetscErrorCode TableCreateLocal(Table table, Vec global, Vec *local)
{
  PetscBool onDevice;

  PetscFunctionBegin;
  if (*local) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(HasDeviceType(global, &onDevice));
  PetscCall(VecCreate(PETSC_COMM_SELF, local));
  PetscCall(VecSetSizes(*local, table->numLocal, table->numLocal));
  PetscCall(VecSetType(*local, VecTypeFor(onDevice)));
  if (!table->dm && !table->scatter) PetscCall(VecScatterCreate(global, table->numbers, *local, NULL, &table->scatter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* These scatters run on PETSc's current stream, like our kernels. */
static PetscErrorCode Join(Vec vec)
{
  const Backend *backend = NULL;
  PetscBool      onDevice;

  PetscFunctionBegin;
  PetscCall(HasDeviceType(vec, &onDevice));
  if (onDevice) PetscCall(BackendGetCUDA(&backend, NULL));
  if (backend) PetscCall(backend->join());
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TableToLocal(Table table, Vec global, Vec *local)
{
  PetscFunctionBegin;
  PetscCall(TableCreateLocal(table, global, local));
  PetscCall(Join(global));
  if (table->dm) PetscFunctionReturn(DMGlobalToLocal(table->dm, global, INSERT_VALUES, *local));
  PetscCall(VecScatterBegin(table->scatter, global, *local, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(table->scatter, global, *local, INSERT_VALUES, SCATTER_FORWARD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TableAddToGlobal(Table table, Vec local, Vec global)
{
  PetscFunctionBegin;
  PetscCall(Join(global));
  if (table->dm) PetscCall(DMLocalToGlobal(table->dm, local, ADD_VALUES, global));
  else {
    PetscCall(VecScatterBegin(table->scatter, local, global, ADD_VALUES, SCATTER_REVERSE));
    PetscCall(VecScatterEnd(table->scatter, local, global, ADD_VALUES, SCATTER_REVERSE));
  }
  PetscCall(Join(global));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TableListNumbers(Table table, PetscInt numbers[])
{
  const PetscInt *kept;
  PetscLayout     layout;
  PetscInt        count, *made;

  PetscFunctionBegin;
  if (table->dm) {
    PetscCall(PlexCreateGlobalNumbers(table->dm, &layout, &count, &made));
    PetscCall(PetscArraycpy(numbers, made, count));
    PetscCall(PetscFree(made));
    PetscCall(PetscLayoutDestroy(&layout));
  } else if (table->numbers) {
    PetscCall(ISGetIndices(table->numbers, &kept));
    PetscCall(PetscArraycpy(numbers, kept, table->numLocal));
    PetscCall(ISRestoreIndices(table->numbers, &kept));
  } else
    for (PetscInt k = 0; k < table->numLocal; k++) numbers[k] = table->layout->rstart + k;
  PetscFunctionReturn(PETSC_SUCCESS);
}
