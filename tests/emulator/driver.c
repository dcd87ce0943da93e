/* A stand-in for the CUDA driver, whose devices share one memory and one context. Everything happens at once, and an
 * error does not outlast its call.
 */
#include "device.h"
#include "jit/library.h"
#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DECLARE(name, parameters) __attribute__((visibility("default"))) int name parameters;
DRIVER_FUNCTIONS(DECLARE)

static char  failure[1024];
static int   holders; /* of the primary context, whose handle is this variable's address */
static void *current;

static int GetSetting(const char variable[], int otherwise)
{
  return GetVariable(variable) ? atoi(GetVariable(variable)) : otherwise;
}

#define NUM_DEVICES GetSetting("CEEDGEN_EMULATOR_GPUS", 1)
#define CAPABILITY  GetSetting("CEEDGEN_EMULATOR_SM", ARCHITECTURE)

int Fail(int result, const char format[], ...)
{
  va_list arguments;

  va_start(arguments, format);
  vsnprintf(failure, sizeof failure, format, arguments);
  va_end(arguments);
  return result;
}

static int CheckContext(void)
{
  return holders && current == &holders ? 0 : Fail(DRIVER_INVALID_CONTEXT, "no context is current");
}

static int CheckDevice(int device)
{
  return device < 0 || device >= NUM_DEVICES ? Fail(DRIVER_INVALID_VALUE, "there is no device %d", device) : 0;
}

int cuGetErrorString(int result, const char **text)
{
  *text = result ? failure : "no error";
  return 0;
}

int cuInit(unsigned flags)
{
  return flags ? Fail(DRIVER_INVALID_VALUE, "the flags must be 0") : 0;
}

int cuDriverGetVersion(int *version)
{
  *version = 99000; /* no NVRTC is too new */
  return 0;
}

int cuDeviceGetCount(int *count)
{
  *count = NUM_DEVICES;
  return 0;
}

int cuDeviceGet(int *device, int ordinal)
{
  return CheckDevice(*device = ordinal);
}

int cuDeviceGetName(char name[], int size, int device)
{
  snprintf(name, (size_t)size, "emulated H100");
  return CheckDevice(device);
}

int cuDeviceGetUuid(char uuid[16], int device)
{
  memset(uuid, device + 1, 16);
  return CheckDevice(device);
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
  if (attribute == DEVICE_MAJOR) *value = CAPABILITY / 10;
  else if (attribute == DEVICE_MINOR) *value = CAPABILITY % 10;
  else if (attribute == DEVICE_MULTIPROCESSORS) *value = 132;
  else if (attribute == DEVICE_L2_BYTES) *value = 50 << 20;
  else if (attribute == DEVICE_MAX_SHARED_BYTES) *value = MAX_SHARED_BYTES;
  else return Fail(DRIVER_INVALID_VALUE, "the device attribute %d is not emulated", attribute);
  return CheckDevice(device);
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
  holders++;
  *context = &holders;
  return CheckDevice(device);
}

int cuDevicePrimaryCtxRelease_v2(int device)
{
  if (!holders) return Fail(DRIVER_INVALID_CONTEXT, "the context is not held");
  holders--;
  return CheckDevice(device);
}

int cuCtxGetCurrent(void **context)
{
  *context = current;
  return 0;
}

int cuCtxSetCurrent(void *context)
{
  current = context; /* any other address stands for a context of the program's */
  return context == &holders ? CheckContext() : 0;
}

int cuCtxSynchronize(void)
{
  return CheckContext();
}

int cuStreamSynchronize(void *stream)
{
  return stream ? Fail(DRIVER_INVALID_VALUE, "only the default stream is emulated") : CheckContext();
}

int cuMemGetInfo_v2(size_t *available, size_t *total)
{
  MemoryGetInfo(available, total);
  return CheckContext();
}

int cuMemAlloc_v2(void **memory, size_t bytes)
{
  return CheckContext() ? DRIVER_INVALID_CONTEXT : MemoryAllocate(memory, bytes);
}

int cuMemFree_v2(void *memory)
{
  return CheckContext() ? DRIVER_INVALID_CONTEXT : MemoryFree(memory);
}

static int Open(const void *memory, size_t bytes, void *stream)
{
  const int result = cuStreamSynchronize(stream);

  return result ? result : MemoryOpen(memory, bytes);
}

int cuMemsetD8Async(void *memory, unsigned char value, size_t bytes, void *stream)
{
  const int result = Open(memory, bytes, stream);

  if (result) return result;
  memset(memory, value, bytes);
  MemoryClose(memory);
  return 0;
}

static int Copy(void *to, const void *from, size_t bytes, const void *onDevice, void *stream)
{
  const int result = Open(onDevice, bytes, stream);

  if (result) return result;
  memcpy(to, from, bytes);
  MemoryClose(onDevice);
  return 0;
}

int cuMemcpyHtoDAsync_v2(void *memory, const void *host, size_t bytes, void *stream)
{
  return Copy(memory, host, bytes, memory, stream);
}

int cuMemcpyDtoHAsync_v2(void *host, const void *memory, size_t bytes, void *stream)
{
  return Copy(host, memory, bytes, memory, stream);
}

int cuMemcpyDtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream)
{
  int result = Open(from, bytes, stream);

  if (result) return result;
  result = Copy(to, from, bytes, to, stream);
  MemoryClose(from);
  return result;
}

int cuModuleLoadData(void **module, const void *image)
{
  ImageHeader header;
  const char *why;

  if (CheckContext()) return DRIVER_INVALID_CONTEXT;
  memcpy(&header, image, sizeof header);
  if (header.magic != IMAGE_MAGIC) return Fail(DRIVER_INVALID_IMAGE, "CEEDGEN_NVRTC must name the emulator's NVRTC");
  if (!(*module = malloc(sizeof(Library)))) return Fail(DRIVER_OUT_OF_MEMORY, "out of memory");
  if (!(why = LibraryLoad("module", (const char *)image + sizeof header, header.size, *module))) return 0;
  free(*module);
  return Fail(DRIVER_INVALID_IMAGE, "%s", why);
}

int cuModuleUnload(void *module)
{
  LibraryUnload(module);
  free(module);
  return CheckContext();
}

int cuModuleGetFunction(void **function, void *module, const char name[])
{
  char symbol[256];

  snprintf(symbol, sizeof symbol, "emulated_%s", name);
  *function = dlsym(((Library *)module)->handle, symbol);
  return *function ? 0 : Fail(DRIVER_NOT_FOUND, "the module has no kernel %s", name);
}

/* Registers go to whole warps, in eights a thread, from four equal files. */
static int GetMaxThreads(const EmulatedKernel *kernel)
{
  const int perWarp = (kernel->registers + 7) / 8 * 8 * 32;
  const int fitting = perWarp ? BLOCK_REGISTERS / 4 / perWarp * 4 * 32 : MAX_THREADS;
  const int allowed = kernel->launchBound < MAX_THREADS ? kernel->launchBound : MAX_THREADS;

  return fitting < allowed ? fitting : allowed;
}

int cuFuncGetAttribute(int *value, int attribute, void *function)
{
  const EmulatedKernel *kernel = function;

  if (attribute == FUNCTION_MAX_THREADS) *value = GetMaxThreads(kernel);
  else if (attribute == FUNCTION_REGISTERS) *value = kernel->registers;
  else if (attribute == FUNCTION_LOCAL_BYTES) *value = kernel->localBytes;
  else return Fail(DRIVER_INVALID_VALUE, "the function attribute %d is not emulated", attribute);
  return 0;
}

int cuFuncSetAttribute(void *function, int attribute, int value)
{
  if (attribute != FUNCTION_MAX_SHARED_BYTES || value < 0 || value > MAX_SHARED_BYTES)
    return Fail(DRIVER_INVALID_VALUE, "the function attribute %d cannot be %d", attribute, value);
  ((EmulatedKernel *)function)->sharedLimit = value;
  return 0;
}

int cuLaunchKernel(void *function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX, unsigned blockY,
                   unsigned blockZ, unsigned sharedBytes, void *stream, void **parameters, void **extra)
{
  const EmulatedKernel *kernel      = function;
  const unsigned        sharedLimit = kernel->sharedLimit ? (unsigned)kernel->sharedLimit : DEFAULT_SHARED_BYTES;
  const int             result      = cuStreamSynchronize(stream);

  if (result) return result;
  if (gridY != 1 || gridZ != 1 || blockY != 1 || blockZ != 1 || extra)
    return Fail(DRIVER_INVALID_VALUE, "only one-dimensional launches with one parameter are emulated");
  if (!gridX || gridX > INT_MAX || !blockX) return Fail(DRIVER_INVALID_VALUE, "an empty or oversized grid");
  if (blockX > (unsigned)GetMaxThreads(kernel)) return Fail(DRIVER_OUT_OF_RESOURCES, "too many threads in a block");
  if (sharedBytes > sharedLimit) return Fail(DRIVER_INVALID_VALUE, "the kernel may have %u shared bytes", sharedLimit);
  return RunGrid(kernel, gridX, blockX, sharedBytes, parameters[0]);
}
