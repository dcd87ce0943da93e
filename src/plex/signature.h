/* A list of numbers that changes when something that was derived from a DM goes stale. Start from {0}. */
#pragma once

#include <petscdm.h>

typedef struct {
  int         count, capacity;
  PetscInt64 *words;
} Signature;

PetscErrorCode SignWord(Signature *signature, PetscInt64 word);

/* Its identity. It may be NULL. */
PetscErrorCode SignObject(Signature *signature, void *object);

/* The points with this value. A label's state would not do: PETSc changes it whenever it inserts boundary values. */
PetscErrorCode SignStratum(Signature *signature, DMLabel label, PetscInt value);

/* The mesh's points, and how the ranks share them. */
PetscErrorCode SignTopology(DM dm, Signature *signature);

/* Collective where the DM has yet to make its local coordinates or its coordinate field. */
PetscErrorCode SignCoordinates(DM dm, Signature *signature);

PetscBool SignaturesAreEqual(const Signature *a, const Signature *b);

/* Replaces the signature by the present one. Destroy it during work that can fail, so that it matches nothing. */
PetscErrorCode SignatureUpdate(DM dm, PetscErrorCode (*sign)(DM, Signature *), Signature *signature, PetscBool *same);
PetscErrorCode SignatureDestroy(Signature *signature);

/* Lends the Shared struct that the DM keeps under this name. It starts as zeros. */
PetscErrorCode PlexKeep(DM dm, const char name[], size_t bytes, PetscErrorCode (*clear)(void *), void *address);
