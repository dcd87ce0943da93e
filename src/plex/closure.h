/* The sizes of a DM's local and global Vecs, and how their entries correspond. */
#pragma once

#include "sys/sys.h"
#include <petsc/private/sectionimpl.h>
#include <petscdmplex.h>

/* As PetscSectionGetDof() and PetscSectionGetConstraintDof(), but 0 outside the chart; for threads and long loops. */
static inline PetscInt CountOn(PetscSection section, PetscInt point)
{
  return point >= section->pStart && point < section->pEnd ? section->atlasDof[point - section->pStart] : 0;
}

static inline PetscInt CountConstrainedOn(PetscSection section, PetscInt point)
{
  return section->bc ? CountOn(section->bc, point) : 0;
}

/* The length on this rank of a local or a global Vec, which PETSc adds up again in each call. Collective where the DM
   has to make that section. */
PetscErrorCode PlexGetVecSize(DM dm, PetscBool global, PetscInt *size);
PetscErrorCode SectionGetSize(PetscSection section, PetscBool global, PetscInt *size);

/* An error if the Vec is too short for a local one, as a kernel would run past its end. */
PetscErrorCode CheckLocalVec(DM dm, Vec vec, const char name[]);

/* The name of an SF without a graph, which takes the place of a DM's section SF during a transfer of ours. */
#define STAND_IN_SF "CeedGenStandIn"
PetscBool IsStandInSF(PetscSF sf);

/* Collective. The global number of each entry of a local Vec, or -1. */
PetscErrorCode PlexListGlobalNumbers(DM dm, PetscLayout layout, PetscInt numbers[]);
