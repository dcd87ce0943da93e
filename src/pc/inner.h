/* For a PC that hands its work to another. */
#pragma once

#include <petsc/private/pcimpl.h>
#include <petscdm.h>

/* With the same options and prefix, and no type. */
static inline PetscErrorCode PCCreateInner(PC pc, PC *inner)
{
  PetscFunctionBegin;
  PetscCall(PCCreate(PetscObjectComm((PetscObject)pc), inner));
  PetscCall(PetscObjectIncrementTabLevel((PetscObject)*inner, (PetscObject)pc, 0));
  PetscCall(PetscObjectSetOptions((PetscObject)*inner, ((PetscObject)pc)->options));
  PetscCall(PCSetOptionsPrefix(*inner, ((PetscObject)pc)->prefix));
  PetscCall(PCSetKSPNestLevel(*inner, pc->kspnestlevel));
  PetscCall(PCSetErrorIfFailure(*inner, pc->erroriffailure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The PC's own options only: -pc_type is that of the outer one. */
static inline PetscErrorCode SetTypeFromOptions(PC pc)
{
  PetscFunctionBegin;
  PetscObjectOptionsBegin((PetscObject)pc);
  PetscUseTypeMethod(pc, setfromoptions, PetscOptionsObject);
  PetscOptionsEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode InheritFailure(PC pc, PC inner)
{
  PCFailedReason reason;

  PetscFunctionBegin;
  PetscCall(PCGetFailedReason(inner, &reason));
  pc->failedreason = reason ? PC_SUBPC_ERROR : PC_NOERROR;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A block of a fieldsplit has its own DM only on its PC, and a KSP-only program has one only on its matrix. */
static inline PetscErrorCode FindDM(PC pc, DM *dm)
{
  PetscBool plex;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)pc->dm, DMPLEX, &plex));
  *dm = pc->dm;
  if (!plex) PetscCall(MatGetDM(pc->pmat, dm));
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

/* Of the options that have the object's prefix and then this one. */
static inline PetscErrorCode CountOptionsUnder(PetscObject object, const char prefix[], int *count)
{
  char *all, start[PETSC_MAX_OPTION_NAME];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(start, sizeof start, "-%s%s", object->prefix ? object->prefix : "", prefix));
  PetscCall(PetscOptionsGetAll(object->options, &all));
  *count = 0;
  for (const char *at = all; (at = strcasestr(at, start)); at++) *count += at == all || at[-1] == ' ';
  PetscCall(PetscFree(all));
  PetscFunctionReturn(PETSC_SUCCESS);
}
