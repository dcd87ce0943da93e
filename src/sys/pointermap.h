/* PETSc's hash table, from addresses to sizes or counts. A missing key gives 0. */
#pragma once

#include <petsc/private/hashmap.h>

PETSC_HASH_MAP(HMapPointer, const void *, size_t, PetscHashPointer, PetscHashEqual, 0)
