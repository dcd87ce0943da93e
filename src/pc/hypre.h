/* The auxiliary matrices of hypre's AMS and ADS. */
#pragma once

#include "form/level.h"
#include <petscpc.h>

/* On a PCHYPRE, once anyone has given it a discrete gradient. */
#define HYPRE_GRADIENT_KEY "CeedGenHasGradient"

typedef struct {
  Shared    shared;
  PetscBool ours;
} HypreNote;

/* Collective. Before each set-up. AMS or ADS gets all that it needs for this field, unless the program has given it a
 * discrete gradient. Nothing happens to any other PC. */
PetscErrorCode PCHYPRESetLevel(PC pc, const FormLevel *field);

/* The same if the PC's DM has one field, of an edge or a face element, and the size of its matrix. */
PetscErrorCode PCHYPRESetField(PC pc);

/* Makes the PC ADS or AMS, where PETSc has hypre. It takes itself for symmetric. */
PetscErrorCode PCSetHypreAuxiliary(PC pc, PetscBool ads);
