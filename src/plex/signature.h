/* A hash of the identities and states that something was derived from, which changes when that goes stale. Start from
   0, which matches nothing. */
#pragma once

#include "sys/map.h"
#include <petscdm.h>

typedef uint64_t Signature;

static inline void SignWord(Signature *signature, PetscInt64 word)
{
  *signature = HashBytes(*signature, &word, sizeof word);
}

/* Its identity; and that with its state. It may be NULL. */
void SignObject(Signature *signature, void *object);
void SignState(Signature *signature, void *object);

/* A section has no state, so a few of its points tell whether it was reset and filled again. */
void SignSection(Signature *signature, PetscSection section);

/* The points with this value. A label's state would not do: PETSc changes it whenever it inserts boundary values. */
PetscErrorCode SignStratum(Signature *signature, DMLabel label, PetscInt value);

/* The mesh's points, and how the ranks share them. */
PetscErrorCode SignTopology(DM dm, Signature *signature);

/* Collective where the DM has yet to make its local coordinates or its coordinate field. */
PetscErrorCode SignCoordinates(DM dm, Signature *signature);

/* Collective on comm. Rebuilds the object if its signature is not the DM's present one on some rank. After a failure
   it matches nothing. */
PetscErrorCode SignatureRefresh(MPI_Comm comm, DM dm, PetscErrorCode (*sign)(DM, Signature *), Signature *signature,
                                PetscErrorCode (*rebuild)(DM, void *), void *object);
