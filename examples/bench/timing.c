/* Clocks, the lock between concurrent benchmarks, and the lines of the report. */
#include "bench.h"
#include <sys/file.h>
#if PetscDefined(HAVE_CUDA)
#include <cuda_runtime_api.h>
#endif

PetscErrorCode Clock(const Settings *settings, double *seconds)
{
  PetscFunctionBeginUser;
#if PetscDefined(HAVE_CUDA)
  if (settings->on_gpu) { /* the whole device, as libCEED does not use PETSc's stream */
    const cudaError_t error = cudaDeviceSynchronize();

    PetscCheck(error == cudaSuccess, PETSC_COMM_SELF, PETSC_ERR_GPU, "CUDA: %s", cudaGetErrorString(error));
  }
#endif
  PetscCall(PetscTime(seconds));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetLock(const Settings *settings, int operation)
{
  PetscFunctionBeginUser;
  PetscCheck(settings->lock < 0 || !flock(settings->lock, operation), PETSC_COMM_SELF, PETSC_ERR_SYS,
             "flock() failed on the file of -lock; choose one on a local file system");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Lock(const Settings *settings)
{
  return SetLock(settings, LOCK_EX);
}

PetscErrorCode Unlock(const Settings *settings)
{
  return SetLock(settings, LOCK_UN);
}

static PetscErrorCode TimeBatch(const Settings *settings, Action *action, void *context, PetscInt calls,
                                double *seconds)
{
  double start, end;

  PetscFunctionBeginUser;
  PetscCall(Clock(settings, &start));
  for (PetscInt i = 0; i < calls; i++) PetscCall(action(context));
  PetscCall(Clock(settings, &end));
  *seconds = (end - start) / calls;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TimeBatches(const Settings *settings, Action *action, void *context, double rival, double *best)
{
  const double batch_seconds =
      settings->on_gpu ? 0.005 : 0.02; /* long against a synchronisation, short against a rival's interruptions */
  const double slow_seconds = 0.5;
  double       first = 0, seconds = 0;
  PetscInt     calls;

  PetscFunctionBeginUser;
  PetscCall(TimeBatch(settings, action, context, 1, &first));
  *best = first;
  if (first > slow_seconds) PetscFunctionReturn(PETSC_SUCCESS);
  calls = (PetscInt)PetscClipInterval(batch_seconds / first, 1, 1000);
  *best = PETSC_MAX_REAL;
  for (PetscInt batch = 0; batch < settings->batches; batch++) {
    PetscCall(TimeBatch(settings, action, context, calls, &seconds));
    *best = PetscMin(*best, seconds);
    if (PetscMin(first, *best) / 2 > rival) break;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TimeBest(const Settings *settings, Action *action, void *context, double rival, double *seconds)
{
  PetscErrorCode status;

  PetscFunctionBeginUser;
  PetscCall(Lock(settings));
  status = TimeBatches(settings, action, context, rival, seconds);
  PetscCall(Unlock(settings));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Record(const Settings *settings, const Problem *problem, const char name[], const char code[],
                      double seconds, double ours, const char remark[])
{
  const char *quote = strchr(code, ',') ? "\"" : "";

  PetscFunctionBeginUser;
  PetscCall(
      PetscPrintf(PETSC_COMM_SELF, "  %-14s %10.3e s %9.3g GDoF/s", code, seconds, problem->dofs / seconds / 1e9));
  if (ours > 0) PetscCall(PetscPrintf(PETSC_COMM_SELF, "  %.2f x ceedgen's time", seconds / ours));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "  %s\n", remark));
  if (settings->csv)
    PetscCall(PetscFPrintf(PETSC_COMM_SELF, settings->csv, "%s,%" PetscInt_FMT ",%s%s%s,%" PetscInt_FMT ",%.6e\n", name,
                           problem->degree, quote, code, quote, problem->dofs, seconds));
  PetscFunctionReturn(PETSC_SUCCESS);
}
