/* What one rank finds, known to all: a condition that fails, or an error. */
#include "sys/sys.h"

static char firstMessage[2048];

PetscErrorCode OnAllRanks(MPI_Comm comm, PetscBool *flag)
{
  PetscFunctionBegin;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, flag, 1, MPI_C_BOOL, MPI_LAND, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KeepMessage(PETSC_UNUSED MPI_Comm comm, PETSC_UNUSED int line, PETSC_UNUSED const char function[],
                                  PETSC_UNUSED const char file[], PetscErrorCode status, PetscErrorType type,
                                  const char message[], PETSC_UNUSED void *context)
{
  if (type == PETSC_ERROR_INITIAL) (void)snprintf(firstMessage, sizeof firstMessage, "%s", message ? message : "");
  return status;
}

PetscErrorCode CatchErrorsBegin(void)
{
  firstMessage[0] = 0;
  return PetscPushErrorHandler(KeepMessage, NULL);
}

PetscErrorCode CatchErrorsEnd(MPI_Comm comm, PetscErrorCode status)
{
  PetscMPIInt rank, size, failed, code = (PetscMPIInt)status;
  char        where[32] = "";

  PetscFunctionBegin;
  PetscCall(PetscPopErrorHandler());
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  failed = status ? rank : size;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MIN, comm));
  if (failed == size) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Bcast(&code, 1, MPI_INT, failed, comm));
  PetscCallMPI(MPI_Bcast(firstMessage, sizeof firstMessage, MPI_CHAR, failed, comm));
  if (failed) PetscCall(PetscSNPrintf(where, sizeof where, "On rank %d: ", failed));
  SETERRQ(comm, (PetscErrorCode)code, "%s%s", where, firstMessage);
}

PetscErrorCode FailOnAllRanks(MPI_Comm comm, PetscErrorCode status)
{
  struct {
    int code, rank;
  } worst = {(int)status};

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &worst.rank));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_2INT, MPI_MAXLOC, comm));
  PetscCall(status);
  PetscCheck(!worst.code, comm, (PetscErrorCode)worst.code, "Rank %d has failed; see its message", worst.rank);
  PetscFunctionReturn(PETSC_SUCCESS);
}
