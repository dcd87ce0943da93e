/* The back ends, on small kernels: memory, launches, shared memory and barriers; and the mistakes that the emulator
   must catch. */
// run: petsc-started-twice 1 cpu,emulator -twice
// run: petsc-started-once 1 gpu
#include "support/kernel.h"
#include <unistd.h>

static PetscErrorCode TestMemory(void)
{
  char  text[] = "abcdefgh";
  char *memory = text;

  PetscFunctionBegin;
  PetscCall(backend->allocate(0, (void **)&memory));
  EXPECT_TRUE(!memory);
  PetscCall(backend->upload(NULL, NULL, 0));
  PetscCall(backend->download(NULL, NULL, 0));
  PetscCall(backend->zero(NULL, 0));
  PetscCall(backend->deallocate(NULL));
  for (size_t bytes = 9; bytes < 100000; bytes *= 3) {
    PetscCall(backend->allocate(bytes, (void **)&memory));
    EXPECT_TRUE((uintptr_t)memory % 64 == 0);
    PetscCall(backend->upload(memory + bytes - 9, "abcdefgh", 9));
    PetscCall(backend->zero(memory + bytes - 6, 2));
    PetscCall(backend->synchronize());
    PetscCall(backend->download(text, memory + bytes - 9, 9));
    EXPECT_TRUE(!memcmp(text, "abc\0\0fgh", 9));
    PetscCall(backend->deallocate(memory));
  }
  if (backend->onDevice) EXPECT_ERROR(backend->allocate((size_t)1 << 40, (void **)&memory), "1099511627776 bytes");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestResults(int outcome)
{
  static const char  text[] = "KERNEL(Root, EACH a.y[i] += sqrt(a.x[i] * a.x[i] * 4);)";
  const char        *event  = backend->onDevice ? "CeedGenCUDA" : "CeedGenCPU";
  PetscEventPerfInfo before, after;
  Kernel             kernel, same;
  double             y[1000];

  PetscFunctionBegin;
  PetscCall(TestGetEvent("CeedGenCompile", &before));
  PetscCall(TestCompile("Root", text, &kernel));
  PetscCall(TestCompile("Root", text, &same));
  PetscCall(TestGetEvent("CeedGenCompile", &after));
  EXPECT_TRUE(same == kernel && after.count - before.count == outcome);
  PetscCall(TestGetEvent(event, &before));
  PetscCall(TestLaunch(kernel, (Grid){3, 96, 0}, 1000, y));
  PetscCall(TestGetEvent(event, &after));
  for (int i = 0; i < 1000; i++) EXPECT_TRUE(y[i] == 2 * i);
  EXPECT_TRUE(after.count == before.count + 1 && after.flops == before.flops + 1000);
  PetscFunctionReturn(PETSC_SUCCESS);
}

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
  PetscCall(TestCompile(entry, blockKernels, &kernel));
  PetscCall(TestLaunch(kernel, grid, n, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestBlocks(void)
{
  const int    n      = backend->maxSharedBytes > 401 * BYTES ? THREADS : 18; /* either way past 48 KB */
  const size_t shared = 401 * (size_t)n * sizeof(double);
  double       y[THREADS];

  PetscFunctionBegin;
  PetscCall(RunBlocks("Reverse", (Grid){3, n, shared}, n, y));
  for (int i = 0; i < n; i++) EXPECT_TRUE(y[i] == 3 * (n - 1 - i));
  PetscCall(RunBlocks("Reverse", (Grid){0, n, shared}, n, y));
  EXPECT_TRUE(y[0] == 0);
  EXPECT_ERROR(RunBlocks("Reverse", (Grid){1, 129, shared}, n, y), "allow 128");
  EXPECT_ERROR(RunBlocks("Reverse", (Grid){1, n, backend->maxSharedBytes + 8}, n, y), "bytes of shared memory");
  EXPECT_ERROR(RunBlocks("Reverse", (Grid){(PetscInt64)1 << 32, n, shared}, n, y), "4294967296 blocks");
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
  EXPECT_TRUE((y[1] == 1 && isnan(again[1])) || (isnan(y[1]) && again[1] == 1));
  EXPECT_ERROR(RunBlocks("EarlyReturn", grid, THREADS, y), "thread 5 has returned");
  EXPECT_ERROR(RunBlocks("TwoBarriers", grid, THREADS, y), "waits at another");
  EXPECT_ERROR(RunBlocks("WriteShared", grid, THREADS, y), "in launching WriteShared");
  EXPECT_ERROR(RunBlocks("ReadShared", grid, THREADS, y), "illegal address");
  EXPECT_ERROR(RunBlocks("WriteGlobal", grid, THREADS - 1, y), "just outside");
  EXPECT_ERROR(RunBlocks("ReadGlobal", grid, THREADS, y), "thread 63 touched");
  EXPECT_ERROR(
      TestCompile("Big", "struct B { char c[40000]; }; extern \"C\" __global__ void Big(const B b) {}", &kernel),
      "parameter");

  /* The system refuses to read what the host may not. */
  PetscCall(backend->allocate(BYTES, (void **)&fresh));
  PetscCall(backend->download(y, fresh, BYTES));
  for (int i = 0; i < THREADS; i++) EXPECT_TRUE(isnan(y[i]));
  EXPECT_TRUE(!pipe(ends) && write(ends[1], fresh, 1) < 0 && !close(ends[0]) && !close(ends[1]));
  EXPECT_ERROR(backend->upload(fresh + 1, y, BYTES), "not within one allocation");
  PetscCall(backend->deallocate(fresh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Test(const char root[], PetscBool first)
{
  PetscFunctionBegin;
  PetscCall(TestMemory());
  PetscCall(TestResults(first ? MISS : HIT));
  if (first && backend->onDevice) PetscCall(TestBlocks());
  if (first && strstr(backend->device, "emulated")) PetscCall(TestEmulator());
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return TestKernelMain(argc, argv, Test);
}
