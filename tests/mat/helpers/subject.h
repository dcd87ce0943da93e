/* A Mat that is modified and read alike to an AIJ. Every call is collective. */
#pragma once

#include "support/compare.h"

/* The system's P as it is being modified, and what has been made from it and must follow. */
typedef struct {
  TestSystem *system;
  TestPair    pair;
  PetscBool   assembled; /* a modification has needed entries */
  PetscInt    fields[2]; /* of the submatrices */
  IS          rows, columns;
  Mat         converted, diagonal_block, coupling_block, arbitrary_block;
  PC          block_jacobi[2];
} TestSubject;

/* Holds every reader against AIJ. */
PetscErrorCode TestSubjectRead(TestSubject *subject);
/* Destroys what was made from the pair. */
PetscErrorCode TestSubjectForget(TestSubject *subject);
/* Strict unless the problem is not, or the coming operation or an earlier one needs entries. */
PetscErrorCode TestSubjectSetStrict(TestSubject *subject, PetscBool needs_entries);
/* Applies `steps` modifications in a random order (0: each once), and after each holds every reader against AIJ.
   `-modifications a,b,...` gives the sequence instead, and `-readers a,b,...` keeps only those. */
PetscErrorCode TestCheckOperations(TestSystem *system, PetscInt steps);
