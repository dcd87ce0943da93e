/* What the parts of tests/jit.c share: the back end, a small kernel, and two kinds of assertion. */
#pragma once

#include "jit/files.h"
#include "operator/backend.h"
#include "sys/text.h"
#include <petsclog.h>

#define Check(condition) PetscCheck(condition, PETSC_COMM_SELF, PETSC_ERR_PLIB, "Failed: %s", #condition)

/* The call must raise an error whose message has `words` in it. */
#define CheckFails(call, words) \
  do { \
    PetscCall(PetscPushErrorHandler(KeepMessage, NULL)); \
    const PetscErrorCode error_ = (call); \
    PetscCall(PetscPopErrorHandler()); \
    PetscCheck(error_ &&strstr(message, words), PETSC_COMM_SELF, PETSC_ERR_PLIB, \
               "%s should fail with \"%s\", but: %s", #call, words, error_ ? message : "no error"); \
  } while (0)

static const Backend *backend;
static char           message[4096];

typedef struct {
  double *x, *y;
  int     n;
} Arguments;

static PetscErrorCode KeepMessage(MPI_Comm comm, int line, const char *function, const char *file, PetscErrorCode error,
                                  PetscErrorType type, const char *text, void *context)
{
  (void)comm, (void)line, (void)function, (void)file, (void)context;
  if (type == PETSC_ERROR_INITIAL) snprintf(message, sizeof message, "%s", text);
  return error;
}

/* In the text, KERNEL(name, statements) defines a kernel with the arguments `a`, and EACH runs i over 0 <= i < a.n. */
static PetscErrorCode Compile(const char entry[], const char text[], Kernel *kernel)
{
  static const char cpu[] =
      "#include <math.h>\n"
      "#define KERNEL(name, ...) void name(const void *p) { const Arguments a = *(const Arguments *)p; __VA_ARGS__ }\n"
      "#define EACH for (int i = 0; i < a.n; i++)\n";
  static const char cuda[] =
      "extern __shared__ double shared[];\n"
      "#define KERNEL(name, ...) extern \"C\" __global__ void __launch_bounds__(2 * 64, 1) name(const "
      "__grid_constant__ Arguments a) { const int t = threadIdx.x; __VA_ARGS__ }\n"
      "#define EACH for (int i = blockIdx.x * blockDim.x + t; i < a.n; i += gridDim.x * blockDim.x)\n";
  char source[8192];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(source, sizeof source, "typedef struct { double *x, *y; int n; } Arguments;\n%s%s\n",
                          backend->onDevice ? cuda : cpu, text));
  PetscCall(backend->compile(entry, source, kernel));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Launches with x[i] = i and y[i] = 0, and returns y. */
static PetscErrorCode Run(Kernel kernel, Grid grid, int n, double y[])
{
  const size_t   bytes = (size_t)n * sizeof(double);
  Arguments      a     = {.n = n};
  PetscErrorCode launched;

  PetscFunctionBegin;
  for (int i = 0; i < n; i++) y[i] = i;
  PetscCall(backend->allocate(bytes, (void **)&a.x));
  PetscCall(backend->allocate(bytes, (void **)&a.y));
  PetscCall(backend->upload(a.x, y, bytes));
  PetscCall(backend->zero(a.y, bytes));
  launched = backend->launch(kernel, grid, &a, n);
  PetscCall(backend->download(y, a.y, bytes));
  PetscCall(backend->deallocate(a.x));
  PetscCall(backend->deallocate(a.y));
  PetscCall(launched);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetEvent(const char name[], PetscEventPerfInfo *info)
{
  PetscLogEvent event;

  PetscFunctionBegin;
  PetscCall(PetscLogEventGetId(name, &event));
  PetscCall(PetscLogEventGetPerfInfo(PETSC_DETERMINE, event, info));
  PetscFunctionReturn(PETSC_SUCCESS);
}
