/* Which weak forms have kernels. */
#pragma once

#include <petscdm.h>
#include <petscds.h>

/* SUPPORTED, which is 0, or what has no kernel. */
typedef enum {
  SUPPORTED,
  UNSUPPORTED_FIELDS,
  UNSUPPORTED_VOLUMES,
  UNSUPPORTED_COHESIVE,
  UNSUPPORTED_ANCHORS,
  UNSUPPORTED_ELEMENT,
  UNSUPPORTED_HESSIANS,
  UNSUPPORTED_QUADRATURE,
  UNSUPPORTED_ROTATION,
  UNSUPPORTED_ROTATED_SUM,
  UNSUPPORTED_CLOSURE,
  UNSUPPORTED_COORDINATES,
  UNSUPPORTED_FLAT_CELLS,
  UNSUPPORTED_AUXILIARY,
  UNSUPPORTED_PRECONDITIONER,
  UNSUPPORTED_GHOST_CELLS,
  UNSUPPORTED_FIELD_COUNT,
  UNSUPPORTED_PRINTING
} Support;

/* These leave *unsupported alone if they find nothing. */
PetscErrorCode CheckElements(PetscDS ds, PetscInt dim, PetscInt embed, Support *unsupported);
PetscErrorCode CheckForm(DM dm, Support *unsupported);

/* To follow "there is no kernel for"; NULL if it is supported. */
const char *SupportGetText(Support unsupported);

/* Collective. The text for the last in the list that any rank has; NULL if there is none. */
PetscErrorCode AgreeOnSupport(DM dm, Support unsupported, const char **why);

/* The matrix [embed][embed] that turns vector components from the local basis to the global one, or NULL. */
PetscErrorCode GetRotation(DM dm, const double **rotation);
