/* ceedgen: matrix-free finite-element operators for PETSc. Each function has a manual page above its definition. */
#pragma once

#include <petscdm.h>
#include <petscksp.h>

#define MATCEEDGEN      "ceedgen"
#define PCCEEDPMG       "ceedpmg"
#define PCCEEDASSEMBLED "ceedassembled"

/* Where the kernels of a MATCEEDGEN run. AUTO is CUDA when there is a GPU, else CPU. */
typedef enum { CEEDGEN_BACKEND_AUTO, CEEDGEN_BACKEND_CUDA, CEEDGEN_BACKEND_CPU } CeedGenBackend;

PETSC_EXTERN PetscErrorCode CeedGenInitializePackage(void);

PETSC_EXTERN PetscErrorCode CeedGenComputeJacobianFEM(DM, Vec, Mat, Mat, void *);
PETSC_EXTERN PetscErrorCode CeedGenComputeIJacobianFEM(DM, PetscReal, Vec, Vec, PetscReal, Mat, Mat, void *);
PETSC_EXTERN PetscErrorCode CeedGenComputeResidualFEM(DM, Vec, Vec, void *);
PETSC_EXTERN PetscErrorCode CeedGenComputeIFunctionFEM(DM, PetscReal, Vec, Vec, Vec, void *);

PETSC_EXTERN PetscErrorCode MatCeedGenSetBackend(Mat, CeedGenBackend);
PETSC_EXTERN PetscErrorCode MatCeedGenGetBackend(Mat, CeedGenBackend *);
PETSC_EXTERN PetscErrorCode MatCeedGenSetStrict(Mat, PetscBool);
PETSC_EXTERN PetscErrorCode MatCeedGenGetStrict(Mat, PetscBool *);

PETSC_EXTERN PetscErrorCode PCCeedAssembledGetPC(PC, PC *);
PETSC_EXTERN PetscErrorCode PCCeedPMGSetDegrees(PC, PetscInt, const PetscInt[]);
PETSC_EXTERN PetscErrorCode PCCeedPMGGetMG(PC, PC *);
