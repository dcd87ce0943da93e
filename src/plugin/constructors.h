/* A hook puts a constructor of ours in front of PETSc's, which it calls before it wraps a method or two. */
#pragma once

#include "sys/sys.h"
#include <petsc/private/petscimpl.h>

/* The first does nothing if this PETSc lacks the type. */
PetscErrorCode ReplaceConstructor(PetscFunctionList *registry, const char className[], const char type[],
                                  PetscErrorCodeFn *ours);
PetscErrorCode ReplaceAllConstructors(PetscFunctionList *registry, const char className[], PetscErrorCodeFn *ours);
PetscErrorCode ForgetReplacedConstructors(void);

/* A NULL type is the object's own, which some classes set only after the constructor. */
PetscErrorCode CallReplacedConstructor(PetscObject object, const char type[]);
