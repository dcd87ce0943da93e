/* The GPU that this rank uses: its driver, context and stream. */
#pragma once

#include "backend/driver.h"
#include "sys/text.h"

typedef struct {
  Driver    driver;
  int       ordinal, device;
  void     *context;  /* the device's primary one; NULL while closed */
  PetscBool isPetscs; /* PETSc chose the device, and has the stream */
} Gpu;

/* Loads the driver and counts its devices, at no further cost. If *why is then not empty, there is no GPU. */
PetscErrorCode GpuFind(Gpu *gpu, Text *why);

/* After GpuFind(): chooses the device and holds its context, or else fills *why. */
PetscErrorCode GpuOpen(Gpu *gpu, Text *why);
PetscErrorCode GpuClose(Gpu *gpu);

/* Makes the context current. Asks PETSc only if `stream` is not NULL, so that without it this is safe late in
   PetscFinalize(). */
PetscErrorCode GpuEnter(const Gpu *gpu, void **stream);

const char *GpuExplain(const Gpu *gpu, int result);

#define GpuCall(gpu, name, ...) \
  do { \
    const int result_ = (gpu)->driver.name(__VA_ARGS__); \
    PetscCheck(!result_, PETSC_COMM_SELF, PETSC_ERR_GPU, "CUDA error %d in %s(): %s", result_, #name, \
               GpuExplain(gpu, result_)); \
  } while (0)
