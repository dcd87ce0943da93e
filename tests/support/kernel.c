#include "kernel.h"
#include "backend/backends.h"
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

const Backend *backend;

typedef struct {
  double *x, *y;
  int     n;
} Arguments;

PetscErrorCode TestCompile(const char entry[], const char text[], Kernel *kernel)
{
  static const char cpu[] =
      "#include <math.h>\n"
      "#define KERNEL(name, ...) void name(const void *p) { const Arguments a = *(const Arguments *)p; __VA_ARGS__ }\n"
      "#define EACH for (int i = 0; i < a.n; i++)\n";
  static const char cuda[] =
      "extern __shared__ double ceedgen_shared[];\n"
      "#define shared ceedgen_shared\n"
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

PetscErrorCode TestLaunch(Kernel kernel, Grid grid, int n, double y[])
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

PetscErrorCode TestUseKernel(int value, int entry, int outcome)
{
  PetscEventPerfInfo before, after;
  Kernel             kernel;
  char               name[16], text[256];
  double             y;

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(name, sizeof name, "K%d", entry));
  PetscCall(PetscSNPrintf(text, sizeof text,
                          "#define K(e) KERNEL(K##e, a.y[0] = %d + e;)\nK(0) K(1) K(2) K(3) K(4) K(5) K(6) K(7)",
                          value));
  PetscCall(TestGetEvent("CeedGenCompile", &before));
  PetscCall(TestCompile(name, text, &kernel));
  PetscCall(TestGetEvent("CeedGenCompile", &after));
  PetscCall(TestLaunch(kernel, (Grid){1, 1, 0}, 1, &y));
  EXPECT_TRUE(y == value + entry);
  if (outcome >= 0) EXPECT_TRUE(after.count - before.count == outcome);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSwitchCache(const char root[], const char name[], char folder[PATH_BYTES])
{
  PetscFunctionBegin;
  EXPECT_TRUE(!JoinPath(folder, root, name) && !setenv("CEEDGEN_CACHE_DIR", folder, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int TestListFolder(const char folder[], char path[PATH_BYTES])
{
  DIR *listing = opendir(folder);
  int  count   = 0;

  for (const struct dirent *file; listing && (file = readdir(listing));)
    if (file->d_name[0] != '.') count += !JoinPath(path, folder, file->d_name);
  if (listing) closedir(listing);
  return count;
}

int TestBackdate(const char path[], int seconds)
{
  const struct timespec then = {.tv_sec = time(NULL) - seconds};

  return utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0);
}

/* Registered before the back end's own finalizer, so it runs after that. */
static void *lateBuffer;

static PetscErrorCode ReleaseLate(void)
{
  return backend->deallocate(lateBuffer);
}

static PetscErrorCode GetBackend(void)
{
  char        name[16] = "cpu";
  const char *why;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_ceedgen_backend", name, sizeof name, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-backend", name, sizeof name, NULL));
  PetscCall(PetscRegisterFinalize(ReleaseLate));
  PetscCall(strcmp(name, "cuda") ? BackendGetCPU(&backend, &why) : BackendGetCUDA(&backend, &why));
  PetscCheck(backend, PETSC_COMM_SELF, PETSC_ERR_SUP, "%s", why);
  EXPECT_TRUE(!strcmp(backend->name, name));
  PetscCall(backend->allocate(100, &lateBuffer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Everything, temporary files included, goes under a path that a shell would mangle. */
static PetscErrorCode RunOnce(PetscErrorCode (*test)(const char[], PetscBool), const char parent[], PetscBool first,
                              PetscBool *twice)
{
  char root[PATH_BYTES], temporary[PATH_BYTES], left[PATH_BYTES];

  PetscFunctionBegin;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(PetscOptionsHasName(NULL, NULL, "-twice", twice));
  EXPECT_TRUE(!JoinPath(root, parent, "a b 'c' \"d\" $HOME `e`;") && !JoinPath(temporary, root, "temporary"));
  EXPECT_TRUE(!MakeFolder(temporary) && !unsetenv("CEEDGEN_CACHE_MB"));
  PetscCall(GetBackend());
  EXPECT_TRUE(!setenv("TMPDIR", temporary, 1));
  PetscCall(TestSwitchCache(root, "cache", left));
  PetscCall(test(root, first));
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  EXPECT_TRUE(TestListFolder(temporary, left) == 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int TestKernelMain(int argc, char **argv, PetscErrorCode (*test)(const char root[], PetscBool first))
{
  char      parent[PATH_BYTES] = "";
  PetscBool twice              = PETSC_FALSE;
  int       rank;

  if (MPI_Init(&argc, &argv) || MPI_Comm_rank(MPI_COMM_WORLD, &rank)) return 1;
  if (!rank && MakeTemporaryFolder(parent)) MPI_Abort(MPI_COMM_WORLD, 1);
  if (MPI_Bcast(parent, PATH_BYTES, MPI_CHAR, 0, MPI_COMM_WORLD)) return 1;
  for (int round = 0; round < (twice ? 2 : 1); round++) {
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(RunOnce(test, parent, (PetscBool)!round, &twice));
    PetscCall(PetscFinalize());
  }
  if (!MPI_Barrier(MPI_COMM_WORLD) && !rank) RemoveFolder(parent);
  return MPI_Finalize();
}
