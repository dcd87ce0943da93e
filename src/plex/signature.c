#include "plex/signature.h"
#include "sys/map.h"
#include <petsc/private/petscimpl.h>
#include <petscdmplex.h>
#include <petscsf.h>

PetscErrorCode SignWord(Signature *signature, PetscInt64 word)
{
  PetscFunctionBegin;
  if (signature->count == signature->capacity) {
    signature->capacity = 2 * signature->capacity + 64;
    PetscCall(PetscRealloc(sizeof word * signature->capacity, &signature->words));
  }
  signature->words[signature->count++] = word;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SignObject(Signature *signature, void *object)
{
  return SignWord(signature, object ? ((PetscObject)object)->id : 0);
}

PetscErrorCode SignStratum(Signature *signature, DMLabel label, PetscInt value)
{
  const PetscInt *points;
  PetscInt        count;
  uint64_t        hash    = 0;
  IS              stratum = NULL;

  PetscFunctionBegin;
  if (label) PetscCall(DMLabelGetStratumIS(label, value, &stratum));
  if (stratum) {
    PetscCall(ISGetLocalSize(stratum, &count));
    PetscCall(ISGetIndices(stratum, &points));
    if (count) hash = HashBytes(0, points, sizeof *points * count);
    PetscCall(ISRestoreIndices(stratum, &points));
    PetscCall(ISDestroy(&stratum));
  }
  PetscCall(SignObject(signature, label));
  PetscCall(SignWord(signature, value));
  PetscCall(SignWord(signature, (PetscInt64)hash));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SignTopology(DM dm, Signature *signature)
{
  const PetscSF *seams;
  PetscSection   cones;
  PetscInt       counts[4];
  PetscSF        sf;

  PetscFunctionBegin;
  PetscCall(DMPlexGetConeSection(dm, &cones));
  PetscCall(SignObject(signature, cones));
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(SignObject(signature, sf));
  PetscCall(SignWord(signature, ((PetscObject)sf)->state));
  PetscCall(PetscSFGetGraph(sf, &counts[0], &counts[1], NULL, NULL));
  PetscCall(DMPlexGetChart(dm, NULL, &counts[2]));
  PetscCall(DMPlexGetIsoperiodicFaceSF(dm, &counts[3], &seams));
  for (int k = 0; k < 4; k++) PetscCall(SignWord(signature, counts[k]));
  for (PetscInt s = 0; s < counts[3]; s++) PetscCall(SignObject(signature, seams[s]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SignCoordinates(DM dm, Signature *signature)
{
  Vec     coordinates[2];
  DMField field;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateField(dm, &field));
  PetscCall(SignObject(signature, field));
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates[0]));
  PetscCall(DMGetCellCoordinatesLocal(dm, &coordinates[1]));
  for (int k = 0; k < 2; k++) {
    PetscCall(SignObject(signature, coordinates[k]));
    if (coordinates[k]) PetscCall(SignWord(signature, ((PetscObject)coordinates[k])->state));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool SignaturesAreEqual(const Signature *a, const Signature *b)
{
  return a->count == b->count && (!a->count || !memcmp(a->words, b->words, sizeof *a->words * a->count));
}

PetscErrorCode SignatureRefresh(MPI_Comm comm, DM dm, PetscErrorCode (*sign)(DM, Signature *), Signature *signature,
                                PetscErrorCode (*rebuild)(DM, void *), void *object)
{
  Signature now = {0};
  PetscBool same;

  PetscFunctionBegin;
  PetscCall(sign(dm, &now));
  same = SignaturesAreEqual(&now, signature);
  PetscCall(SignatureDestroy(&now));
  if (comm != PETSC_COMM_SELF) PetscCall(OnAllRanks(comm, &same));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SignatureDestroy(signature));
  PetscCall(rebuild(dm, object));
  PetscCall(sign(dm, signature));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SignatureDestroy(Signature *signature)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(signature->words));
  *signature = (Signature){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexGetAttached(DM dm, const char name[], size_t bytes, PetscErrorCode (*clear)(void *), void *address)
{
  void *created;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)dm, name, address));
  if (*(void **)address) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SharedAllocate(bytes, clear, &created));
  PetscCall(SharedAttach((PetscObject)dm, name, created));
  *(void **)address = created;
  PetscCall(Release(&created));
  PetscFunctionReturn(PETSC_SUCCESS);
}
