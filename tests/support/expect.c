#include "expect.h"

static char  caught[4096], *captured;
static FILE *standardError;

static PetscErrorCode Catch(MPI_Comm comm, int line, const char function[], const char file[], PetscErrorCode code,
                            PetscErrorType type, const char message[], void *context)
{
  if (type == PETSC_ERROR_INITIAL && message && !caught[0]) (void)snprintf(caught, sizeof caught, "%s", message);
  return code;
}

PetscErrorCode TestCatchBegin(void)
{
  caught[0] = 0;
  return PetscPushErrorHandler(Catch, NULL);
}

PetscErrorCode TestCatchEnd(const char *message[])
{
  if (message) *message = caught;
  return PetscPopErrorHandler();
}

const char *TestCaughtMessage(void)
{
  return caught;
}

PetscErrorCode TestExpectError(const char call[], PetscErrorCode code, const char *const words[])
{
  PetscFunctionBeginUser;
  PetscCall(TestCatchEnd(NULL));
  EXPECT(code, "%s was accepted", call);
  for (; *words; words++) EXPECT(strstr(caught, *words), "%s does not say \"%s\": %s", call, *words, caught);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void RestoreStandardError(void)
{
  (void)fclose(PETSC_STDERR);
  PETSC_STDERR = standardError;
}

static PetscErrorCode ShowError(MPI_Comm comm, int line, const char function[], const char file[], PetscErrorCode code,
                                PetscErrorType type, const char message[], void *context)
{
  if (PETSC_STDERR != standardError) {
    RestoreStandardError();
    (void)fputs(captured, standardError);
  }
  return PetscTraceBackErrorHandler(comm, line, function, file, code, type, message, context);
}

PetscErrorCode TestCaptureBegin(void)
{
  static size_t bytes;
  FILE         *stream;

  PetscFunctionBeginUser;
  free(captured);
  stream = open_memstream(&captured, &bytes);
  EXPECT(stream, "No memory for standard error");
  standardError = PETSC_STDERR;
  PETSC_STDERR  = stream;
  PetscCall(PetscPushErrorHandler(ShowError, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCaptureEnd(const char *text[])
{
  PetscFunctionBeginUser;
  EXPECT(PETSC_STDERR != standardError, "An error was raised and dropped");
  RestoreStandardError();
  *text = captured;
  PetscCall(PetscPopErrorHandler());
  PetscFunctionReturn(PETSC_SUCCESS);
}
