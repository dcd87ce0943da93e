/* PETSc makes a DM's coordinate field once, around the Vec of that moment, and keeps the geometry of its first
   integration. Both outlive a move of the mesh. */
#include "plex/plex.h"
#include "plex/signature.h"
#include <petsc/private/dmfieldimpl.h>
#include <petsc/private/dmimpl.h>

/* What a DMFIELDDS holds. PETSc has no function that gives its Vecs. */
typedef struct {
  PetscBool    manyFields;
  PetscInt     height, field;
  PetscObject *elements;
  Vec          values;
  DM           cellDM;
  PetscObject *cellElements;
  Vec          cellValues;
} FieldData;

#define FIELD_LAYOUT_IS_KNOWN PETSC_VERSION_LT(3, 27, 0)

typedef struct {
  Shared        shared;
  Signature     coordinates;
  PetscObjectId field; /* the last one that was found to hold the DM's coordinates */
} * Motion;

static PetscErrorCode MotionClear(void *object)
{
  return SignatureDestroy(&((Motion)object)->coordinates);
}

/* A field is left over if it holds what were once the DM's coordinates, and only the DM refers to it. PETSc names its
   local coordinates, and a Vec that a program duplicates from them has no name. */
static PetscErrorCode IsLeftOver(DM dm, Motion motion, PetscBool *leftOver)
{
  DMField          field  = dm->coordinates[0].field;
  PetscObject      object = (PetscObject)field;
  const FieldData *data;
  Vec              values, cellValues;

  PetscFunctionBegin;
  *leftOver = PETSC_FALSE;
  PetscCall(DMGetCoordinatesLocal(dm, &values));
  PetscCall(DMGetCellCoordinatesLocal(dm, &cellValues));
  if (field && FIELD_LAYOUT_IS_KNOWN) PetscCall(PetscObjectTypeCompare(object, DMFIELDDS, leftOver));
  if (!*leftOver) PetscFunctionReturn(PETSC_SUCCESS);
  data = field->data;
  if (data->values == values && (!data->cellValues || data->cellValues == cellValues)) {
    motion->field = object->id;
    *leftOver     = PETSC_FALSE;
  } else {
    PetscCall(PetscStrcmp(((PetscObject)data->values)->name, "coordinates", leftOver));
    *leftOver = (*leftOver || object->id == motion->field) && object->refct == 1;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It hangs on the index sets of all cells and of all facets. */
static PetscErrorCode DropKeptGeometry(DM dm)
{
  PetscInt depth;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepth(dm, &depth));
  for (PetscInt height = 0; height < 2; height++) {
    IS points;

    PetscCall(DMGetStratumIS(dm, "depth", depth - height, &points));
    if (points) PetscCall(PetscObjectListDestroy(&((PetscObject)points)->olist));
    PetscCall(ISDestroy(&points));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexFollowCoordinates(DM dm)
{
  PetscBool leftOver, same;
  Motion    motion;

  PetscFunctionBegin;
  PetscCall(PlexKeep(dm, "CeedGenMotion", sizeof *motion, MotionClear, &motion));
  PetscCall(IsLeftOver(dm, motion, &leftOver));
  if (leftOver) PetscCall(PetscInfo(dm, "The mesh has new coordinates, so its coordinate field is made again\n"));
  if (leftOver) PetscCall(DMSetCoordinateField(dm, NULL));
  PetscCall(SignatureUpdate(dm, SignCoordinates, &motion->coordinates, &same));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(IsLeftOver(dm, motion, &leftOver)); /* notes a new field */
  PetscCall(DropKeptGeometry(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
