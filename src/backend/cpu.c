/* The CPU back end: host memory, and kernels as shared libraries. */
#include "backend/loaded.h"
#include "backend/backends.h"
#include <dlfcn.h>

enum { ALIGNMENT = 64 };

static struct {
  PetscBool     probed;
  Text          why; /* empty if the back end can run */
  LoadedKernels kernels;
} cpu;

/* Through PetscMalloc(), so that PETSc's memory reports see it. The byte before the result says how far back the
   allocation starts. */
static PetscErrorCode Allocate_CPU(size_t bytes, void **memory)
{
  unsigned char *start, shift;

  PetscFunctionBegin;
  *memory = NULL;
  if (!bytes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(bytes <= PTRDIFF_MAX, PETSC_COMM_SELF, PETSC_ERR_MEM, "%zu bytes are more than an address can span",
             bytes);
  PetscCall(PetscMalloc(bytes + ALIGNMENT, &start));
  shift            = (unsigned char)(ALIGNMENT - (uintptr_t)start % ALIGNMENT);
  start[shift - 1] = shift;
  *memory          = start + shift;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Deallocate_CPU(void *memory)
{
  unsigned char *start = memory;

  PetscFunctionBegin;
  if (start) start -= start[-1];
  PetscCall(PetscFree(start));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Synchronize_CPU(void)
{
  return PETSC_SUCCESS; /* a launch returns when its kernel has ended */
}

static PetscErrorCode Load_CPU(Kernel kernel, Text binary)
{
  const char *failure   = LibraryLoad(kernel->entry, binary.data, binary.length, &kernel->library);
  const char *undefined = failure ? strstr(failure, "undefined symbol") : NULL;

  PetscFunctionBegin;
  PetscCheck(!undefined, PETSC_COMM_SELF, PETSC_ERR_LIB,
             "Could not load the kernel %s (%s). A pointwise function can call only what its source text defines, and "
             "the functions of math.h; define a helper there with CEEDGEN_HELPER, and pass data in the context. If "
             "the name is not the text's, check CEEDGEN_CFLAGS",
             kernel->entry, undefined);
  PetscCheck(!failure, PETSC_COMM_SELF, PETSC_ERR_LIB,
             "Could not load the kernel %s (%s); check that CEEDGEN_CC and CEEDGEN_CFLAGS suit this program",
             kernel->entry, failure);
  kernel->function = dlsym(kernel->library.handle, kernel->entry);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Unload_CPU(Kernel kernel)
{
  LibraryUnload(&kernel->library);
  return PETSC_SUCCESS;
}

static PetscErrorCode Compile_CPU(const char entry[], const char source[], Kernel *kernel)
{
  return LoadedKernelsGet(&cpu.kernels, entry, source, kernel);
}

static PetscErrorCode Announce_CPU(const char source[])
{
  return LoadedKernelsAnnounce(&cpu.kernels, source);
}

static PetscErrorCode Launch_CPU(Kernel kernel, Grid grid, const void *arguments, PetscLogDouble flops)
{
  PetscFunctionBegin;
  (void)grid;
  PetscCall(EventBegin(EVENT_CPU));
  ((void (*)(const void *))kernel->function)(arguments);
  PetscCall(PetscLogFlops(flops));
  PetscCall(EventEnd(EVENT_CPU));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static Backend cpuBackend = {
    .name        = "cpu",
    .allocate    = Allocate_CPU,
    .deallocate  = Deallocate_CPU,
    .zero        = PetscMemzero,
    .upload      = PetscMemcpy,
    .download    = PetscMemcpy,
    .copy        = PetscMemcpy,
    .synchronize = Synchronize_CPU,
    .compile     = Compile_CPU,
    .announce    = Announce_CPU,
    .launch      = Launch_CPU,
};

static PetscErrorCode Finalize_CPU(void)
{
  PetscFunctionBegin;
  PetscCall(LoadedKernelsClear(&cpu.kernels));
  PetscCall(TextDestroy(&cpu.why));
  cpu.probed = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BackendGetCPU(const Backend **backend, const char **why)
{
  PetscFunctionBegin;
  if (!cpu.probed) {
    cpu.kernels.load   = Load_CPU;
    cpu.kernels.unload = Unload_CPU;
    PetscCall(SysInitialize());
    PetscCall(PetscRegisterFinalize(Finalize_CPU));
    PetscCall(CompilerFindC(&cpu.kernels.compiler, &cpuBackend.vectorLanes, &cpu.why));
    PetscCall(PetscStrncpy(cpuBackend.device, cpu.kernels.compiler.description, sizeof cpuBackend.device));
    PetscCall(PetscInfo(NULL, "CPU back end: %s\n", cpu.why.data ? cpu.why.data : cpuBackend.device));
    cpu.probed = PETSC_TRUE;
  }
  *backend = cpu.why.data ? NULL : &cpuBackend;
  if (why) *why = cpu.why.data;
  PetscFunctionReturn(PETSC_SUCCESS);
}
