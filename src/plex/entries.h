/* The entries of a local Vec in the closures of some cells, with the order and the signs of DMPlexVecGetClosure(). They
   are not stored: a cell's points are expanded by a small table for each place and orientation. Nothing here is
   collective. */
#pragma once

#include "plex/topology.h"

typedef struct _n_Closures *Closures;

/* Of all the section's fields, one after the other, or, unless `only` is negative, of that one. *closures is NULL
   unless each cell has `size` entries. The section must not change while they are in use. */
PetscErrorCode ClosuresCreate(DM dm, PetscSection section, PetscInt only, int size, PetscInt numCells,
                              const PetscInt cells[], Closures *closures);

PetscBool ClosuresHaveSigns(Closures closures);

/* Some of each closure's entries: number k is the one at positions[k], and no position comes twice. A position is coded
   as an index, and its sign goes to the entry. */
typedef struct {
  int        count;
  const int *positions;
  const int *table; /* the index that stands for each entry of the Vec; NULL for its offset */
} ClosurePart;

/* indices[cell][k], coded as in interface/arguments.h, for `count` of the cells from the `first`. */
PetscErrorCode ClosuresList(Closures closures, const ClosurePart *part, PetscInt first, PetscInt count, int indices[]);

/* Gives a section without fields the symmetries that DMPlexCreateSection() gives a field of this element. */
PetscErrorCode SectionSetSymmetries(DM dm, PetscFE fe, PetscSection section);
