/* Where a DM keeps the unknowns of its cells: in its local Vecs, and in its global ones. */
#pragma once

#include "fe/element.h"
#include <petscdmplex.h>

/* The length on this rank of a local or a global Vec, which PETSc adds up again in each call. Collective where the DM
   has to make that section. */
PetscErrorCode PlexGetVecSize(DM dm, PetscBool global, PetscInt *size);

/* An error if the Vec is too short for a local one, as a kernel would run past its end. */
PetscErrorCode CheckLocalVec(DM dm, Vec vec, const char name[]);

/* Collective. The global number of each entry of a local Vec, or -1. */
PetscErrorCode PlexListGlobalNumbers(DM dm, PetscLayout layout, PetscInt numbers[]);

/* Some fields of the cells: all that they have, or, unless `only` is negative, just that one. */
typedef struct {
  PetscInt       only;
  int            count;
  const Element *elements;
  int *const    *indices; /* for each field: [cell][component][node], into a local Vec */
} ClosureFields;

/* Fills in the indices. *fits says whether each closure has just these fields. */
PetscErrorCode PlexReadClosures(DM dm, PetscInt numCells, const PetscInt cells[], const ClosureFields *fields,
                                PetscBool *fits);
