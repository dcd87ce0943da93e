/* The cases of a test of the API, what they hold, and Vecs as plain arrays. */
#include "oracle.h"

typedef struct Held {
  struct Held *next;
  PetscObject  object;
  void        *memory;
} Held;

TestRandom model_random;

static Held *held, **last = &held;
static char  caught[2048];

static PetscErrorCode Hold(PetscObject object, void *memory)
{
  PetscFunctionBeginUser;
  PetscCall(PetscNew(last));
  **last = (Held){NULL, object, memory};
  last   = &(*last)->next;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelAllocateBytes(size_t bytes, void *array)
{
  char *memory;

  PetscFunctionBeginUser;
  PetscCall(PetscCalloc1(bytes + 1, &memory));
  PetscCall(Hold(NULL, memory));
  *(void **)array = memory;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelKeep(void *object)
{
  PetscFunctionBeginUser;
  PetscCall(Hold(object, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The oldest goes first, so each object outlives our references to those that it needs. */
PetscErrorCode ModelRelease(void)
{
  PetscFunctionBeginUser;
  while (held) {
    Held *next = held->next;

    PetscCall(PetscObjectDestroy(&held->object));
    PetscCall(PetscFree(held->memory));
    PetscCall(PetscFree(held));
    held = next;
  }
  last = &held;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunCase(const ModelCase *one)
{
  PetscFunctionBeginUser;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s\n", one->name));
  PetscCall(PetscFFlush(PETSC_STDOUT));
  model_random.state = (uint64_t)PetscGlobalRank << 20;
  PetscCall(one->run(one->parameters));
  PetscCall(ModelRelease());
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelMain(int argc, char **argv, PetscInt count, const ModelCase cases[])
{
  char    *names[64];
  PetscInt n = LENGTH(names);

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(CeedGenInitializePackage());
  PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-cases", names, &n, NULL));
  for (PetscInt c = 0; c < count && !n; c++) PetscCall(RunCase(&cases[c]));
  for (PetscInt k = 0; k < n; k++) {
    PetscInt c = 0;

    while (c < count && strcmp(cases[c].name, names[k])) c++;
    PetscCheck(c < count, PETSC_COMM_WORLD, PETSC_ERR_ARG_UNKNOWN_TYPE, "No case %s", names[k]);
    PetscCall(RunCase(&cases[c]));
    PetscCall(PetscFree(names[k]));
  }
  return PetscFinalize();
}

PetscErrorCode ModelVecCreate(PetscInt localSize, Vec *v)
{
  char type[64] = VECSTANDARD;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_vec_type", type, sizeof type, NULL));
  PetscCall(VecCreate(PETSC_COMM_WORLD, v));
  PetscCall(ModelKeep(*v));
  PetscCall(VecSetSizes(*v, localSize, PETSC_DETERMINE));
  PetscCall(VecSetType(*v, type));
  PetscCall(TestRandomFill(&model_random, *v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelVecDuplicate(Vec like, Vec *v)
{
  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(like, v));
  PetscCall(ModelKeep(*v));
  PetscCall(TestRandomFill(&model_random, *v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelVecRange(Vec v, PetscInt *start, PetscInt *total)
{
  PetscInt n;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(v, &n));
  PetscCallMPI(MPI_Scan(&n, start, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
  PetscCallMPI(MPI_Allreduce(&n, total, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
  *start -= n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelVecGather(Vec v, PetscReal *whole[])
{
  const PetscScalar *values;
  PetscInt           start, total, n;

  PetscFunctionBeginUser;
  PetscCall(ModelVecRange(v, &start, &total));
  PetscCall(ModelAllocate(total, whole));
  PetscCall(VecGetLocalSize(v, &n));
  PetscCall(VecGetArrayRead(v, &values));
  for (PetscInt i = 0; i < n; i++) (*whole)[start + i] = values[i];
  PetscCall(VecRestoreArrayRead(v, &values));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, *whole, (PetscMPIInt)total, MPIU_REAL, MPI_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelVecAdd(PetscReal whole[], Vec v)
{
  PetscScalar *values;
  PetscInt     start, total, n;

  PetscFunctionBeginUser;
  PetscCall(ModelVecRange(v, &start, &total));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, whole, (PetscMPIInt)total, MPIU_REAL, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(VecGetLocalSize(v, &n));
  PetscCall(VecGetArray(v, &values));
  for (PetscInt i = 0; i < n; i++) values[i] += whole[start + i];
  PetscCall(VecRestoreArray(v, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelVecFromArray(PetscInt localSize, const PetscReal values[], Vec *v)
{
  PetscScalar *array;

  PetscFunctionBeginUser;
  PetscCall(ModelVecCreate(localSize, v));
  PetscCall(VecGetArrayWrite(*v, &array));
  for (PetscInt i = 0; i < localSize; i++) array[i] = values[i];
  PetscCall(VecRestoreArrayWrite(*v, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelCountEvent(const char name[], PetscInt *count)
{
  PetscLogEvent      event;
  PetscEventPerfInfo info = {0};

  PetscFunctionBeginUser;
  PetscCall(PetscLogEventGetId(name, &event));
  if (event >= 0) PetscCall(PetscLogEventGetPerfInfo(PETSC_DETERMINE, event, &info));
  *count = info.count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelCountLaunches(PetscInt *count)
{
  PetscInt onHost = 0, onDevice = 0;

  PetscFunctionBeginUser;
  PetscCall(ModelCountEvent("CeedGenCPU", &onHost));
  PetscCall(ModelCountEvent("CeedGenCUDA", &onDevice));
  *count = onHost + onDevice;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Catch(MPI_Comm comm, int line, const char *function, const char *file, PetscErrorCode code,
                            PetscErrorType type, const char *message, void *context)
{
  if (type == PETSC_ERROR_INITIAL && message && !caught[0]) (void)snprintf(caught, sizeof caught, "%s", message);
  return code;
}

PetscErrorCode ModelCatchBegin(void)
{
  caught[0] = 0;
  return PetscPushErrorHandler(Catch, NULL);
}

PetscErrorCode ModelCatchEnd(const char *message[])
{
  *message = caught;
  return PetscPopErrorHandler();
}
