/* The only field of a DM, at its own degree or at a lower one; or another element on its cells. */
#pragma once

#include "fe/family.h"
#include "form/form.h"
#include "plex/degree.h"

typedef struct {
  Form          form;
  DM            dm; /* the one with the field at its own degree */
  PetscFE       fe;
  int           frame; /* if that is NULL, the degree of the functions of fe/frame.h */
  LowerUnknowns lower; /* at the field's own degree, all but `wholeNodes` is NULL */
} FormLevel;

/* Collective. A degree of 0 is the field's own. */
PetscErrorCode FormLevelCreate(DM dm, PetscInt degree, const Backend *backend, FormLevel *level);

/* Collective. Beside an edge or a face element, as for LowerUnknownsCreateOnClosure(). */
PetscErrorCode FormLevelCreateOfFamily(DM dm, Family family, PetscBool constrained, const Backend *backend,
                                       FormLevel *level);
PetscErrorCode FormLevelDestroy(FormLevel *level);

static inline Space FormLevelGetSpace(const FormLevel *level)
{
  return level->form.numberings[IN]->space;
}

/* Not collective. The cells of this rank on which both levels have their element, whether or not an operator has them,
   for PetscFree(). */
PetscErrorCode FormLevelsListCells(const FormLevel *a, const FormLevel *b, PetscInt *count, PetscInt *cells[]);

/* Not collective. The field on some cells. A map that is bound to their region has only its global operand. */
PetscErrorCode FormLevelCreateMap(const FormLevel *level, PetscInt count, const PetscInt cells[], Region *bound,
                                  DofMap *map);
