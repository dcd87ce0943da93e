/* Log events, and the lines that tell the user about a slow path. */
#include "sys/sys.h"
#include "sys/threads.h"

static const char *const eventNames[NUM_EVENTS] = {
    [EVENT_CUDA] = "CeedGenCUDA",           [EVENT_CPU] = "CeedGenCPU",           [EVENT_COMPILE] = "CeedGenCompile",
    [EVENT_SETUP] = "CeedGenSetUp",         [EVENT_JACOBIAN] = "CeedGenJacobian", [EVENT_RESIDUAL] = "CeedGenResidual",
    [EVENT_PROJECT] = "CeedGenProject",     [EVENT_INTEGRAL] = "CeedGenIntegral", [EVENT_ASSEMBLE] = "CeedGenAssemble",
    [EVENT_TRANSLATE] = "CeedGenTranslate", [EVENT_HOST] = "CeedGenHost",         [EVENT_FACTOR] = "CeedGenFactor",
};

typedef struct Said {
  struct Said *next;
  char         text[1024];
} Said;

static PetscLogEvent events[NUM_EVENTS];
static Said         *said;
static PetscBool     initialized, used;

static PetscErrorCode SysFinalize(void)
{
  PetscFunctionBegin;
  while (said) {
    Said *next = said->next;

    PetscCall(PetscFree(said));
    said = next;
  }
  initialized = used = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SysInitialize(void)
{
  PetscClassId id;

  PetscFunctionBegin;
  if (initialized) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ThreadsInitialize());
  initialized = PETSC_TRUE;
  PetscCall(PetscClassIdRegister("CeedGen", &id));
  for (int e = 0; e < NUM_EVENTS; e++) {
    PetscCall(PetscLogEventRegister(eventNames[e], id, &events[e]));
    PetscCall(PetscLogEventSetCollective(events[e], PETSC_FALSE));
  }
  PetscCall(PetscRegisterFinalize(SysFinalize));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EventBegin(Event event)
{
  PetscFunctionBegin;
  PetscCall(SysInitialize());
  PetscCall(PetscLogEventBegin(events[event], 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EventEnd(Event event)
{
  PetscFunctionBegin;
  PetscCall(PetscLogEventEnd(events[event], 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WarnOnce(MPI_Comm comm, const char format[], ...)
{
  Said    line, *kept;
  va_list arguments;

  PetscFunctionBegin;
  PetscCall(SysInitialize());
  va_start(arguments, format);
  (void)vsnprintf(line.text, sizeof line.text, format, arguments);
  va_end(arguments);
  for (const Said *old = said; old; old = old->next)
    if (!strcmp(old->text, line.text)) PetscFunctionReturn(PETSC_SUCCESS);
  line.next = said;
  PetscCall(PetscNew(&kept));
  *kept = line;
  said  = kept;
  PetscCall(PetscFPrintf(comm, PETSC_STDERR, "ceedgen: %s\n", line.text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void NoteUse(void)
{
  used = PETSC_TRUE;
}

PetscBool HasUsedOrWarned(void)
{
  return used || said;
}
