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
  PetscCall(PetscSFDestroy(&space->sf));
  PetscCall(PetscLayoutDestroy(&space->layout));
  PetscCall(PetscFree(space->ghosts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsGhost(PetscLayout layout, PetscInt number)
{
  return number >= 0 && (number < layout->rstart || number >= layout->rend);
}

/* On a GPU, PetscSF adds several ranks' shares of one entry by atomics. Each ghost draws a number from its owner. */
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
  for (PetscInt k = 0; k < count; k++) n += IsGhost(layout, numbers[k]);
  PetscCall(PetscMalloc1(n, &space->ghosts));
  for (PetscInt k = 0; k < count; k++)
    if (IsGhost(layout, numbers[k])) space->ghosts[space->numGhosts++] = numbers[k];
  PetscCall(PetscSortRemoveDupsInt(&space->numGhosts, space->ghosts));
  most[0] = layout->n, most[1] = space->numGhosts;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, most, 2, MPIU_INT, MPI_MAX, layout->comm));
  PetscCheck(most[0] < INT_MAX && most[1] <= INDEX_MAX_CODED, layout->comm, PETSC_ERR_SUP,
             "A rank has %" PetscInt_FMT " unknowns or %" PetscInt_FMT
             " ghosts, and the limits are %d and %d; use more ranks",
             most[0], most[1], INT_MAX - 1, INDEX_MAX_CODED);
  for (PetscInt k = 0; k < count; k++) {
    PetscInt ghost;

    if (IsGhost(layout, numbers[k])) {
      PetscCall(PetscFindInt(numbers[k], space->numGhosts, space->ghosts, &ghost));
      indices[k] = IndexEncode((int)ghost, INDEX_GHOST);
    } else indices[k] = numbers[k] < 0 ? INDEX_MASKED : (int)(numbers[k] - layout->rstart);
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

void MemoryCountSpace(MemoryCount *tally, Space space)
{
  for (int use = READING; use <= WRITING; use++) {
    MemoryCountBuffer(tally, space->work[use].owned);
    MemoryCountBuffer(tally, space->work[use].ghosts);
  }
}

/* Whether the Vec keeps its entries in the memory of a GPU back end. */
static PetscErrorCode IsOnDevice(const Backend *backend, Vec vec, PetscBool *onDevice)
{
  PetscBool bound;

  PetscFunctionBegin;
  *onDevice = PETSC_FALSE;
  if (!backend->usesDeviceVecs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecBoundToCPU(vec, &bound));
  if (!bound) PetscCall(HasDeviceType(vec, onDevice));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WarnHostVecs(const Backend *backend, MPI_Comm comm)
{
  return WarnOnce(comm, "Vecs are on the host, so each product copies them to the GPU and back; %s",
                  backend->usesDeviceVecs ? "-dm_vec_type cuda avoids that"
                                          : "a PETSc built with CUDA and -dm_vec_type cuda avoid that");
}

typedef enum { ACCESS_READ, ACCESS_WRITE, ACCESS_MODIFY } Access;

static PetscErrorCode GetArray(const Backend *backend, Vec vec, PetscBool onDevice, Access access, double **array)
{
  const double **fixed = (const double **)array;

  PetscFunctionBegin;
  if (onDevice) PetscCall(backend->join());
  if (access == ACCESS_READ)
    PetscCall(onDevice ? VecGetArrayReadAndMemType(vec, fixed, NULL) : VecGetArrayRead(vec, fixed));
  else if (!onDevice) PetscCall((access == ACCESS_WRITE ? VecGetArrayWrite : VecGetArray)(vec, array));
  else PetscCall((access == ACCESS_WRITE ? VecGetArrayWriteAndMemType : VecGetArrayAndMemType)(vec, array, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RestoreArray(const Backend *backend, Vec vec, PetscBool onDevice, Access access, double **array)
{
  PetscFunctionBegin;
  if (access == ACCESS_READ)
    PetscCall((onDevice ? VecRestoreArrayReadAndMemType : VecRestoreArrayRead)(vec, (const double **)array));
  else if (access == ACCESS_WRITE)
    PetscCall((onDevice ? VecRestoreArrayWriteAndMemType : VecRestoreArrayWrite)(vec, array));
  else PetscCall((onDevice ? VecRestoreArrayAndMemType : VecRestoreArray)(vec, array));
  if (onDevice) PetscCall(backend->join());
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PortOpen(Space space, Vec vec, int use, PetscBool add, Port *port)
{
  const Backend *backend = space->backend;
  PetscBool      onDevice;

  PetscFunctionBegin;
  PetscCall(IsOnDevice(backend, vec, &onDevice));
  *port = (Port){.space = space, .staged = backend->onDevice && !onDevice, .added = add};
  PetscCall(GetArray(backend, vec, onDevice,
                     use == READING ? ACCESS_READ
                     : add          ? ACCESS_MODIFY
                                    : ACCESS_WRITE,
                     &port->array));
  port->vec    = vec;
  port->data   = port->staged ? NULL : port->array;
  port->ghosts = space->work[use].ghosts->memory;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Stage(Port *port, int use, PetscBool upload)
{
  Space   space = port->space;
  Buffer *owned = &space->work[use].owned;

  PetscFunctionBegin;
  if (!port->staged) PetscFunctionReturn(PETSC_SUCCESS);
  if (!*owned) {
    PetscCall(WarnHostVecs(space->backend, space->layout->comm));
    PetscCall(BufferCreate(space->backend, space->layout->n * sizeof(double), NULL, owned));
  }
  port->data = (*owned)->memory;
  if (upload) PetscCall(space->backend->upload(port->data, port->array, (*owned)->bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool ArrayIsOnDevice(const Port *port)
{
  return port->space->backend->onDevice && !port->staged;
}

/* The exchange runs where the Vec's array is. */
static PetscMemType MemTypeOf(const Port *port)
{
  return ArrayIsOnDevice(port) ? DEVICE_MEMORY : PETSC_MEMTYPE_HOST;
}

static double *LeavesOf(const Port *port, int use)
{
  return port->staged ? port->space->work[use].hostGhosts : port->ghosts;
}

PetscErrorCode PortReadBegin(Space space, Vec x, Port *port)
{
  PetscFunctionBegin;
  PetscCall(PortOpen(space, x, READING, PETSC_FALSE, port));
  if (space->sf)
    PetscCall(PetscSFBcastWithMemTypeBegin(space->sf, MPIU_SCALAR, MemTypeOf(port), port->array, MemTypeOf(port),
                                           LeavesOf(port, READING), MPI_REPLACE));
  PetscCall(Stage(port, READING, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PortReadFinish(Port *port)
{
  Space space = port->space;

  PetscFunctionBegin;
  if (!port->vec || !space->sf) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFBcastEnd(space->sf, MPIU_SCALAR, port->array, LeavesOf(port, READING), MPI_REPLACE));
  if (port->staged)
    PetscCall(space->backend->upload(port->ghosts, LeavesOf(port, READING), space->numGhosts * sizeof(double)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PortReadEnd(Port *port)
{
  if (!port->vec) return PETSC_SUCCESS;
  return RestoreArray(port->space->backend, port->vec, ArrayIsOnDevice(port), ACCESS_READ, &port->array);
}

PetscErrorCode PortWriteBegin(Space space, Vec y, PetscBool add, int unset, Port *port)
{
  PetscFunctionBegin;
  PetscCall(PortOpen(space, y, WRITING, add, port));
  PetscCall(Stage(port, WRITING, add));
  port->unset = unset;
  if (!add)
    PetscCall(
        space->backend->zero(port->data + unset / 32 * 32, (space->layout->n - unset / 32 * 32) * sizeof(double)));
  if (space->numGhosts) PetscCall(space->backend->zero(port->ghosts, space->numGhosts * sizeof(double)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReduceBegin(Port *port, PetscSF sf)
{
  return PetscSFReduceWithMemTypeBegin(sf, MPIU_SCALAR, MemTypeOf(port), LeavesOf(port, WRITING), MemTypeOf(port),
                                       port->array, MPIU_SUM);
}

/* Otherwise the ghosts leave only when all cells are done. */
static PetscBool SendsEarly(const Port *port)
{
  return port->space->sf && !port->staged && !port->space->turns;
}

static PetscErrorCode SpoilGhosts(Port *port)
{
  Space   space = port->space;
  double *host  = space->work[WRITING].hostGhosts;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < space->numGhosts; k++) host[k] = NAN;
  if (!port->staged) PetscCall(space->backend->upload(port->ghosts, host, space->numGhosts * sizeof *host));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PortWriteSend(Port *port, PetscBool failed)
{
  PetscErrorCode status;

  PetscFunctionBegin;
  if (!port->vec || !SendsEarly(port)) PetscFunctionReturn(PETSC_SUCCESS);
  status = failed ? SpoilGhosts(port) : PETSC_SUCCESS;
  PetscCall(ReduceBegin(port, port->space->sf));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Unstage(Port *port)
{
  Space space = port->space;

  PetscFunctionBegin;
  PetscCall(space->backend->download(port->array, port->data, space->layout->n * sizeof(double)));
  PetscCall(space->backend->download(LeavesOf(port, WRITING), port->ghosts, space->numGhosts * sizeof(double)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReduceEnd(Port *port)
{
  Space space = port->space;

  PetscFunctionBegin;
  for (PetscInt turn = 0; space->sf && turn < PetscMax(space->numTurns, 1); turn++) {
    PetscSF sf = space->turns ? space->turns[turn] : space->sf;

    if (!SendsEarly(port)) PetscCall(ReduceBegin(port, sf));
    PetscCall(PetscSFReduceEnd(sf, MPIU_SCALAR, LeavesOf(port, WRITING), port->array, MPIU_SUM));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PortWriteEnd(Port *port, PetscBool failed)
{
  PetscErrorCode status = PETSC_SUCCESS;

  PetscFunctionBegin;
  if (!port->vec) PetscFunctionReturn(PETSC_SUCCESS);
  if (port->staged && !failed) status = Unstage(port);
  if ((failed || status) && !SendsEarly(port)) CallAnyway(status, SpoilGhosts(port));
  CallAnyway(status, ReduceEnd(port));
  CallAnyway(status, RestoreArray(port->space->backend, port->vec, ArrayIsOnDevice(port),
                                  port->added ? ACCESS_MODIFY : ACCESS_WRITE, &port->array));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecAccessBegin(const Backend *backend, Vec vec, PetscBool modify, VecAccess *loan)
{
  PetscInt n;

  PetscFunctionBegin;
  *loan = (VecAccess){.backend = backend, .modify = modify};
  PetscCall(IsOnDevice(backend, vec, &loan->onDevice));
  PetscCall(VecGetLocalSize(vec, &n));
  PetscCall(GetArray(backend, vec, loan->onDevice, modify ? ACCESS_MODIFY : ACCESS_READ, &loan->array));
  loan->vec = vec;
  if (loan->onDevice || !backend->onDevice) PetscCall(BufferBorrow(backend, loan->array, &loan->buffer));
  else PetscCall(BufferCreate(backend, n * sizeof(double), loan->array, &loan->buffer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecAccessEnd(VecAccess *loan)
{
  PetscErrorCode status = PETSC_SUCCESS;

  PetscFunctionBegin;
  if (!loan->vec) PetscFunctionReturn(PETSC_SUCCESS);
  if (loan->modify && loan->buffer && !loan->buffer->borrowed)
    status = loan->backend->download(loan->array, loan->buffer->memory, loan->buffer->bytes);
  CallAnyway(status, RestoreArray(loan->backend, loan->vec, loan->onDevice, loan->modify ? ACCESS_MODIFY : ACCESS_READ,
                                  &loan->array));
  loan->vec = NULL;
  PetscCall(Release(&loan->buffer));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
