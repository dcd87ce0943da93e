/* The methods of a shell. Each file has one kind of them, and enters those in the Mat's table; type.c calls on all. */
#pragma once

#include <petsc/private/matimpl.h>

void ShellSetMultiplyOps(MatOps ops);
void ShellSetModifyOps(MatOps ops);
void ShellSetCopyOps(MatOps ops);
void ShellSetDiagonalOps(MatOps ops);
void ShellSetSubMatrixOps(MatOps ops);
void ShellSetValuesOps(MatOps ops);
void ShellSetReadingOps(MatOps ops);
void ShellSetFactorOps(MatOps ops);
void ShellSetAIJOps(MatOps ops);
void ShellSetViewOps(MatOps ops);

/* Functions are composed if `present`, and removed if not. */
PetscErrorCode ShellComposeReaders(Mat mat, PetscBool present);
PetscErrorCode ShellComposeProducts(Mat mat, PetscBool present);
PetscErrorCode ShellComposePreallocation(Mat mat, PetscBool present);

PetscErrorCode ShellRegisterFactors(void);

/* Marked AIJs share this one, which is what makes PETSc call it for one of each. */
PetscErrorCode MatAXPY_CeedGen(Mat y, PetscScalar a, Mat x, MatStructure structure);

/* y += a A x, as a smoother needs it. */
PetscErrorCode MatCeedGenMultAdd(Mat mat, PetscScalar a, Vec x, Vec y);

/* Unwraps a list in parentheses, in the tables of methods. */
#define LIST(...) __VA_ARGS__
