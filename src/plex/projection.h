/* Where PETSc's projection of functions calls them, and the entries of a local Vec that each call sets. This is for
   fields whose unknowns are their values at nodes. Nothing here is collective. */
#pragma once

#include "fe/element.h"
#include "plex/coordinates.h"
#include "plex/signature.h"
#include <petscds.h>

/* As DMProjectFunctionLabelLocal() takes them; all are borrowed. Without a label it is on all cells. */
typedef struct {
  DMLabel         label;
  PetscInt        numValues;
  const PetscInt *values;
  PetscInt        numComponents;
  const PetscInt *components;
  InsertMode      mode;
  PetscBool       addCells; /* the label gets a cell beside each of its points, as that of a boundary condition does */
} Projection;

static inline PetscBool ProjectionAdds(const Projection *projection)
{
  return projection->mode == ADD_VALUES || projection->mode == ADD_ALL_VALUES;
}

/* All that the entries depend on. */
PetscErrorCode SignProjection(DM dm, const Projection *projection, Signature *signature);

typedef struct {
  Shared      shared;
  DM          dm;
  Projection  projection;
  PetscInt64  numCells; /* that it visits */
  PetscInt    firstCell;
  PetscDS     ds;       /* whose fields it projects; NULL without cells */
  const char *obstacle; /* NULL, or why it cannot do as PETSc does, to follow "because" */

  struct Stratum *strata;
  struct Target  *targets; /* of each field */
} * Projector;

/* The DM must have its coordinate field. */
PetscErrorCode ProjectorCreate(DM dm, const Projection *projection, Projector *projector);

/* Prepares a field of the PetscDS, unless it meets an obstacle. *element is borrowed, and may be NULL. */
PetscErrorCode ProjectorSetUpField(Projector p, PetscInt field, const Element **element);

/* One field on one cell. */
typedef struct {
  PetscInt cell, field;
  int      numNodes, width;
  int     *offsets; /* [component][node]: in the Vec, or -1 */

  const CellCoordinates *x;
  const double          *coordinates;
} ProjectedCell;

/* With zeros beyond the DM's dimension. */
void ProjectedCellLocate(const ProjectedCell *cell, int node, double x[3]);

typedef PetscErrorCode ProjectedCellFn(const ProjectedCell *cell, void *context);

/* Visits some prepared fields on each cell, in PETSc's order. With `once` it goes backwards, leaves each entry only
   where it is set last, and skips the cells that then have none. */
PetscErrorCode ProjectorVisit(Projector p, PetscInt count, const PetscInt fields[], PetscBool once,
                              ProjectedCellFn *visit, void *context);
