/* The L2 errors of a DMPlex's fields. */
#pragma once

#include <petscdm.h>

/* As DMComputeL2Diff(), DMComputeL2GradientDiff() and DMComputeL2FieldDiff(). */
typedef enum { ERROR_TOTAL, ERROR_GRADIENT, ERROR_BY_FIELD } ErrorKind;

typedef struct {
  ErrorKind        kind;
  PetscReal        time;
  PetscVoidFn    **functions;
  void           **contexts;
  const PetscReal *direction; /* of a gradient; may be NULL */
} ExactSolution;

/* Collective. Where it leaves *done false, PETSc's routine is to do it. */
PetscErrorCode ComputeErrors(DM dm, const ExactSolution *exact, Vec global, PetscReal errors[], PetscBool *done);
