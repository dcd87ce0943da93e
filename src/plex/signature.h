/* A list of numbers that changes when something that was derived from a DM goes stale. Start from {0}. */
#pragma once

#include "sys/sys.h"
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

/* Collective on comm. Rebuilds the object if its signature is not the DM's present one on some rank. After a failure
   it matches nothing. */
PetscErrorCode SignatureRefresh(MPI_Comm comm, DM dm, PetscErrorCode (*sign)(DM, Signature *), Signature *signature,
                                PetscErrorCode (*rebuild)(DM, void *), void *object);
PetscErrorCode SignatureDestroy(Signature *signature);

/* Lends the Shared struct that the DM keeps under this name. It starts as zeros. */
PetscErrorCode PlexGetAttached(DM dm, const char name[], size_t bytes, PetscErrorCode (*clear)(void *), void *address);
