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

static inline PetscErrorCode HasDeviceType(Vec vec, PetscBool *has)
{
  VecType type;

  PetscFunctionBegin;
  *has = PETSC_FALSE;
  PetscCall(VecGetType(vec, &type));
  *has = IsDeviceVecType(type);
  PetscFunctionReturn(PETSC_SUCCESS);
}
