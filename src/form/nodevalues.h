/* Values at the nodes of a field, as the output of a term whose rule is those nodes. Nothing here is collective. */
#pragma once

#include "form/term.h"
#include "plex/projection.h"

typedef struct {
  DofMap    map; /* into a local Vec, with the entries that a cell does not set masked */
  PetscBool add;
  PetscInt  count;
  Buffer    offsets; /* of the entries that are set */
} NodeValues;

/* What the term's region must have: the cells that set something, ascending, for PetscFree(), and a rule. The field
   has been set up. A projection that adds has one stratum. */
PetscErrorCode NodeValuesChooseCells(Projector p, PetscInt field, Selection *cells, PetscQuadrature *nodes);

PetscErrorCode NodeValuesCreate(Projector p, PetscInt field, const Selection *cells, const Region *region, Cache *cache,
                                NodeValues *values);
PetscErrorCode NodeValuesDestroy(NodeValues *values);

static inline TermField NodeValuesField(const NodeValues *values)
{
  return (TermField){EVAL_NONE, values->map->components, values->map};
}

/* The term is evaluated into zeros of a local Vec's length. This takes those entries to the Vec. */
PetscErrorCode NodeValuesPut(const NodeValues *values, Buffer results, Vec local);
