/* The part of the CUDA driver's interface that we call, declared here so that the library builds without a CUDA
   toolkit. Every function returns 0 on success. Handles and device addresses are 64 bits wide, and go as pointers. */
#pragma once

#include <stddef.h>

enum {
  DRIVER_INVALID_VALUE    = 1,
  DRIVER_OUT_OF_MEMORY    = 2,
  DRIVER_IS_STUB          = 34,
  DRIVER_NO_DEVICE        = 100,
  DRIVER_INVALID_IMAGE    = 200,
  DRIVER_INVALID_CONTEXT  = 201,
  DRIVER_NOT_FOUND        = 500,
  DRIVER_OUT_OF_RESOURCES = 701,
  DRIVER_LAUNCH_FAILED    = 719
};

enum {
  DEVICE_MULTIPROCESSORS  = 16,
  DEVICE_L2_BYTES         = 38,
  DEVICE_MAJOR            = 75,
  DEVICE_MINOR            = 76,
  DEVICE_MAX_SHARED_BYTES = 97
};
enum { FUNCTION_MAX_THREADS = 0, FUNCTION_LOCAL_BYTES = 3, FUNCTION_REGISTERS = 4, FUNCTION_MAX_SHARED_BYTES = 8 };

/* What a kernel may have before its FUNCTION_MAX_SHARED_BYTES is raised. */
enum { DEFAULT_SHARED_BYTES = 48 * 1024 };

/* X(name, parameters) */
#define DRIVER_FUNCTIONS(X) \
  X(cuInit, (unsigned flags)) \
  X(cuGetErrorString, (int result, const char **text)) \
  X(cuDriverGetVersion, (int *version)) \
  X(cuDeviceGetCount, (int *count)) \
  X(cuDeviceGet, (int *device, int ordinal)) \
  X(cuDeviceGetName, (char name[], int size, int device)) \
  X(cuDeviceGetUuid, (char uuid[16], int device)) \
  X(cuDeviceGetAttribute, (int *value, int attribute, int device)) \
  X(cuDevicePrimaryCtxRetain, (void **context, int device)) \
  X(cuDevicePrimaryCtxRelease_v2, (int device)) \
  X(cuCtxGetCurrent, (void **context)) \
  X(cuCtxSetCurrent, (void *context)) \
  X(cuCtxSynchronize, (void)) \
  X(cuStreamSynchronize, (void *stream)) \
  X(cuMemGetInfo_v2, (size_t * available, size_t * total)) \
  X(cuMemAlloc_v2, (void **memory, size_t bytes)) \
  X(cuMemFree_v2, (void *memory)) \
  X(cuMemsetD8Async, (void *memory, unsigned char value, size_t bytes, void *stream)) \
  X(cuMemcpyHtoDAsync_v2, (void *memory, const void *host, size_t bytes, void *stream)) \
  X(cuMemcpyDtoHAsync_v2, (void *host, const void *memory, size_t bytes, void *stream)) \
  X(cuMemcpyDtoDAsync_v2, (void *to, const void *from, size_t bytes, void *stream)) \
  X(cuModuleLoadData, (void **module, const void *image)) \
  X(cuModuleUnload, (void *module)) \
  X(cuModuleGetFunction, (void **function, void *module, const char name[])) \
  X(cuFuncGetAttribute, (int *value, int attribute, void *function)) \
  X(cuFuncSetAttribute, (void *function, int attribute, int value)) \
  X(cuLaunchKernel, (void *function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX, unsigned blockY, \
                     unsigned blockZ, unsigned sharedBytes, void *stream, void **parameters, void **extra))

typedef struct {
#define DRIVER_MEMBER(name, parameters) int(*name) parameters;
  DRIVER_FUNCTIONS(DRIVER_MEMBER)
} Driver;
