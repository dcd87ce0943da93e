/* ceedgen: matrix-free finite-element operators for PETSc. Each function has a manual page above its definition. */
#pragma once

#include "ceedgenoperator.h"
#include <petscds.h>
#include <petscksp.h>

#define CEEDGEN_VERSION_MAJOR 0
#define CEEDGEN_VERSION_MINOR 2
#define CEEDGEN_VERSION_PATCH 0

#define CEEDGEN_VERSION_GE(major, minor, patch) \
  (CEEDGEN_VERSION_MAJOR * 1000000 + CEEDGEN_VERSION_MINOR * 1000 + CEEDGEN_VERSION_PATCH >= \
   1000000 * (major) + 1000 * (minor) + (patch))

#define MATCEEDGEN        "ceedgen"
#define KSPCEEDPOLYNOMIAL "ceedpolynomial"
#define PCCEEDSCHWARZ     "ceedschwarz"
#define PCCEEDPMG         "ceedpmg"
#define PCCEEDASSEMBLED   "ceedassembled"

/* Where the kernels of a MATCEEDGEN run. AUTO is CUDA when there is a GPU, else CPU. */
typedef enum { CEEDGEN_BACKEND_AUTO, CEEDGEN_BACKEND_CUDA, CEEDGEN_BACKEND_CPU } CeedGenBackend;

/* A program that links the library calls this after PetscInitialize(), before it makes a mesh or a solver. */
PETSC_EXTERN PetscErrorCode CeedGenInitializePackage(void);

/* These have the arguments of DMPlexSNESComputeJacobianFEM(), DMPlexTSComputeIJacobianFEM(),
   DMPlexSNESComputeResidualFEM(), DMPlexTSComputeIFunctionFEM() and DMPlexTSComputeRHSFunctionFEM(). The Vecs are
   local, with their boundary values. */
PETSC_EXTERN PetscErrorCode CeedGenComputeJacobianFEM(DM, Vec, Mat, Mat, void *);
PETSC_EXTERN PetscErrorCode CeedGenComputeIJacobianFEM(DM, PetscReal, Vec, Vec, PetscReal, Mat, Mat, void *);
PETSC_EXTERN PetscErrorCode CeedGenComputeResidualFEM(DM, Vec, Vec, void *);
PETSC_EXTERN PetscErrorCode CeedGenComputeIFunctionFEM(DM, PetscReal, Vec, Vec, Vec, void *);
PETSC_EXTERN PetscErrorCode CeedGenComputeRHSFunctionFEM(DM, PetscReal, Vec, Vec, void *);

/* These have the arguments of DMPlexComputeIntegralFEM() and DMPlexComputeBdIntegral(). The Vec is global. */
PETSC_EXTERN PetscErrorCode CeedGenComputeIntegralFEM(DM, Vec, PetscScalar[], void *);
PETSC_EXTERN PetscErrorCode CeedGenComputeBdIntegral(DM, Vec, DMLabel, PetscInt, const PetscInt[], PetscBdPointFn *[],
                                                     PetscScalar[], void *);

/* The back end holds from the next Jacobian on. A strict Mat fails where another would be assembled unasked. */
PETSC_EXTERN PetscErrorCode MatCeedGenSetBackend(Mat, CeedGenBackend);
PETSC_EXTERN PetscErrorCode MatCeedGenGetBackend(Mat, CeedGenBackend *);
PETSC_EXTERN PetscErrorCode MatCeedGenSetStrict(Mat, PetscBool);
PETSC_EXTERN PetscErrorCode MatCeedGenGetStrict(Mat, PetscBool *);
/* Compares each Jacobian of a PetscDS, and the residual at its state, with PETSc's own, and prints the differences. */
PETSC_EXTERN PetscErrorCode MatCeedGenSetCheck(Mat, PetscBool);
PETSC_EXTERN PetscErrorCode MatCeedGenGetCheck(Mat, PetscBool *);
PETSC_EXTERN PetscErrorCode MatCeedGenSetDerive(Mat, PetscBool);
PETSC_EXTERN PetscErrorCode MatCeedGenGetDerive(Mat, PetscBool *);

/* The inner PC, which is borrowed. */
PETSC_EXTERN PetscErrorCode PCCeedAssembledGetPC(PC, PC *);
/* The number and the degrees of the coarser levels, before PCSetUp(); the PCMG, which is borrowed, after it. */
PETSC_EXTERN PetscErrorCode PCCeedPMGSetDegrees(PC, PetscInt, const PetscInt[]);
PETSC_EXTERN PetscErrorCode PCCeedPMGGetMG(PC, PC *);
