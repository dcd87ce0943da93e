/* How a rank finds its GPU, and what it says if it cannot use one. `-case NAME` is a row of the table at the end. */
// run: unusable-gpu 2 emulator -case unusable
// run: no-gpu 1 cpu -case absent
// run: ranks-spread-over-gpus 2 emulator -case spread
// run: ranks-share-a-gpu 2 emulator -case crowded -device_select 1
// run: newer-than-nvrtc 1 emulator -case newer
// run: callers-context 1 emulator,gpu -case context
// run: mpi-not-gpu-aware 1 gpu -case unaware
#include "backend/gpu.h"
#include "mat/choice.h"
#include "support/main.h"
#include <dlfcn.h>
#include <petscdevice.h>

#define SET(variable, value) EXPECT(!setenv(variable, value, 1), "No setenv()")

/* As in an Open MPI 4 that was built with CUDA and runs without. */
__attribute__((visibility("default"))) int MPIX_Query_cuda_support(void)
{
  return dlsym(RTLD_DEFAULT, "opal_cuda_support") != NULL;
}

/* Chooses a back end. `words` must be in what is said, or nothing may be said if they are NULL. */
static PetscErrorCode Choose(const char name[], const char words[], const Backend **backend)
{
  const char *said;
  char        why[1024];

  PetscFunctionBeginUser;
  PetscCall(TestCaptureBegin());
  PetscCall(ChooseBackend(PETSC_COMM_WORLD, CEEDGEN_BACKEND_AUTO, backend, why, sizeof why));
  PetscCall(TestCaptureEnd(&said));
  EXPECT(*backend && !strcmp((*backend)->name, name), "The back end is not %s: %s", name, said);
  EXPECT(words && !PetscGlobalRank ? strstr(said, words) != NULL : !*said, "It said \"%s\"", said);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Compiles, launches and copies. */
static PetscErrorCode Compute(const Backend *backend)
{
  struct {
    long long count;
    double    a, b, *x, *y, *sum;
  } arguments  = {1, 2, 3};
  double value = 7;
  Kernel kernel;

  PetscFunctionBeginUser;
  PetscCall(backend->allocate(sizeof value, (void **)&arguments.x));
  arguments.y = arguments.sum = arguments.x;
  PetscCall(backend->upload(arguments.x, &value, sizeof value));
  PetscCall(backend->compile("ceedgen_axpby", "#include \"vector/axpby.h\"\n", &kernel));
  PetscCall(backend->launch(kernel, (Grid){1, 1}, &arguments, 0));
  PetscCall(backend->download(&value, arguments.x, sizeof value));
  PetscCall(backend->deallocate(arguments.x));
  EXPECT(value == 35, "The kernel gives %g", value);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Unusable(void)
{
  const Backend *backend;

  PetscFunctionBeginUser;
  if (PetscGlobalRank) SET("CEEDGEN_NVRTC", "/nowhere/libnvrtc.so");
  if (PetscGlobalRank) SET("CEEDGEN_CACHE_MB", "0");
  PetscCall(Choose("cpu", "although there is a GPU: on rank 1, no NVRTC", &backend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Absent(void)
{
  const Backend *backend;

  PetscFunctionBeginUser;
  SET("CEEDGEN_CUDA_DRIVER", "/nowhere/libcuda.so.1");
  PetscCall(Choose("cpu", NULL, &backend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The ranks of a node take its GPUs in turn. */
static PetscErrorCode Spread(void)
{
  const Backend *backend;
  Gpu            gpu = {0};
  Text           why = {0};

  PetscFunctionBeginUser;
  SET("CEEDGEN_EMULATOR_GPUS", "3");
  PetscCall(Choose("cuda", NULL, &backend));
  PetscCall(GpuFind(&gpu, &why));
  for (int round = 0; round < 2; round++) {
    PetscCall(GpuOpen(&gpu, &why));
    EXPECT(!why.data && gpu.ordinal == (round ? 2 : PetscGlobalRank), "This rank has GPU %d", gpu.ordinal);
    PetscCall(GpuClose(&gpu));
    SET("OMPI_COMM_WORLD_LOCAL_RANK", "5");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Crowded(void)
{
  const Backend *backend;

  PetscFunctionBeginUser;
  SET("CEEDGEN_EMULATOR_GPUS", "2");
  PetscCall(Choose("cuda", "share a GPU while another is idle", &backend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A GPU that NVRTC does not know gets PTX. */
static PetscErrorCode Newer(void)
{
  const Backend *backend;

  PetscFunctionBeginUser;
  SET("CEEDGEN_EMULATOR_SM", "250");
  PetscCall(Choose("cuda", NULL, &backend));
  PetscCall(Compute(backend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The program's own context stays current. The emulator takes any address for one. */
static PetscErrorCode Context(void)
{
  const Backend *backend;
  Gpu            gpu = {0};
  Text           why = {0};
  void          *own = &gpu, *current, *system = dlopen("libcuda.so.1", RTLD_NOW);
  int (*create)(void **, unsigned, int) =
      system ? (int (*)(void **, unsigned, int))dlsym(system, "cuCtxCreate_v2") : NULL;

  PetscFunctionBeginUser;
  PetscCall(GpuFind(&gpu, &why));
  EXPECT(!(getenv("CEEDGEN_CUDA_DRIVER") || !create ? gpu.driver.cuCtxSetCurrent(own) : create(&own, 0, 0)),
         "No context");
  PetscCall(Choose("cuda", NULL, &backend));
  PetscCall(Compute(backend));
  EXPECT(!gpu.driver.cuCtxGetCurrent(&current) && current == own, "The program's context is no longer current");
  EXPECT(!gpu.driver.cuCtxSetCurrent(NULL), "No context");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A program with host Vecs has no -use_gpu_aware_mpi, and PETSc must not get to abort for want of it. */
static PetscErrorCode Unaware(void)
{
  const Backend *backend;

  PetscFunctionBeginUser;
  PetscCall(Choose("cuda", NULL, &backend));
  PetscCall(Compute(backend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const struct {
  const char *name;
  PetscErrorCode (*check)(void);
} cases[] = {{"unusable", Unusable}, {"absent", Absent},   {"spread", Spread},  {"crowded", Crowded},
             {"newer", Newer},       {"context", Context}, {"unaware", Unaware}};

int main(int argc, char **argv)
{
  PetscInt row;

  if (argc > 3 && !strcmp(argv[2], "unaware")) argc = 3; /* without the options that the runner adds */
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(TestChooseRow(TEST_TABLE(cases), "-case", &row));
  PetscCall(cases[row].check());
  return PetscFinalize();
}
