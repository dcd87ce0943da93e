/* PETSc's hash table, from addresses to sizes or counts. A missing key gives 0. */
#pragma once

#include <petsc/private/hashmap.h>

/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it loses track of the table's growth */
PETSC_HASH_MAP(HMapPointer, const void *, size_t, PetscHashPointer, PetscHashEqual, 0)
