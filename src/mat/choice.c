#include "mat/choice.h"
#include "backend/backends.h"
#include "mat/settings.h"

/* *backend is NULL on all ranks unless each has it. `why` is then the reason of the first rank that has not. */
static PetscErrorCode GetOnAllRanks(MPI_Comm        comm, PetscErrorCode (*get)(const Backend **, const char **),
                                    const Backend **backend, char why[], int length)
{
  const char *reason = NULL;
  PetscMPIInt rank, size, lacking;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCall(get(backend, &reason));
  lacking = *backend ? size : rank;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &lacking, 1, MPI_INT, MPI_MIN, comm));
  if (lacking == size) PetscFunctionReturn(PETSC_SUCCESS);
  if (rank == lacking)
    PetscCall(rank ? PetscSNPrintf(why, length, "on rank %d, %s", rank, reason) : PetscStrncpy(why, reason, length));
  PetscCallMPI(MPI_Bcast(why, length, MPI_CHAR, lacking, comm));
  *backend = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Counts the ranks of this node, the GPUs that they use, and the most that one of them can see. */
static PetscErrorCode CountOnNode(MPI_Comm comm, const Backend *backend, int counts[3])
{
  const int size = sizeof backend->uuid;
  MPI_Comm  node;
  char     *uuids;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  PetscCallMPI(MPI_Comm_size(node, &counts[0]));
  PetscCall(PetscMalloc1((size_t)counts[0] * size, &uuids));
  PetscCallMPI(MPI_Allgather(backend->uuid, size, MPI_CHAR, uuids, size, MPI_CHAR, node));
  PetscCallMPI(MPIU_Allreduce(&backend->numDevices, &counts[2], 1, MPI_INT, MPI_MAX, node));
  counts[1] = 0;
  for (int r = 0; r < counts[0]; r++) {
    int first = 0;

    while (memcmp(uuids + first * size, uuids + r * size, size)) first++;
    counts[1] += first == r;
  }
  PetscCall(PetscFree(uuids));
  PetscCallMPI(MPI_Comm_free(&node));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Once a run, and only with all its ranks: others may be using the GPUs that look idle. */
static PetscErrorCode WarnIdleGpus(MPI_Comm comm, const Backend *backend)
{
  static PetscBool looked;
  PetscMPIInt      size, world;
  int              counts[3] = {0};
  PetscBool        even;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCallMPI(MPI_Comm_size(MPI_COMM_WORLD, &world));
  if (looked || size != world) PetscFunctionReturn(PETSC_SUCCESS);
  looked = PETSC_TRUE;
  PetscCall(CountOnNode(comm, backend, counts));
  even = counts[1] >= PetscMin(counts[0], counts[2]);
  PetscCall(OnAllRanks(comm, &even));
  if (!even)
    PetscCall(WarnOnce(comm,
                       "ranks of a node share a GPU while another is idle; leave out -device_select and give each "
                       "node consecutive ranks, or give each rank its own CUDA_VISIBLE_DEVICES"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WarnUnusedGpu(MPI_Comm comm, const char why[])
{
  PetscBool absent = !GpuIsPresent();

  PetscFunctionBegin;
  PetscCall(OnAllRanks(comm, &absent));
  if (!absent)
    PetscCall(WarnOnce(
        comm, "the kernels run on the CPU although there is a GPU: %s (-mat_ceedgen_backend cpu accepts that)", why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ChooseBackend(MPI_Comm comm, CeedGenBackend choice, const Backend **backend, char why[], size_t length)
{
  char noCUDA[400] = "", noCPU[400] = "";

  PetscFunctionBegin;
  *backend = NULL;
  if (choice != CEEDGEN_BACKEND_CPU) PetscCall(GetOnAllRanks(comm, BackendGetCUDA, backend, noCUDA, sizeof noCUDA));
  if (*backend) PetscCall(WarnIdleGpus(comm, *backend));
  else if (choice != CEEDGEN_BACKEND_CUDA) PetscCall(GetOnAllRanks(comm, BackendGetCPU, backend, noCPU, sizeof noCPU));
  PetscCheck(*backend || choice == CEEDGEN_BACKEND_AUTO, comm, PETSC_ERR_SUP_SYS,
             "The %s back end was asked for (-mat_ceedgen_backend) and cannot run: %s%s", backendNames[choice], noCUDA,
             noCPU);
  if (*backend && noCUDA[0]) PetscCall(WarnUnusedGpu(comm, noCUDA));
  if (!*backend) PetscCall(PetscSNPrintf(why, length, "no back end can run (cuda: %s; cpu: %s)", noCUDA, noCPU));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ChooseBackendFor(DM dm, CeedGenBackend choice, const Backend **backend, char why[], size_t length)
{
  PetscBool plex;

  PetscFunctionBegin;
  *backend = NULL;
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &plex));
  if (plex) PetscCall(ChooseBackend(PetscObjectComm((PetscObject)dm), choice, backend, why, length));
  else PetscCall(PetscStrncpy(why, "its DM is not a DMPlex", length));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  Shared         shared;
  CeedGenBackend choice;
} * Note;

static const char noteName[] = "CeedGenBackendChoice";

PetscErrorCode NoteBackendChoice(DM dm, CeedGenBackend choice)
{
  Note note;

  PetscFunctionBegin;
  PetscCall(SharedNewOn(dm, noteName, NULL, &note));
  note->choice = choice;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HasBackendChoice(DM dm, PetscBool *noted)
{
  Note note;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)dm, noteName, &note));
  *noted = note != NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecallBackendChoice(DM dm, CeedGenBackend *choice)
{
  PetscEnum option = (PetscEnum)CEEDGEN_BACKEND_AUTO;
  Note      note   = NULL;

  PetscFunctionBegin;
  if (dm) PetscCall(SharedQuery((PetscObject)dm, noteName, &note));
  if (!note) PetscCall(PetscOptionsGetEnum(NULL, NULL, "-mat_ceedgen_backend", backendNames, &option, NULL));
  *choice = note ? note->choice : (CeedGenBackend)option;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecallOwnBackend(DM dm, const Backend **backend)
{
  CeedGenBackend choice;

  PetscFunctionBegin;
  *backend = NULL;
  PetscCall(RecallBackendChoice(dm, &choice));
  if (choice != CEEDGEN_BACKEND_CPU) PetscCall(BackendGetCUDA(backend, NULL));
  if (!*backend && choice != CEEDGEN_BACKEND_CUDA) PetscCall(BackendGetCPU(backend, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
