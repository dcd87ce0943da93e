/* The cells or facets of a DMPlex that this rank integrates over, so that each counts once on all ranks together. */
#pragma once

#include <petscdmplex.h>

typedef struct {
  /* What chooses them. Without a label: all cells, the facets on the boundary, or all facets of the side's cells.
     Without a side, a facet is seen from the cell that would be its first on one rank. It goes with that cell's owner,
     whichever ranks have it in their labels. */
  DMLabel   label, side; /* the second marks the cells from which facets are seen */
  PetscInt  value, sideValue;
  PetscBool onFaces;
  PetscInt  group;     /* with the value, tells selections that are filled together apart on all ranks */
  PetscBool likePETSc; /* takes what PETSc's residual does instead, overlap cells included */

  PetscInt  count, *points;
  PetscInt *cells, *faces; /* of facets: the cell from which each is seen, and which face of it that is */
  PetscInt *sides;         /* and where that cell stands in its support */
  PetscInt  orphan;        /* a facet that has no cell, and so is left out; or -1 */
  PetscBool twoSided;      /* some facet has two cells, and there is no side */
  PetscBool shared;        /* some point that the label has here is another rank's, or goes with another rank's cell */
} Selection;

/* Collective. Fills in what is chosen, at a cost in proportion to that. The ranks may give different numbers. */
PetscErrorCode SelectionFillAll(DM dm, PetscInt count, Selection selections[]);
PetscErrorCode SelectionDestroy(Selection *selection);

/* PETSc sees a facet from the first cell in its support. This puts the chosen cells there, or puts them back. */
PetscErrorCode SelectionSetFirst(DM dm, const Selection *selection, PetscBool first);
