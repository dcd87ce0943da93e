/* PCCEEDSCHWARZ: additive Schwarz on the cells, as operator/schwarz.h describes it. Every call is collective. */
#pragma once

#include <petscpc.h>

PetscErrorCode MatSuitsSchwarz(Mat mat, PetscBool *suits);

/* Borrowed: the shell that the PC multiplies by; NULL unless it has this type and is set up. */
PetscErrorCode PCCeedSchwarzGetMat(PC pc, Mat *mat);
