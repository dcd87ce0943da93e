/* Boundary values without a projection at each call. */
#pragma once

#include <petscdm.h>

/* As collective as PETSc's. Does what DMPlexInsertBoundaryValues() does for essential conditions, or, with `rates`,
   DMPlexInsertTimeDerivativeBoundaryValues(), if every condition sets nodes to a function's values. Else does
   nothing. */
PetscErrorCode DirichletInsert(DM dm, PetscBool rates, PetscReal time, Vec local, PetscBool *done);

/* Not collective. Whether DirichletInsert() would do the work. It reads no entry, and writes only constrained ones. */
PetscErrorCode DirichletCanInsert(DM dm, PetscBool *can);

/* With this set, DirichletInsert() only looks whether the mesh has moved. */
PetscErrorCode DirichletLeaveToPETSc(DM dm, PetscBool leave);
