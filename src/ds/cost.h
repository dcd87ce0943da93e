/* Whether a projection or an integral is worth a kernel, which may first have to be compiled. */
#pragma once

#include "sys/sys.h"
#include <petscdm.h>

typedef enum { PROJECT_AUTO, PROJECT_KERNELS, PROJECT_PETSC } ProjectChoice;

/* What -ceedgen_project says. */
PetscErrorCode GetProjectChoice(ProjectChoice *choice);

/* A function of x at nodes, against our own loop on the host; or one of fields, against PETSc's routine. */
typedef enum { WORK_AT_NODES, WORK_ON_FIELDS } Work;

/* Not collective. For one call, with this many points in all its cells together. The DM counts what each function has
   cost so far. */
PetscErrorCode IsWorthKernel(DM dm, Work work, PetscVoidFn *function, PetscInt64 numPoints, PetscBool *worth);

/* Says that PETSc's routine does some work, such as "projects fields", that was worth a kernel. */
PetscErrorCode WarnOfRoutine(DM dm, const char work[], const char because[], const char what[]);

/* PETSc's routines evaluate a field wrongly if its section has a closure permutation, so no size is too small. */
PetscBool PETScMisreads(DM dm);
