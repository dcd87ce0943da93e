/* An OperatorSum as the entries of an AIJ. Every call is collective. */
#pragma once

#include "mat/sum.h"
#include <petscdm.h>

/* Replaces the values of an AIJ, and its pattern if it has to. */
PetscErrorCode OperatorSumAssemble(const OperatorSum *sum, Mat aij);

/* The AIJ that the program would have had, so that PETSc behaves as it did; with `followVecs`, the device's wherever
   the shell's Vecs are there. */
PetscErrorCode ShellGetAIJType(Mat mat, PetscBool followVecs, MatType *type);

/* An unfilled Mat with the layouts and the DM of `model`. A NULL type is the one that the program would have had. */
PetscErrorCode CreateAIJ(Mat model, MatType type, Mat *aij);

/* NULL if no DM describes the Mat's pattern. */
PetscErrorCode GraphGetDM(Mat mat, DM *dm);

/* Whether a's pattern is b's, or with `subset` lies in it. */
PetscErrorCode ComparePatterns(Mat a, Mat b, PetscBool subset, PetscBool *fits);
