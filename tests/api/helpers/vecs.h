/* Vecs that live until the end of the case, and Vecs as plain arrays. */
#pragma once

#include "case.h"

/* Both are random. The first is parallel, and of the type of -dm_vec_type. */
PetscErrorCode CreateRandomVec(PetscInt localSize, Vec *v);
PetscErrorCode CreateRandomVecLike(Vec like, Vec *v);
/* The whole of a Vec, even of a sequential one, is its parts on all the ranks, one after the other. */
PetscErrorCode GetWholeRange(Vec v, PetscInt *start, PetscInt *total);
PetscErrorCode GatherWhole(Vec v, PetscReal *whole[]);
/* Adds up `whole` over the ranks, in place, and adds this rank's part of it to v. */
PetscErrorCode AddWhole(PetscReal whole[], Vec v);
/* A Vec with a copy of these local values. */
PetscErrorCode CreateVecFromArray(PetscInt localSize, const PetscReal values[], Vec *v);
