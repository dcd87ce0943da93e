/* The two ends of a map into a level of an edge or a face element, on the cells that both levels have. */
#pragma once

#include "form/writers.h"

typedef struct {
  DofMap      map;
  Numbering   numbering;
  IndexSource source; /* in the map's order; the target's are those of the writers */
  NodeGrid    grid;
} End;

typedef struct {
  Writers writers;
  End     ends[2];
} Ends;

/* Collective. The struct must stay where it is. */
PetscErrorCode EndsCreate(const FormLevel *from, const FormLevel *to, Ends *ends);
PetscErrorCode EndsDestroy(Ends *ends);

/* The element's number for an entry of the map. */
static inline int FunctionOf(const End *end, int entry)
{
  return end->map->positions ? end->map->positions[entry] : entry;
}

/* As TabulateTransfer(). */
PetscErrorCode TabulateBetweenLevels(const FormLevel *from, const FormLevel *to, double *matrix[]);
