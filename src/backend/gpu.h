/* The GPU that this rank uses: its driver, context and stream. */
#pragma once

#include "backend/driver.h"
#include "sys/text.h"

typedef struct {
  Driver    driver;
  PetscBool present; /* there is one that the user has not switched off, even if it cannot be used */
  int       count, ordinal, device;
  void     *context;  /* the device's primary one; NULL while closed */
  void     *callers;  /* the context that was current before GpuEnter() */
  PetscBool isPetscs; /* PETSc chose the device, and has the stream */
} Gpu;

/* Loads the driver and counts its devices, at no further cost. If *why is then not empty, none can be used. */
PetscErrorCode GpuFind(Gpu *gpu, Text *why);

/* After GpuFind(): chooses the device and holds its context, or else fills *why. */
PetscErrorCode GpuOpen(Gpu *gpu, Text *why);
PetscErrorCode GpuClose(Gpu *gpu);

/* Not safe late in PetscFinalize(), as it asks PETSc. */
PetscErrorCode GpuGetStream(const Gpu *gpu, void **stream);

const char *GpuExplain(const Gpu *gpu, int result);

/* Our context is current only during each call of the driver; the caller's comes back after it. */
int GpuEnter(Gpu *gpu);

static inline int GpuLeave(const Gpu *gpu, int result)
{
  const int restored = gpu->callers == gpu->context ? 0 : gpu->driver.cuCtxSetCurrent(gpu->callers);

  return result ?: restored;
}

#define GpuTry(gpu, name, ...) GpuLeave(gpu, GpuEnter(gpu) ?: (gpu)->driver.name(__VA_ARGS__))

#define GpuCall(gpu, name, ...) \
  do { \
    const int result_ = GpuTry(gpu, name, __VA_ARGS__); \
    PetscCheck(!result_, PETSC_COMM_SELF, PETSC_ERR_GPU, "CUDA error %d in %s(): %s", result_, #name, \
               GpuExplain(gpu, result_)); \
  } while (0)
