/* Shared memory, barriers and a launch's limits; and the mistakes that the emulator must catch. */
#pragma once

#include "common.h"
#include <unistd.h>

enum { THREADS = 64, BYTES = THREADS * sizeof(double) };

static const char blockKernels[] =
    "#define TOP (shared + a.n * 400)\n"
    "KERNEL(Reverse, TOP[t] = a.x[t]; __syncthreads(); atomicAdd(a.y + t, TOP[blockDim.x - 1 - t]);)\n"
    "KERNEL(NoBarrier, if (t == 0) shared[0] = 1; a.y[t] = shared[0];)\n"
    "KERNEL(EarlyReturn, if (t == 5) return; __syncthreads(); a.y[t] = 1;)\n"
    "KERNEL(TwoBarriers, if (t % 2) __syncthreads(); else __syncthreads();)\n"
    "KERNEL(WriteShared, shared[t * a.n / 64 + 1] = 1;)\n"
    "KERNEL(ReadShared, a.y[t] = shared[20000];)\n"
    "KERNEL(WriteGlobal, a.y[t] = 1;)\n"
    "KERNEL(ReadGlobal, a.y[0] = a.x[t + 1];)\n";

static PetscErrorCode RunBlocks(const char entry[], Grid grid, int n, double y[THREADS])
{
  Kernel kernel;

  PetscFunctionBegin;
  PetscCall(Compile(entry, blockKernels, &kernel));
  PetscCall(Run(kernel, grid, n, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestBlocks(void)
{
  const int    n      = backend->maxSharedBytes > 401 * BYTES ? THREADS : 18; /* either way past 48 KB */
  const size_t shared = 401 * (size_t)n * sizeof(double);
  double       y[THREADS];

  PetscFunctionBegin;
  PetscCall(RunBlocks("Reverse", (Grid){3, n, shared}, n, y));
  for (int i = 0; i < n; i++) Check(y[i] == 3 * (n - 1 - i));
  PetscCall(RunBlocks("Reverse", (Grid){0, n, shared}, n, y));
  Check(y[0] == 0);
  CheckFails(RunBlocks("Reverse", (Grid){1, 129, shared}, n, y), "allow 128");
  CheckFails(RunBlocks("Reverse", (Grid){1, n, backend->maxSharedBytes + 8}, n, y), "bytes of shared memory");
  CheckFails(RunBlocks("Reverse", (Grid){(PetscInt64)1 << 32, n, shared}, n, y), "4294967296 blocks");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestEmulator(void)
{
  const Grid grid = {1, THREADS, BYTES};
  double     y[THREADS], again[THREADS], *fresh;
  Kernel     kernel;
  int        ends[2];

  PetscFunctionBegin;
  PetscCall(RunBlocks("NoBarrier", grid, THREADS, y));
  PetscCall(RunBlocks("NoBarrier", grid, THREADS, again));
  Check((y[1] == 1 && isnan(again[1])) || (isnan(y[1]) && again[1] == 1));
  CheckFails(RunBlocks("EarlyReturn", grid, THREADS, y), "thread 5 has returned");
  CheckFails(RunBlocks("TwoBarriers", grid, THREADS, y), "waits at another");
  CheckFails(RunBlocks("WriteShared", grid, THREADS, y), "in launching WriteShared");
  CheckFails(RunBlocks("ReadShared", grid, THREADS, y), "illegal address");
  CheckFails(RunBlocks("WriteGlobal", grid, THREADS - 1, y), "just outside");
  CheckFails(RunBlocks("ReadGlobal", grid, THREADS, y), "thread 63 touched");
  CheckFails(Compile("Big", "struct B { char c[40000]; }; extern \"C\" __global__ void Big(const B b) {}", &kernel),
             "parameter");

  /* The system refuses to read what the host may not. */
  PetscCall(backend->allocate(BYTES, (void **)&fresh));
  PetscCall(backend->download(y, fresh, BYTES));
  for (int i = 0; i < THREADS; i++) Check(isnan(y[i]));
  Check(!pipe(ends) && write(ends[1], fresh, 1) < 0 && !close(ends[0]) && !close(ends[1]));
  CheckFails(backend->upload(fresh + 1, y, BYTES), "not within one allocation");
  PetscCall(backend->deallocate(fresh));
  PetscFunctionReturn(PETSC_SUCCESS);
}
