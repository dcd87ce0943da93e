#include "mat/choice.h"
#include "mat/mat.h"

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
  if (rank == lacking) PetscCall(PetscStrncpy(why, reason, length));
  PetscCallMPI(MPI_Bcast(why, length, MPI_CHAR, lacking, comm));
  *backend = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ChooseBackend(MPI_Comm comm, CeedGenBackend choice, const Backend **backend, char why[], size_t length)
{
  char noCUDA[400] = "", noCPU[400] = "";

  PetscFunctionBegin;
  *backend = NULL;
  if (choice != CEEDGEN_BACKEND_CPU) PetscCall(GetOnAllRanks(comm, BackendGetCUDA, backend, noCUDA, sizeof noCUDA));
  if (choice != CEEDGEN_BACKEND_CUDA && !*backend)
    PetscCall(GetOnAllRanks(comm, BackendGetCPU, backend, noCPU, sizeof noCPU));
  PetscCheck(*backend || choice == CEEDGEN_BACKEND_AUTO, comm, PETSC_ERR_SUP_SYS,
             "The %s back end was asked for (-mat_ceedgen_backend) and cannot run: %s%s", backendNames[choice], noCUDA,
             noCPU);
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
  PetscCall(SharedNew(NULL, &note));
  note->choice = choice;
  PetscCall(SharedAttach((PetscObject)dm, noteName, note));
  PetscCall(Release(&note));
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
