/* PETSc's names for Vecs, Mats and memory on the GPU, so that only this file and the back end know whose GPU it is. */
#pragma once

#include <petscmat.h>

#define DEVICE_MEMORY PETSC_MEMTYPE_CUDA
#define DEVICE_VEC    VECCUDA
#define DEVICE_AIJ    MATAIJCUSPARSE

/* These take the root name, or its sequential or parallel form. */
static inline PetscBool IsDeviceVecType(VecType type)
{
  return type && strstr(type, DEVICE_VEC);
}

static inline PetscBool IsDeviceMatType(MatType type)
{
  return type && strstr(type, DEVICE_AIJ);
}

static inline VecType VecTypeFor(PetscBool onDevice)
{
  return onDevice ? DEVICE_VEC : VECSTANDARD;
}

PetscErrorCode HasDeviceType(Vec vec, PetscBool *has);

/* PETSc's GPU code takes a host Vec for a device one, and then reads stale values or loses the result, with no error.
   This gives `vec` itself if it is of the kind that is wanted, and else *spare, which it makes if need be, with the
   values if `copy` is set. VecCopy(*used, vec) brings a result back. */
PetscErrorCode VecGetOfKind(Vec vec, PetscBool onDevice, PetscBool copy, Vec *spare, Vec *used);

/* VecPointwiseMult() for any mixture of kinds. */
PetscErrorCode MultiplyEntries(Vec product, Vec a, Vec b);

/* The values of a sequential AIJ on the device, to change them there. */
#if PetscDefined(HAVE_CUDA)
#define DeviceAIJGetArray     MatSeqAIJCUSPARSEGetArray
#define DeviceAIJRestoreArray MatSeqAIJCUSPARSERestoreArray
#else
#define DeviceAIJGetArray     MatSeqAIJGetArray
#define DeviceAIJRestoreArray MatSeqAIJRestoreArray
#endif
