/* What PETSc's errors and integrals have in common: the choice between its routine and the kernels. */
#pragma once

#include "ds/workregion.h"

typedef struct {
  const char  *work;      /* for WarnOfRoutine() */
  PetscVoidFn *function;  /* that stands for the call, in the count of costs */
  PetscBool    auxiliary; /* the functions get the auxiliary fields */
  PetscBool    forced;    /* kernels, whatever they cost */
  PetscBool    onFaces;   /* the sum is then that of this rank, as in PETSc */
  Support      unsupported;

  /* The caller chooses the cells or facets of each region by `label`, `value`, `onFaces` and `group`. */
  PetscInt    count;
  Selection  *choices;
  PetscDS    *spaces;
  WorkRegion *regions;
} MeshSum;

PetscErrorCode MeshSumAllocate(PetscInt count, MeshSum *sum);
PetscErrorCode MeshSumDestroy(MeshSum *sum);

/* Collective. Whether the kernels do it; they then have the regions. */
PetscErrorCode MeshSumChoose(DM dm, MeshSum *sum, PetscBool *chosen);

/* Collective. After each rank has tried its part, with this status: adds up `count` totals over the ranks. */
PetscErrorCode MeshSumFinish(DM dm, PetscErrorCode status, PetscInt count, double totals[]);
