/* For a PC that hands its work to another. */
#pragma once

#include <petsc/private/pcimpl.h>

static inline PetscErrorCode InheritFailure(PC pc, PC inner)
{
  PCFailedReason reason;

  PetscFunctionBegin;
  PetscCall(PCGetFailedReason(inner, &reason));
  pc->failedreason = reason ? PC_SUBPC_ERROR : PC_NOERROR;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The list ends in NULL. */
static inline PetscErrorCode HasAnyOption(PetscObject object, const char *const names[], PetscBool *any)
{
  PetscFunctionBegin;
  for (*any = PETSC_FALSE; *names && !*any; names++)
    PetscCall(PetscOptionsHasName(object->options, object->prefix, *names, any));
  PetscFunctionReturn(PETSC_SUCCESS);
}
