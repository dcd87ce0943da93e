/* The diagonal blocks of ceedpmg for several fields, and what stands in for their Schur complements. Every call is
   collective. */
#pragma once

#include <petscksp.h>

typedef enum { BLOCK_OWN, BLOCK_GIVEN, BLOCK_WEIGHTED } BlockKind; /* given: by the program's preconditioner form */

typedef struct {
  char     *name;
  IS        is;
  DM        dm;
  PetscBool isVector, continuous; /* the second: it is a continuous Lagrange field */

  PetscBool isFlux;    /* it is a vector that pressures eliminate by its diagonal, as in flux.h */
  PetscReal condition; /* of a flux's block beside its diagonal */

  /* Only for a field that is no vector; a flux has the first. */
  Mat       own, given; /* its blocks in the operator, and in another matrix for the preconditioner */
  PetscBool zero;       /* the first is */
  PetscBool diffuses;   /* the block that is used has derivatives */
  BlockKind kind;
  Mat       block;      /* what is inverted */
  Mat       laplacian;  /* whose inverse is added to that; may be NULL */
  Mat       convection; /* minus C of operator/schur.h; may be NULL */
  Mat       complement; /* an AIJ: the block with the fluxes eliminated, which then takes its place; may be NULL */
} FieldBlock;

/* The vector fields come first. */
PetscErrorCode FieldBlocksCreate(DM dm, PetscInt *count, FieldBlock *result[]);
PetscErrorCode FieldBlocksDestroy(PetscInt count, FieldBlock *fields[]);

/* Both matrices are shells, and may be one. */
PetscErrorCode FieldBlocksUpdate(Mat mat, Mat pmat, PetscInt count, FieldBlock fields[]);
