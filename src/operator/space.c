#include "operator/space.h"

enum { READING, WRITING };

static PetscErrorCode SpaceClear(void *object)
{
  Space space = object;

  PetscFunctionBegin;
  for (int use = READING; use <= WRITING; use++) {
    PetscCall(Release(&space->work[use].owned));
    PetscCall(Release(&space->work[use].ghosts));
    PetscCall(PetscFree(space->work[use].hostGhosts));
  }
  for (PetscInt turn = 0; turn < space->numTurns; turn++) PetscCall(PetscSFDestroy(&space->turns[turn]));
  PetscCall(PetscFree(space->turns));
  PetscCall(Release(&space->single.entries));
  PetscCall(Release(&space->single.starts));
  PetscCall(Release(&space->single.values));
  PetscCall(PetscSFDestroy(&space->sf));
  PetscCall(PetscLayoutDestroy(&space->layout));
  PetscCall(PetscFree(space->ghosts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsGhost(PetscLayout layout, PetscInt number)
{
  return number >= 0 && (number < layout->rstart || number >= layout->rend);
}

/* On a GPU, PetscSF adds several ranks' contributions to one entry by atomics. Each ghost draws a number from its
 * owner. */
static PetscErrorCode CreateTurns(Space space)
{
  PetscInt *drawn, *ones, *numbers, *chosen, count = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc4(space->layout->n, &drawn, space->numGhosts, &ones, space->numGhosts, &numbers,
                         space->numGhosts, &chosen));
  for (PetscInt k = 0; k < space->numGhosts; k++) ones[k] = 1;
  PetscCall(PetscSFFetchAndOpBegin(space->sf, MPIU_INT, drawn, ones, numbers, MPI_SUM));
  PetscCall(PetscSFFetchAndOpEnd(space->sf, MPIU_INT, drawn, ones, numbers, MPI_SUM));
  for (PetscInt k = 0; k < space->numGhosts; k++) count = PetscMax(count, numbers[k] + 1);
  PetscCallMPI(MPIU_Allreduce(&count, &space->numTurns, 1, MPIU_INT, MPI_MAX, space->layout->comm));
  PetscCall(PetscCalloc1(space->numTurns, &space->turns));
  for (PetscInt turn = 0; turn < space->numTurns; turn++) {
    count = 0;
    for (PetscInt k = 0; k < space->numGhosts; k++)
      if (numbers[k] == turn) chosen[count++] = k;
    PetscCall(PetscSFCreateEmbeddedLeafSF(space->sf, count, chosen, &space->turns[turn]));
  }
  PetscCall(PetscFree4(drawn, ones, numbers, chosen));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* These are made at once, so that a rank can take part in an exchange whatever else it lacks. */
static PetscErrorCode CreateGhosts(Space space)
{
  PetscFunctionBegin;
  for (int use = READING; use <= WRITING; use++) {
    PetscCall(BufferCreate(space->backend, space->numGhosts * sizeof(double), NULL, &space->work[use].ghosts));
    PetscCall(PetscMalloc1(space->numGhosts, &space->work[use].hostGhosts));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceCreate(const Backend *backend, PetscLayout layout, PetscInt count, const PetscInt numbers[],
                           int indices[], Space *result)
{
  PetscErrorCode status;
  Space          space;
  PetscInt       n = 0, most[2];

  PetscFunctionBegin;
  PetscCall(SharedNew(SpaceClear, &space));
  space->backend = backend;
  PetscCall(PetscLayoutReference(layout, &space->layout));
  for (PetscInt k = 0; k < count && layout->n < layout->N; k++) n += IsGhost(layout, numbers[k]);
  PetscCall(PetscMalloc1(n, &space->ghosts));
  for (PetscInt k = 0; k < count && n; k++)
    if (IsGhost(layout, numbers[k])) space->ghosts[space->numGhosts++] = numbers[k];
  PetscCall(PetscSortRemoveDupsInt(&space->numGhosts, space->ghosts));
  most[0] = layout->n, most[1] = space->numGhosts;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, most, 2, MPIU_INT, MPI_MAX, layout->comm));
  PetscCheck(most[0] < INT_MAX && most[1] <= INDEX_MAX_CODED, layout->comm, PETSC_ERR_SUP,
             "A rank has %" PetscInt_FMT " unknowns or %" PetscInt_FMT
             " ghosts, and the limits are %d and %d; use more ranks",
             most[0], most[1], INT_MAX - 1, INDEX_MAX_CODED);
  for (PetscInt k = 0, start = layout->rstart; k < count; k++) {
    PetscInt ghost;

    if (n && IsGhost(layout, numbers[k])) {
      PetscCall(PetscFindInt(numbers[k], space->numGhosts, space->ghosts, &ghost));
      indices[k] = IndexEncode((int)ghost, INDEX_GHOST);
    } else indices[k] = numbers[k] < 0 ? INDEX_MASKED : (int)(numbers[k] - start);
  }
  if (most[1]) {
    PetscBool window, deterministic;

    PetscCall(PetscSFCreate(layout->comm, &space->sf));
    PetscCall(PetscSFSetFromOptions(space->sf));
    /* Kernels add to the owned entries while a reduction into them is open, which one-sided MPI does not allow. */
    PetscCall(PetscObjectTypeCompare((PetscObject)space->sf, PETSCSFWINDOW, &window));
    if (window) PetscCall(PetscSFSetType(space->sf, PETSCSFBASIC));
    PetscCall(PetscSFSetGraphLayout(space->sf, layout, space->numGhosts, NULL, PETSC_COPY_VALUES, space->ghosts));
    PetscCall(PetscSFSetUp(space->sf));
    PetscCall(IsDeterministic(backend, &deterministic));
    if (deterministic) PetscCall(CreateTurns(space));
  }
  status = backend ? TryOnAllRanks(layout->comm, CreateGhosts(space)) : PETSC_SUCCESS;
  if (status) PetscCall(Release(&space));
  PetscCall(status);
  *result = space;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MemoryCountSpace(MemoryCount *memory, Space space)
{
  for (int use = READING; use <= WRITING; use++) {
    MemoryCountBuffer(memory, space->work[use].owned);
    MemoryCountBuffer(memory, space->work[use].ghosts);
  }
}

PetscErrorCode WarnHostVecs(const Backend *backend, MPI_Comm comm)
{
  return WarnOnce(comm, "Vecs are on the host, so each product copies them to the GPU and back; %s",
                  backend->usesDeviceVecs ? "-dm_vec_type cuda avoids that"
                                          : "a PETSc built with CUDA and -dm_vec_type cuda avoid that");
}

static PetscErrorCode Open(Space space, Vec vec, VecAccessMode mode, GhostedArray *array)
{
  const int use = mode == VEC_READ ? READING : WRITING;

  PetscFunctionBegin;
  *array = (GhostedArray){.space = space};
  PetscCall(VecAccessGetArray(space->backend, vec, mode, &array->access));
  array->staged = space->backend->onDevice && !array->access.onDevice;
  array->data   = array->staged ? NULL : array->access.array;
  array->ghosts = space->work[use].ghosts->memory;
  array->leaves = array->staged ? space->work[use].hostGhosts : array->ghosts;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Stage(GhostedArray *array, int use, PetscBool upload)
{
  Space   space = array->space;
  Buffer *owned = &space->work[use].owned;

  PetscFunctionBegin;
  if (!array->staged) PetscFunctionReturn(PETSC_SUCCESS);
  if (!*owned) {
    PetscCall(WarnHostVecs(space->backend, space->layout->comm));
    PetscCall(BufferCreate(space->backend, space->layout->n * sizeof(double), NULL, owned));
  }
  array->data = (*owned)->memory;
  if (upload) PetscCall(space->backend->upload(array->data, array->access.array, (*owned)->bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The exchange runs where the Vec's array is. */
static PetscMemType MemTypeOf(const GhostedArray *array)
{
  return array->access.onDevice ? DEVICE_MEMORY : PETSC_MEMTYPE_HOST;
}

PetscErrorCode GhostedReadBegin(Space space, Vec x, GhostedArray *array)
{
  PetscFunctionBegin;
  PetscCall(Open(space, x, VEC_READ, array));
  if (space->sf)
    PetscCall(PetscSFBcastWithMemTypeBegin(space->sf, MPIU_SCALAR, MemTypeOf(array), array->access.array,
                                           MemTypeOf(array), array->leaves, MPI_REPLACE));
  PetscCall(Stage(array, READING, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostedReadFinish(GhostedArray *array)
{
  Space space = array->space;

  PetscFunctionBegin;
  if (!array->access.vec || !space->sf) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFBcastEnd(space->sf, MPIU_SCALAR, array->access.array, array->leaves, MPI_REPLACE));
  if (array->staged) PetscCall(space->backend->upload(array->ghosts, array->leaves, space->numGhosts * sizeof(double)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostedWriteBegin(Space space, Vec y, PetscBool add, int unset, GhostedArray *array)
{
  PetscFunctionBegin;
  PetscCall(Open(space, y, add ? VEC_MODIFY : VEC_WRITE, array));
  PetscCall(Stage(array, WRITING, add));
  array->unset = unset;
  if (!add && unset < space->layout->n)
    PetscCall(
        space->backend->zero(array->data + unset / 32 * 32, (space->layout->n - unset / 32 * 32) * sizeof(double)));
  if (space->numGhosts) PetscCall(space->backend->zero(array->ghosts, space->numGhosts * sizeof(double)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReduceBegin(GhostedArray *array, PetscSF sf)
{
  return PetscSFReduceWithMemTypeBegin(sf, MPIU_SCALAR, MemTypeOf(array), array->leaves, MemTypeOf(array),
                                       array->access.array, MPIU_SUM);
}

/* Otherwise the ghosts leave only when all cells are done. */
static PetscBool SendsEarly(const GhostedArray *array)
{
  return array->space->sf && !array->staged && !array->space->turns;
}

static PetscErrorCode SpoilGhosts(GhostedArray *array)
{
  Space   space = array->space;
  double *host  = space->work[WRITING].hostGhosts;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < space->numGhosts; k++) host[k] = NAN;
  if (!array->staged) PetscCall(space->backend->upload(array->ghosts, host, space->numGhosts * sizeof *host));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostedWriteSend(GhostedArray *array, PetscBool failed)
{
  PetscErrorCode status;

  PetscFunctionBegin;
  if (!array->access.vec || !SendsEarly(array)) PetscFunctionReturn(PETSC_SUCCESS);
  status = failed ? SpoilGhosts(array) : PETSC_SUCCESS;
  PetscCall(ReduceBegin(array, array->space->sf));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Unstage(GhostedArray *array)
{
  Space space = array->space;

  PetscFunctionBegin;
  PetscCall(space->backend->download(array->access.array, array->data, space->layout->n * sizeof(double)));
  PetscCall(space->backend->download(array->leaves, array->ghosts, space->numGhosts * sizeof(double)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReduceEnd(GhostedArray *array)
{
  Space space = array->space;

  PetscFunctionBegin;
  for (PetscInt turn = 0; space->sf && turn < PetscMax(space->numTurns, 1); turn++) {
    PetscSF sf = space->turns ? space->turns[turn] : space->sf;

    if (!SendsEarly(array)) PetscCall(ReduceBegin(array, sf));
    PetscCall(PetscSFReduceEnd(sf, MPIU_SCALAR, array->leaves, array->access.array, MPIU_SUM));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostedWriteEnd(GhostedArray *array, PetscBool failed)
{
  PetscErrorCode status = PETSC_SUCCESS;

  PetscFunctionBegin;
  if (!array->access.vec) PetscFunctionReturn(PETSC_SUCCESS);
  if (array->staged && !failed) status = Unstage(array);
  if ((failed || status) && !SendsEarly(array)) CallAnyway(status, SpoilGhosts(array));
  CallAnyway(status, ReduceEnd(array));
  CallAnyway(status, VecAccessEnd(&array->access));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
