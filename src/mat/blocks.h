/* The inverses of a shell's point blocks, which never leave the back end. */
#pragma once

#include <petscmat.h>

typedef struct _n_InverseBlocks *InverseBlocks; /* shared */

#define INVERSE_KEY "CeedGenInverseBlocks" /* on a PCPBJACOBI that has them */

/* *result is NULL unless the Mat is a shell whose blocks are its nodes, and all of them are regular. */
PetscErrorCode MatCeedGenInvertBlocks(Mat mat, InverseBlocks *result);

/* Starts to compile the kernels for the blocks of a shell that has a term. */
PetscErrorCode MatCeedGenAnnounceBlocks(Mat mat);

/* Blocks of one row, with these inverses. *result is NULL unless the Mat is a shell whose kernels reach its Vecs. */
PetscErrorCode MatCeedGenWrapInverse(Mat mat, Vec inverses, InverseBlocks *result);

PetscErrorCode InverseBlocksApply(InverseBlocks inverse, PetscBool transpose, Vec x, Vec y);

/* One pass that makes a correction, gain B r + decay d. */
typedef struct {
  Vec       r, d, x, copy; /* the last gets r; it and x may be NULL */
  PetscReal gain, decay;
  PetscBool hasD, keep;    /* d is read; it gets the correction */
  PetscBool hasX, addsOld; /* x gets the correction, plus what it had, plus the old d */
} Relaxation;

PetscErrorCode InverseBlocksRelax(InverseBlocks inverse, const Relaxation *step);

/* Borrowed: a Vec for each column of the blocks. */
const Vec *InverseBlocksGetColumns(InverseBlocks inverse, int *size);
