/* PETSc's own integration, over the cells and facets that the kernels would take. Every call is collective. */
#pragma once

#include "ds/weakform.h"

/* The arguments of PETSc's routine. */
typedef struct {
  DM        dm;
  State     state;
  PetscBool transient;
  void     *context;
} Request;

PetscErrorCode AssembleWithPETSc(const Request *request, Mat first, Mat second);
PetscErrorCode AddResidualWithPETSc(const Request *request, Vec residual);
