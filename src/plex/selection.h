/* The cells or facets of a DMPlex that this rank integrates over, so that each counts once on all ranks together. */
#pragma once

#include <petscdmplex.h>

typedef struct {
  /* What chooses them. Without a label: all cells, the facets on the boundary, or all facets of the side's cells. */
  DMLabel   label, side; /* the second marks the cells from which facets are seen */
  PetscInt  value, sideValue;
  PetscBool onFaces;

  PetscInt  count, *points;
  PetscInt *cells, *faces; /* of facets: the cell from which each is seen, and which face of it that is */
  PetscBool twoSided;      /* some facet has two cells, and there is no side */
} Selection;

/* Collective. Fills in what is chosen. */
PetscErrorCode SelectionFill(DM dm, Selection *selection);
PetscErrorCode SelectionDestroy(Selection *selection);
