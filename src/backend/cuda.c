/* The CUDA back end: device memory, and kernels as cubins or PTX. */
#include "backend/gpu.h"
#include "backend/backends.h"
#include "backend/loaded.h"
#include "sys/pointermap.h"

static struct {
  PetscBool        probed; /* and not finalized since */
  Text             why;    /* empty if the back end can run */
  Gpu              gpu;
  LoadedKernels    kernels;
  PetscHMapPointer allocations; /* each has a record of its size, by which -malloc_dump sees a leak; NULL if empty */
  size_t           held;
} cuda;

static Backend cudaBackend;

#define DriverCall(...) GpuCall(&cuda.gpu, __VA_ARGS__)
#define DriverTry(...)  GpuTry(&cuda.gpu, __VA_ARGS__)

/* A call whose last argument is the stream. */
#define StreamCall(...) \
  do { \
    void *stream_; \
    PetscCall(GpuGetStream(&cuda.gpu, &stream_)); \
    DriverCall(__VA_ARGS__, stream_); \
  } while (0)

static PetscErrorCode ReportFullDevice(size_t bytes)
{
  const double megabyte  = 1 << 20;
  size_t       available = 0, total = 0;

  PetscFunctionBegin;
  DriverCall(cuMemGetInfo_v2, &available, &total);
  SETERRQ(
      PETSC_COMM_SELF, PETSC_ERR_GPU_RESOURCE,
      "Out of GPU memory: %zu bytes (%.0f MB) are needed, and %.0f of the %.0f MB of the %s are free (ceedgen holds "
      "%.0f MB on this rank); use more GPUs, a smaller problem, or -mat_ceedgen_backend cpu",
      bytes, (double)bytes / megabyte, (double)available / megabyte, (double)total / megabyte, cudaBackend.device,
      (double)cuda.held / megabyte);
}

static PetscErrorCode Allocate_CUDA(size_t bytes, void **memory)
{
  size_t *record;
  void   *made = NULL;
  int     result;

  PetscFunctionBegin;
  *memory = NULL;
  if (!bytes) PetscFunctionReturn(PETSC_SUCCESS);
  result = DriverTry(cuMemAlloc_v2, &made, bytes);
  if (result == DRIVER_OUT_OF_MEMORY) PetscCall(ReportFullDevice(bytes));
  PetscCheck(!result, PETSC_COMM_SELF, PETSC_ERR_GPU, "CUDA error %d in allocating %zu bytes: %s", result, bytes,
             GpuExplain(&cuda.gpu, result));
  if (!cuda.allocations) PetscCall(PetscHMapPointerCreate(&cuda.allocations));
  PetscCall(PetscNew(&record));
  PetscCall(PetscHMapPointerSet(cuda.allocations, made, (size_t)record));
  cuda.held += *record = bytes;
  *memory              = made;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Other finalizers may destroy objects after ours has run, so the context lasts until the last allocation is gone. */
static PetscErrorCode CloseIfUnused(void)
{
  PetscFunctionBegin;
  if (!cuda.probed && !cuda.allocations) PetscCall(GpuClose(&cuda.gpu));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Deallocate_CUDA(void *memory)
{
  size_t address = 0, *record;

  PetscFunctionBegin;
  if (!memory) PetscFunctionReturn(PETSC_SUCCESS);
  if (cuda.allocations) PetscCall(PetscHMapPointerGet(cuda.allocations, memory, &address));
  PetscCheck(address, PETSC_COMM_SELF, PETSC_ERR_PLIB, "%p is not a live allocation of the CUDA back end", memory);
  PetscCall(PetscHMapPointerDel(cuda.allocations, memory));
  record = (size_t *)address; /* NOLINT(performance-no-int-to-ptr) */
  cuda.held -= *record;
  PetscCall(PetscFree(record));
  if (!cuda.held) PetscCall(PetscHMapPointerDestroy(&cuda.allocations));
  DriverCall(cuCtxSynchronize, ); /* a kernel may still be using it */
  DriverCall(cuMemFree_v2, memory);
  PetscCall(CloseIfUnused());
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Synchronize_CUDA(void)
{
  PetscFunctionBegin;
  StreamCall(cuStreamSynchronize);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Zero_CUDA(void *memory, size_t bytes)
{
  PetscFunctionBegin;
  if (bytes) StreamCall(cuMemsetD8Async, memory, 0, bytes);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The driver may read the host's array after the call has returned. A few bytes are not worth waiting for, and go from
   a copy that lasts until the next wait. */
static PetscErrorCode Upload_CUDA(void *memory, const void *host, size_t bytes)
{
  static char     copies[1 << 16];
  static size_t   used;
  const PetscBool few = bytes <= sizeof copies / 64;

  PetscFunctionBegin;
  if (!bytes) PetscFunctionReturn(PETSC_SUCCESS);
  if (few && used + bytes > sizeof copies) {
    DriverCall(cuCtxSynchronize, );
    used = 0;
  }
  if (few) host = memcpy(copies + used, host, bytes), used += bytes;
  StreamCall(cuMemcpyHtoDAsync_v2, memory, host, bytes);
  if (!few) PetscCall(Synchronize_CUDA());
  PetscCall(PetscLogCpuToGpu((PetscLogDouble)bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Download_CUDA(void *host, const void *memory, size_t bytes)
{
  PetscFunctionBegin;
  if (!bytes) PetscFunctionReturn(PETSC_SUCCESS);
  StreamCall(cuMemcpyDtoHAsync_v2, host, memory, bytes);
  PetscCall(Synchronize_CUDA());
  PetscCall(PetscLogGpuToCpu((PetscLogDouble)bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Copy_CUDA(void *to, const void *from, size_t bytes)
{
  PetscFunctionBegin;
  if (bytes) StreamCall(cuMemcpyDtoDAsync_v2, to, from, bytes);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whatever its current stream, PETSc scales, copies and adds Vecs on the default one, which a nonblocking one ignores.
 */
static PetscErrorCode Join_CUDA(void)
{
  void *stream;

  PetscFunctionBegin;
  PetscCall(GpuGetStream(&cuda.gpu, &stream));
  if (!stream) PetscFunctionReturn(PETSC_SUCCESS);
  DriverCall(cuStreamSynchronize, NULL);
  DriverCall(cuStreamSynchronize, stream);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Load_CUDA(Kernel kernel, Text binary)
{
  int   result, registers = 0, localBytes = 0;
  void *function;

  PetscFunctionBegin;
  DriverCall(cuModuleLoadData, &kernel->module, binary.data);
  result = DriverTry(cuModuleGetFunction, &function, kernel->module, kernel->entry);
  if (result == DRIVER_NOT_FOUND) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(!result, PETSC_COMM_SELF, PETSC_ERR_GPU, "CUDA error %d in loading the kernel %s: %s", result,
             kernel->entry, GpuExplain(&cuda.gpu, result));
  DriverCall(cuFuncGetAttribute, &registers, FUNCTION_REGISTERS, function);
  DriverCall(cuFuncGetAttribute, &localBytes, FUNCTION_LOCAL_BYTES, function);
  kernel->function = function;
  PetscCall(PetscInfo(NULL, "Kernel %s: %d registers and %d bytes of local memory a thread\n", kernel->entry, registers,
                      localBytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Unload_CUDA(Kernel kernel)
{
  PetscFunctionBegin;
  DriverCall(cuCtxSynchronize, ); /* its kernel may still be running */
  DriverCall(cuModuleUnload, kernel->module);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compile_CUDA(const char entry[], const char source[], Kernel *kernel)
{
  return LoadedKernelsGet(&cuda.kernels, entry, source, kernel);
}

static PetscErrorCode Announce_CUDA(const char source[])
{
  return LoadedKernelsAnnounce(&cuda.kernels, source);
}

static PetscErrorCode CheckGrid(Kernel kernel, Grid grid)
{
  PetscFunctionBegin;
  PetscCheck(grid.blocks > 0 && grid.blocks <= INT_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The kernel %s needs %" PetscInt64_FMT " blocks and a launch can have %d; use more ranks", kernel->entry,
             grid.blocks, INT_MAX);
  PetscCheck(grid.sharedBytes <= cudaBackend.maxSharedBytes, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The kernel %s needs %zu bytes of shared memory and the %s has %zu; use a lower degree or "
             "-mat_ceedgen_backend cpu",
             kernel->entry, grid.sharedBytes, cudaBackend.device, cudaBackend.maxSharedBytes);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReportFailedLaunch(Kernel kernel, Grid grid, int result)
{
  int maxThreads = 0;

  PetscFunctionBegin;
  (void)DriverTry(cuFuncGetAttribute, &maxThreads, FUNCTION_MAX_THREADS, kernel->function);
  PetscCheck(!maxThreads || grid.threads <= maxThreads, PETSC_COMM_SELF, PETSC_ERR_GPU,
             "The kernel %s needs %d threads in a block, and its registers and launch bounds allow %d; use a lower "
             "degree or -mat_ceedgen_backend cpu",
             kernel->entry, grid.threads, maxThreads);
  SETERRQ(PETSC_COMM_SELF, PETSC_ERR_GPU,
          "CUDA error %d in launching %s on %" PetscInt64_FMT " blocks of %d threads with %zu shared bytes: %s", result,
          kernel->entry, grid.blocks, grid.threads, grid.sharedBytes, GpuExplain(&cuda.gpu, result));
}

static PetscErrorCode Launch_CUDA(Kernel kernel, Grid grid, const void *arguments, PetscLogDouble flops)
{
  void *stream, *parameters[] = {(void *)arguments};
  int   result;

  PetscFunctionBegin;
  if (!grid.blocks) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CheckGrid(kernel, grid));
  PetscCall(GpuGetStream(&cuda.gpu, &stream));
  if (grid.sharedBytes > PetscMax(kernel->sharedBytes, DEFAULT_SHARED_BYTES)) {
    DriverCall(cuFuncSetAttribute, kernel->function, FUNCTION_MAX_SHARED_BYTES, (int)grid.sharedBytes);
    kernel->sharedBytes = grid.sharedBytes;
  }
  PetscCall(EventBegin(EVENT_CUDA));
  if (cuda.gpu.isPetscs) PetscCall(PetscLogGpuTimeBegin()); /* which would otherwise start PETSc's device */
  result = DriverTry(cuLaunchKernel, kernel->function, (unsigned)grid.blocks, 1, 1, (unsigned)grid.threads, 1, 1,
                     (unsigned)grid.sharedBytes, stream, parameters, NULL);
  if (cuda.gpu.isPetscs) PetscCall(PetscLogGpuTimeEnd());
  PetscCall(PetscDefined(HAVE_CUDA) ? PetscLogGpuFlops(flops) : PetscLogFlops(flops));
  PetscCall(EventEnd(EVENT_CUDA));
  if (result) PetscCall(ReportFailedLaunch(kernel, grid, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static Backend cudaBackend = {
    .name        = "cuda",
    .onDevice    = PETSC_TRUE,
    .allocate    = Allocate_CUDA,
    .deallocate  = Deallocate_CUDA,
    .zero        = Zero_CUDA,
    .upload      = Upload_CUDA,
    .download    = Download_CUDA,
    .copy        = Copy_CUDA,
    .synchronize = Synchronize_CUDA,
    .join        = Join_CUDA,
    .compile     = Compile_CUDA,
    .announce    = Announce_CUDA,
    .launch      = Launch_CUDA,
};

static PetscErrorCode Finalize_CUDA(void)
{
  PetscFunctionBegin;
  cuda.probed = PETSC_FALSE;
  PetscCall(TextDestroy(&cuda.why));
  PetscCall(LoadedKernelsClear(&cuda.kernels));
  PetscCall(CloseIfUnused());
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Describes the open GPU, and finds a compiler for it. */
static PetscErrorCode SetUp(void)
{
  const int device = cuda.gpu.device;
  int       major = 0, minor = 0, sharedBytes = 0, driverVersion = 0;

  PetscFunctionBegin;
  DriverCall(cuDriverGetVersion, &driverVersion);
  DriverCall(cuDeviceGetName, cudaBackend.device, (int)sizeof cudaBackend.device, device);
  DriverCall(cuDeviceGetUuid, cudaBackend.uuid, device);
  DriverCall(cuDeviceGetAttribute, &major, DEVICE_MAJOR, device);
  DriverCall(cuDeviceGetAttribute, &minor, DEVICE_MINOR, device);
  DriverCall(cuDeviceGetAttribute, &sharedBytes, DEVICE_MAX_SHARED_BYTES, device);
  DriverCall(cuDeviceGetAttribute, &cudaBackend.multiprocessors, DEVICE_MULTIPROCESSORS, device);
  DriverCall(cuDeviceGetAttribute, &cudaBackend.cacheBytes, DEVICE_L2_BYTES, device);
  cudaBackend.maxSharedBytes = (size_t)sharedBytes;
  cudaBackend.numDevices     = cuda.gpu.count;
  cudaBackend.usesDeviceVecs = cuda.gpu.isPetscs;
  cuda.kernels.load          = Load_CUDA;
  cuda.kernels.unload        = Unload_CUDA;
  PetscCall(PetscInfo(NULL, "GPU %d, %s, %s\n", cuda.gpu.ordinal, cudaBackend.device,
                      cuda.gpu.isPetscs ? "on PETSc's stream" : "apart from PETSc: Vecs are copied from the host"));
  if (major < 7)
    PetscCall(TextAdd(&cuda.why, "the %s is sm_%d%d; use a GPU of sm_70 or later", cudaBackend.device, major, minor));
  else PetscCall(CompilerFindNVRTC(&cuda.kernels.compiler, 10 * major + minor, driverVersion, &cuda.why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BackendGetCUDA(const Backend **backend, const char **why)
{
  PetscFunctionBegin;
  if (!cuda.probed) {
    PetscCall(SysInitialize());
    PetscCall(PetscRegisterFinalize(Finalize_CUDA));
    PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
    PetscCall(GpuFind(&cuda.gpu, &cuda.why));
    if (!cuda.why.data) PetscCall(GpuOpen(&cuda.gpu, &cuda.why));
    if (!cuda.why.data) PetscCall(SetUp());
    if (cuda.why.data && !cuda.allocations) PetscCall(GpuClose(&cuda.gpu));
    if (cuda.why.data) PetscCall(PetscInfo(NULL, "No CUDA back end: %s\n", cuda.why.data));
    PetscCall(PetscFPTrapPop());
    cuda.probed = PETSC_TRUE;
  }
  *backend = cuda.why.data ? NULL : &cudaBackend;
  if (why) *why = cuda.why.data;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool GpuIsPresent(void)
{
  return cuda.gpu.present;
}
