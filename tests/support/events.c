#include "events.h"
#include "expect.h"
#include "sys/sys.h"

PetscErrorCode TestGetEvent(const char name[], PetscEventPerfInfo *info)
{
  PetscLogEvent event;

  PetscFunctionBeginUser;
  if (strstr(name, "CeedGen")) PetscCall(SysInitialize()); /* the library registers its events at their first use */
  PetscCall(PetscLogEventGetId(name, &event));
  EXPECT(event >= 0, "There is no event %s", name);
  PetscCall(PetscLogEventGetPerfInfo(PETSC_DETERMINE, event, info));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCountEvent(const char name[], PetscInt *count)
{
  *count = 0;
  return TestCountSince(name, count);
}

PetscErrorCode TestCountSince(const char name[], PetscInt *count)
{
  PetscEventPerfInfo info = {0};

  PetscFunctionBeginUser;
  PetscCall(TestGetEvent(name, &info));
  *count = info.count - *count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCountLaunches(PetscInt *count)
{
  PetscInt onHost = 0, onDevice = 0;

  PetscFunctionBeginUser;
  PetscCall(TestCountEvent("CeedGenCPU", &onHost));
  PetscCall(TestCountEvent("CeedGenCUDA", &onDevice));
  *count = onHost + onDevice;
  PetscFunctionReturn(PETSC_SUCCESS);
}
