/* PETSc's own integration, over the cells and facets that the kernels would take. Every call is collective. */
#pragma once

#include "ds/weakform.h"

/* The arguments of PETSc's routine. */
typedef struct {
  DM        dm;
  Solution  state;
  PetscBool transient;
  void     *context;

  /* Ours may take the Jacobian from the residual, beside the form's Jacobian functions or for want of any. */
  PetscBool derive, onlyResidual;
} RoutineArguments;

PetscErrorCode AssembleWithPETSc(const RoutineArguments *arguments, Mat first, Mat second);
PetscErrorCode AddResidualWithPETSc(const RoutineArguments *arguments, Vec residual);
