/* Random numbers, in the same sequence on every machine. */
#pragma once

#include <petscvec.h>

typedef struct {
  uint64_t state;
} TestRandom;

PetscInt       TestRandomBelow(TestRandom *random, PetscInt n);
PetscReal      TestRandomReal(TestRandom *random); /* in (-1, 1) */
PetscErrorCode TestRandomFill(TestRandom *random, Vec v);
