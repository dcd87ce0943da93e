#include "backend/gpu.h"
#include "jit/files.h"
#include <dlfcn.h>
#include <petscdevice.h>

#define SYSTEM_DRIVER "libcuda.so.1"

const char *GpuExplain(const Gpu *gpu, int result)
{
  const char *text = NULL;

  return gpu->driver.cuGetErrorString(result, &text) || !text ? "unknown to the driver" : text;
}

/* Returns the name of a function that is missing, or NULL. */
static const char *Bind(void *library, Driver *driver)
{
#define BIND(name, parameters) \
  if (!(driver->name = (int(*) parameters)dlsym(library, #name))) return #name;
  DRIVER_FUNCTIONS(BIND)
  return NULL;
}

/* The driver is never unloaded: it runs threads of its own. */
PetscErrorCode GpuFind(Gpu *gpu, Text *why)
{
  const char *chosen = GetVariable("CEEDGEN_CUDA_DRIVER"), *missing = NULL;
  void       *library = dlopen(chosen ? chosen : SYSTEM_DRIVER, RTLD_NOW | RTLD_LOCAL);
  int         result  = 0;

  PetscFunctionBegin;
  if (!library)
    PetscCall(TextAdd(why,
                      "no CUDA driver (%s); run on a machine with an NVIDIA GPU, or set CEEDGEN_CUDA_DRIVER to the "
                      "driver's " SYSTEM_DRIVER,
                      dlerror()));
  else if ((missing = Bind(library, &gpu->driver)))
    PetscCall(TextAdd(why, "the CUDA driver lacks %s(); install one for CUDA 11.7 or later", missing));
  else if ((result = gpu->driver.cuInit(0)) || (result = gpu->driver.cuDeviceGetCount(&gpu->count)) || !gpu->count)
    PetscCall(TextAdd(why, "no usable GPU (CUDA error %d: %s); check nvidia-smi and CUDA_VISIBLE_DEVICES",
                      result ? result : DRIVER_NO_DEVICE, GpuExplain(gpu, result ? result : DRIVER_NO_DEVICE)));
  gpu->present = library && (result ? result != DRIVER_NO_DEVICE && result != DRIVER_IS_STUB : missing || gpu->count);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only where the MPI says that it is so in this run. */
static PetscBool MPIIsGpuAware(void)
{
#if defined(CRAY_MPICH_VERSION)
  return atoi(GetVariable("MPICH_GPU_SUPPORT_ENABLED") ?: "0");
#elif defined(MVAPICH2_VERSION)
  return atoi(GetVariable("MV2_USE_CUDA") ?: "0");
#else
  int (*query)(void)  = (int (*)(void))dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
  const bool *enabled = dlsym(RTLD_DEFAULT, "opal_cuda_support"); /* Open MPI 4's query tells only how it was built */

  return query && query() && (!enabled || *enabled);
#endif
}

/* PETSc aborts when it starts its device, even on one rank, if it assumes a GPU-aware MPI and finds none. A program
   with host Vecs never gets there by itself, so we start the device only where that is known to be safe. */
static PetscErrorCode MayStartPetscDevice(PetscBool *safe)
{
  PetscBool stated, alias;

  PetscFunctionBegin;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-use_gpu_aware_mpi", &stated));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-sf_use_gpu_aware_mpi", &alias));
  *safe = (PetscBool)(PetscDeviceInitialized(PETSC_DEVICE_CUDA) || stated || alias || PetscDefined(HAVE_MPIUNI) ||
                      MPIIsGpuAware());
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's runtime works through the system's driver, whatever CEEDGEN_CUDA_DRIVER says. */
static PetscBool IsSystemDriver(const Driver *driver)
{
  void           *system = dlopen(SYSTEM_DRIVER, RTLD_NOW | RTLD_NOLOAD);
  const PetscBool same   = (PetscBool)(system && (int (*)(unsigned))dlsym(system, "cuInit") == driver->cuInit);

  if (system) dlclose(system);
  return same;
}

static PetscErrorCode GetPetscDevice(int *ordinal, void **stream)
{
  PetscDeviceContext context;
  PetscDevice        device;
  PetscDeviceType    type;
  PetscInt           id;
  void              *address;

  PetscFunctionBegin;
  PetscCall(PetscDeviceContextGetCurrentContext(&context));
  PetscCall(PetscDeviceContextGetDevice(context, &device));
  PetscCall(PetscDeviceGetType(device, &type));
  PetscCheck(type == PETSC_DEVICE_CUDA, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "PETSc's current device context is not a CUDA one; make one current, or use -mat_ceedgen_backend cpu");
  PetscCall(PetscDeviceGetDeviceId(device, &id));
  PetscCall(PetscDeviceContextGetStreamHandle(context, &address));
  *ordinal = (int)id;
  *stream  = *(void **)address;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChoosePetscDevice(Gpu *gpu, Text *why)
{
  PetscErrorCode started;
  void          *stream, *callers;

  PetscFunctionBegin;
  GpuCall(gpu, cuCtxGetCurrent, &callers);
  GpuCall(gpu, cuCtxSetCurrent, NULL); /* CUDA's runtime does not start under a context of the program's */
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  started = GetPetscDevice(&gpu->ordinal, &stream);
  PetscCall(PetscPopErrorHandler());
  if (callers) GpuCall(gpu, cuCtxSetCurrent, callers);
  if (started) PetscCall(TextAdd(why, "PETSc could not start a CUDA device; -device_enable_cuda eager shows why"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without communication, since ranks may get here at different times or never. */
static PetscErrorCode ChooseOwnDevice(Gpu *gpu, Text *why)
{
  static const char *const localRanks[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                           "MV2_COMM_WORLD_LOCAL_RANK",  "PALS_LOCAL_RANKID",
                                           "FLUX_TASK_LOCAL_ID",         "SLURM_LOCALID"};
  const char              *local        = NULL;
  PetscMPIInt              rank;
  PetscInt                 selected = PETSC_DECIDE;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
  for (size_t v = 0; v < PETSC_STATIC_ARRAY_LENGTH(localRanks) && !local; v++) local = GetVariable(localRanks[v]);
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-device_select", &selected, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-device_select_cuda", &selected, NULL));
  if (selected >= gpu->count)
    PetscCall(
        TextAdd(why, "there is no GPU %" PetscInt_FMT "; give -device_select a number below %d", selected, gpu->count));
  gpu->ordinal = selected >= 0 ? (int)selected : (int)((unsigned)(local ? atoi(local) : rank) % (unsigned)gpu->count);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IsDisabled(PetscBool *disabled)
{
  char mode[16] = "";

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-device_enable_cuda", mode, sizeof mode, disabled));
  if (!*disabled) PetscCall(PetscOptionsGetString(NULL, NULL, "-device_enable", mode, sizeof mode, NULL));
  PetscCall(PetscStrcasecmp(mode, "none", disabled));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GpuOpen(Gpu *gpu, Text *why)
{
  PetscBool disabled;
  int       result;

  PetscFunctionBegin;
  gpu->isPetscs = PETSC_FALSE;
  PetscCall(IsDisabled(&disabled));
  gpu->present = !disabled;
  if (PetscDefined(HAVE_CUDA) && IsSystemDriver(&gpu->driver)) PetscCall(MayStartPetscDevice(&gpu->isPetscs));
  if (disabled) PetscCall(TextAdd(why, "GPUs are switched off; leave out -device_enable none"));
  else if (gpu->isPetscs) PetscCall(ChoosePetscDevice(gpu, why));
  else PetscCall(ChooseOwnDevice(gpu, why));
  if (why->data) PetscFunctionReturn(PETSC_SUCCESS);
  GpuCall(gpu, cuDeviceGet, &gpu->device, gpu->ordinal);
  if ((result = gpu->driver.cuDevicePrimaryCtxRetain(&gpu->context, gpu->device))) {
    gpu->context = NULL;
    PetscCall(TextAdd(why,
                      "could not open GPU %d (%s); check with nvidia-smi that it has free memory and may be shared",
                      gpu->ordinal, GpuExplain(gpu, result)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GpuClose(Gpu *gpu)
{
  PetscFunctionBegin;
  if (!gpu->context) PetscFunctionReturn(PETSC_SUCCESS);
  gpu->context = NULL;
  GpuCall(gpu, cuDevicePrimaryCtxRelease_v2, gpu->device);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GpuGetStream(const Gpu *gpu, void **stream)
{
  int ordinal;

  PetscFunctionBegin;
  *stream = NULL;
  if (gpu->isPetscs) {
    PetscCall(GetPetscDevice(&ordinal, stream));
    PetscCheck(ordinal == gpu->ordinal, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
               "PETSc's current device context is on GPU %d, but ceedgen's data are on GPU %d; use one GPU on a rank",
               ordinal, gpu->ordinal);
  } else if (PetscDefined(HAVE_CUDA) && PetscDeviceInitialized(PETSC_DEVICE_CUDA)) {
    PetscCall(WarnOnce(PETSC_COMM_WORLD,
                       "Vecs on the GPU are copied through the host, because PETSc started its device "
                       "after ceedgen did; add -device_enable eager"));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int GpuEnter(Gpu *gpu)
{
  gpu->callers = gpu->context;
  if (!gpu->context) return 0;
  return gpu->driver.cuCtxGetCurrent(&gpu->callers)
             ?: (gpu->callers == gpu->context ? 0 : gpu->driver.cuCtxSetCurrent(gpu->context));
}
