/* The coordinates of a DMPlex on the cells of a domain. */
#pragma once

#include "fe/basis.h"
#include "operator/domain.h"
#include <petscdmplex.h>

typedef struct {
  Basis                 basis;
  int                   embed;
  double               *values; /* [cell][component][node] */
  struct _n_MeshValues *mesh;   /* where they are read from, while there is no such array */
} CellCoordinates;

/* With their basis on any rule. They have neither values nor a mesh if they are no Lagrange field; or, with
   `likeField`, if at the rule's last point they are not those of DMGetCoordinateField(), which must have been called.
   The list of cells is borrowed. */
PetscErrorCode PlexOpenCoordinates(DM dm, PetscInt numCells, const PetscInt cells[], Rule rule, PetscBool likeField,
                                   CellCoordinates *result);

/* A CellsFn, whose context is the CellCoordinates. */
PetscErrorCode CellCoordinatesRead(void *coordinates, PetscInt first, PetscInt count, void *values, PetscBool *stop);

/* Opens them, and reads the values of all cells. */
PetscErrorCode PlexReadCoordinates(DM dm, Domain domain, Rule rule, CellCoordinates *result);
PetscErrorCode CellCoordinatesDestroy(CellCoordinates *coordinates);
