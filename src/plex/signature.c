#include "plex/signature.h"
#include <petsc/private/sectionimpl.h>
#include <petscdmplex.h>
#include <petscsf.h>

void SignObject(Signature *signature, void *object)
{
  SignWord(signature, object ? ((PetscObject)object)->id : 0);
}

void SignState(Signature *signature, void *object)
{
  SignObject(signature, object);
  SignWord(signature, object ? ((PetscObject)object)->state : 0);
}

void SignSection(Signature *signature, PetscSection section)
{
  const PetscInt64 count = section && section->atlasOff ? section->pEnd - section->pStart : 0, samples = 16;

  SignObject(signature, section);
  SignWord(signature, count);
  for (PetscInt64 k = 0; k <= samples && count > 0; k++) {
    SignWord(signature, section->atlasOff[k * (count - 1) / samples]);
    SignWord(signature, section->atlasDof[k * (count - 1) / samples]);
  }
}

/* A label that changes a stratum makes a new IS for it, or shortens it, so the hash is kept on the IS. */
static PetscErrorCode SignPoints(Signature *signature, DMLabel label, IS stratum)
{
  struct {
    Shared    shared;
    Signature origin, points;
  } * known;
  const PetscInt *points;
  PetscInt        count;
  Signature       origin = 0;

  PetscFunctionBegin;
  PetscCall(ISGetLocalSize(stratum, &count));
  if (!count) PetscFunctionReturn(PETSC_SUCCESS);
  SignState(&origin, label);
  SignWord(&origin, count);
  PetscCall(SharedGetOn(stratum, "CeedGenSignature", NULL, &known));
  if (known->origin != origin) {
    PetscCall(ISGetIndices(stratum, &points));
    known->points = HashBytes(0, points, sizeof *points * count);
    known->origin = origin;
    PetscCall(ISRestoreIndices(stratum, &points));
  }
  SignWord(signature, (PetscInt64)known->points);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SignStratum(Signature *signature, DMLabel label, PetscInt value)
{
  IS stratum = NULL;

  PetscFunctionBegin;
  if (label) PetscCall(DMLabelGetStratumIS(label, value, &stratum));
  if (stratum) PetscCall(SignPoints(signature, label, stratum));
  PetscCall(ISDestroy(&stratum));
  SignObject(signature, label);
  SignWord(signature, value);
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
  SignState(signature, cones);
  PetscCall(DMGetPointSF(dm, &sf));
  SignState(signature, sf);
  PetscCall(PetscSFGetGraph(sf, &counts[0], &counts[1], NULL, NULL));
  PetscCall(DMPlexGetChart(dm, NULL, &counts[2]));
  PetscCall(DMPlexGetIsoperiodicFaceSF(dm, &counts[3], &seams));
  for (int k = 0; k < 4; k++) SignWord(signature, counts[k]);
  for (PetscInt s = 0; s < counts[3]; s++) SignObject(signature, seams[s]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SignCoordinates(DM dm, Signature *signature)
{
  Vec     coordinates[2];
  DMField field;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateField(dm, &field));
  SignObject(signature, field);
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates[0]));
  PetscCall(DMGetCellCoordinatesLocal(dm, &coordinates[1]));
  for (int k = 0; k < 2; k++) SignState(signature, coordinates[k]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SignatureRefresh(MPI_Comm comm, DM dm, PetscErrorCode (*sign)(DM, Signature *), Signature *signature,
                                PetscErrorCode (*rebuild)(DM, void *), void *object)
{
  Signature now = 0;
  PetscBool same;

  PetscFunctionBegin;
  PetscCall(sign(dm, &now));
  same = now == *signature;
  if (comm != PETSC_COMM_SELF) PetscCall(OnAllRanks(comm, &same));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  *signature = now = 0;
  PetscCall(rebuild(dm, object));
  PetscCall(sign(dm, &now)); /* a rebuild may make what is signed */
  *signature = now;
  PetscFunctionReturn(PETSC_SUCCESS);
}
