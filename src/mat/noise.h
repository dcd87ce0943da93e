/* A Vec with no pattern, to probe a matrix with. VecSetRandom() would start cuRAND. */
#pragma once

#include <petscvec.h>

/* Values in (-1, 1) that depend only on the global index. */
PetscErrorCode VecSetNoise(Vec v);
