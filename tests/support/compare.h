/* Holding a Mat against PETSc's assembled one. Every call is collective, and a NaN fails every comparison. */
#pragma once

#include "problem.h"

#define TEST_TOLERANCE 1e-11

PetscErrorCode TestFillNaN(Vec v);
/* The largest absolute value, or infinity if there is a NaN. */
PetscErrorCode TestLargest(Vec v, PetscReal *largest);
/* Entries agree to the tolerance times `scale` or the largest expected entry, whichever is more. */
PetscErrorCode TestCompareVecs(const char *what, Vec found, Vec expected, PetscReal scale);
/* Two AIJ matrices; their patterns may differ. */
PetscErrorCode TestCompareEntries(const char *what, Mat found, Mat expected, PetscReal scale);
PetscErrorCode TestLargestEntry(Mat aij, PetscReal *largest);

/* A Mat that is part of a larger one is judged on that one's `scale`; otherwise pass 0. */
PetscErrorCode TestCheckProduct(const char *what, TestRandom *random, TestPair pair, PetscBool transpose,
                                PetscReal scale);
PetscErrorCode TestCheckDiagonal(const char *what, TestPair pair, PetscReal scale);
/* Product, transpose, diagonal and conversion. */
PetscErrorCode TestCheckPair(const char *what, TestRandom *random, TestPair pair);
/* That, for each Mat that the Jacobian routine fills; and for a SCALED form, each block relative to itself. */
PetscErrorCode TestCheckSystem(const char *what, TestSystem *system);
PetscErrorCode TestCheckBlocks(TestSystem *system, TestPair pair);
