/* A sum over a region, as the output of a term. Its value is tested with the constant 1 on each cell, into an entry of
   that cell's own, so the order of the sum is fixed on every back end. Nothing here is collective. */
#pragma once

#include "form/term.h"

typedef struct {
  DofMap map;
  Buffer cells, parts; /* the sum of each cell, and on a device those of groups of cells */
} CellSums;

PetscErrorCode CellSumsCreate(const Region *region, CellSums *sums);
PetscErrorCode CellSumsDestroy(CellSums *sums);

static inline TermField CellSumsField(const CellSums *sums)
{
  return (TermField){EVAL_VALUE, 1, sums->map, sums->map->shapes};
}

/* A term is evaluated into `cells` between these two. */
PetscErrorCode CellSumsZero(const CellSums *sums);
PetscErrorCode CellSumsAddUp(const CellSums *sums, double *total);
