/* Points that lie anywhere in the cells of a domain, sorted by cell. A cloud never changes once it is built. */
#pragma once

#include "operator/domain.h"

typedef struct {
  Shared   shared;
  PetscInt count;
  Buffer   starts;      /* [cell + 1]: of its points among the sorted ones */
  Buffer   origins;     /* [point]: its number as it was given, which data at the points follow */
  Buffer   coordinates; /* [point][dim], on the reference cell */

  /* The work of a kernel that adds: no empty cell, and a full one in several pieces. */
  Buffer pieces;      /* [piece][cell, start, end] */
  int   *firstPieces; /* [cell + 1], on the host */
} * Cloud;

/* From the counts of the cells, and the PointPlace and the coordinates of each point, as vector/locate.h leaves them.
   Without points, those may be NULL. */
PetscErrorCode CloudCreate(Domain domain, PetscInt count, Buffer counts, Buffer places, Buffer coordinates,
                           Cloud *result);
