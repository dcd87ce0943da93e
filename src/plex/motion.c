#include "plex/motion.h"
#include "plex/signature.h"
#include <petsc/private/dmfieldimpl.h>
#include <petsc/private/dmimpl.h>
#include <petscdmplex.h>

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

typedef struct {
  Shared        shared;
  Signature     coordinates;
  PetscObjectId field; /* the last one that was found to hold the DM's coordinates */
} * Motion;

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

PetscErrorCode PlexFieldHoldsCoordinates(DM dm, PetscBool *holds)
{
  DMField field = dm->coordinates[0].field;

  PetscFunctionBegin;
  *holds = PETSC_FALSE;
  if (field && FIELD_LAYOUT_IS_KNOWN) PetscCall(PetscObjectTypeCompare((PetscObject)field, DMFIELDDS, holds));
  if (!*holds) PetscFunctionReturn(PETSC_SUCCESS);
  const FieldData *data = field->data;

  *holds = data->values == dm->coordinates[0].xl && data->cellValues == dm->coordinates[1].xl && !data->field;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It hangs on the index sets of all cells and of all facets. */
PetscErrorCode PlexSwapCachedGeometry(DM dm, PetscObjectList lists[2])
{
  PetscInt depth;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepth(dm, &depth));
  for (int height = 0; height < 2; height++) {
    const PetscObjectList other = lists[height];
    IS                    points;

    PetscCall(DMGetStratumIS(dm, "depth", depth - height, &points));
    if (!points) continue;
    lists[height]                = ((PetscObject)points)->olist;
    ((PetscObject)points)->olist = other;
    PetscCall(ISDestroy(&points));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FollowMove(DM dm, void *motion)
{
  PetscObjectList cached[2] = {NULL, NULL};
  PetscBool       leftOver;

  PetscFunctionBegin;
  PetscCall(IsLeftOver(dm, motion, &leftOver)); /* notes a new field */
  PetscCall(PlexSwapCachedGeometry(dm, cached));
  for (int height = 0; height < 2; height++) PetscCall(PetscObjectListDestroy(&cached[height]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexFollowCoordinates(DM dm)
{
  PetscBool leftOver;
  Motion    motion;

  PetscFunctionBegin;
  PetscCall(SharedGetOn(dm, "CeedGenMotion", NULL, &motion));
  PetscCall(IsLeftOver(dm, motion, &leftOver));
  if (leftOver) PetscCall(PetscInfo(dm, "The mesh has new coordinates, so its coordinate field is made again\n"));
  if (leftOver) PetscCall(DMSetCoordinateField(dm, NULL));
  PetscCall(SignatureRefresh(PETSC_COMM_SELF, dm, SignCoordinates, &motion->coordinates, FollowMove, motion));
  PetscFunctionReturn(PETSC_SUCCESS);
}
