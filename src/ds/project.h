/* PETSc's projections into a local Vec of a DMPlex. They are collective only where PETSc's are. Where they leave *done
   false, PETSc's routine is to do it all. */
#pragma once

#include "plex/projection.h"

PetscErrorCode ProjectFunctions(DM dm, const Projection *projection, PetscReal time, PetscSimplePointFn *functions[],
                                void *contexts[], Vec local, PetscBool *done);
PetscErrorCode ProjectFields(DM dm, const Projection *projection, PetscReal time, Vec fields, PetscPointFn *functions[],
                             Vec local, PetscBool *done);
