#include "plex/closure.h"
#include <petscsf.h>

PetscErrorCode SectionGetSize(PetscSection section, PetscBool global, PetscInt *size)
{
  struct {
    Shared   shared;
    PetscInt sizes[2];
  } * known;

  PetscFunctionBegin;
  PetscCall(SharedGetOn(section, "CeedGenSizes", NULL, &known));
  if (!known->sizes[global])
    PetscCall(
        (global ? PetscSectionGetConstrainedStorageSize : PetscSectionGetStorageSize)(section, &known->sizes[global]));
  *size = known->sizes[global];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexGetVecSize(DM dm, PetscBool global, PetscInt *size)
{
  PetscSection section;

  PetscFunctionBegin;
  PetscCall((global ? DMGetGlobalSection : DMGetLocalSection)(dm, &section));
  PetscCall(SectionGetSize(section, global, size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The numbers go the way that values go: constrained entries get none, and periodic images get theirs. */
PetscErrorCode PlexListGlobalNumbers(DM dm, PetscLayout layout, PetscInt numbers[])
{
  PetscInt numLocal, *owned;
  PetscSF  sf;

  PetscFunctionBegin;
  PetscCall(PlexGetVecSize(dm, PETSC_FALSE, &numLocal));
  PetscCall(PetscMalloc1(layout->n, &owned));
  for (PetscInt k = 0; k < layout->n; k++) owned[k] = layout->rstart + k;
  for (PetscInt k = 0; k < numLocal; k++) numbers[k] = -1;
  PetscCall(DMGetSectionSF(dm, &sf));
  PetscCall(PetscSFBcastBegin(sf, MPIU_INT, owned, numbers, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(sf, MPIU_INT, owned, numbers, MPI_REPLACE));
  PetscCall(PetscFree(owned));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckLocalVec(DM dm, Vec vec, const char name[])
{
  PetscInt expected, size;

  PetscFunctionBegin;
  PetscCall(PlexGetVecSize(dm, PETSC_FALSE, &expected));
  PetscCall(VecGetLocalSize(vec, &size));
  PetscCheck(size >= expected, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The %s has %" PetscInt_FMT " entries, and a local Vec of its DM has %" PetscInt_FMT
             "; use DMCreateLocalVector() and DMGlobalToLocal()",
             name, size, expected);
  PetscFunctionReturn(PETSC_SUCCESS);
}
