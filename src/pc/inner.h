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
