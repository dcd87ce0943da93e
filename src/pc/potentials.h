/* The potentials of a level of edge or face elements: the space whose gradients or curls only the mass term sees. Every
   call is collective. */
#pragma once

#include "pc/hierarchy.h"

/* Start from {0}. */
typedef struct {
  Family    family;
  FormLevel field;
  Mat       map;   /* the discrete gradient or curl; matrix-free */
  Mat       mat;   /* map^T A map; matrix-free */
  Vec       sizes; /* the order of A's diagonal around each */
  PetscInt  idle;  /* the unknowns that the mass does not reach, or only with round-off; they get a large diagonal */
  PetscInt  cut;   /* those that cutcells.h solves for */
  PetscReal sign;  /* of the mass, where it is largest; 0 if all are idle */
  PetscBool waves; /* the mass has the other sign than the level's diagonal, at least in places */
  PetscBool plain; /* both are positive, and the mass is nowhere near the other terms' round-off */
} Potentials;

/* Makes them, and starts to compile their kernels; also the one for assembly, if asked. */
PetscErrorCode PotentialsAnnounce(const MultigridLevel *level, PetscBool assembled, Potentials *potentials);

/* Makes them if need be, and gives them the level's present coefficients. */
PetscErrorCode PotentialsUpdate(const MultigridLevel *level, Potentials *potentials);
PetscErrorCode PotentialsDestroy(Potentials *potentials);
