#include "ds/sides.h"
#include <petsc/private/dmimpl.h>
#include <petsc/private/petscdsimpl.h>
#include <petscts.h>

PetscBool SideTakes(Side side, PetscDS ds, PetscInt field, PetscBool onFaces)
{
  if (!onFaces) return side != SIDE_ONLY_LEFT || ds->implicit[field];
  return side == SIDE_LEFT ? ds->implicit[field] : side != SIDE_RIGHT || !ds->implicit[field];
}

/* On facets PETSc takes all fields, if it has taken one on cells. */
static PetscBool PETScTakes(Side side, PetscDS ds, PetscInt field, PetscBool onFaces)
{
  for (PetscInt f = 0; f < ds->Nf; f++)
    if ((onFaces || f == field) && ds->implicit[f] != IsRight(side)) return PETSC_TRUE;
  return PETSC_FALSE;
}

PetscErrorCode DMGetSide(DM dm, PetscBool right, PetscErrorCode (*ours)(DM, PetscReal, Vec, Vec, void *), Side *side)
{
  PetscErrorCode (*local)(DM, PetscReal, Vec, Vec, void *) = NULL;
  TSIFunctionFn   *left                                    = NULL;
  TSRHSFunctionFn *outer                                   = NULL;
  void            *context;
  PetscBool        plex;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &plex));
  if (plex && dm->dmts) PetscCall(DMTSGetIFunction(dm, &left, NULL));
  if (plex && dm->dmts) PetscCall(DMTSGetRHSFunction(dm, &outer, NULL));
  if (outer) PetscCall(DMTSGetRHSFunctionLocal(dm, &local, &context));
  *side = right ? (left ? SIDE_RIGHT : SIDE_ONLY_RIGHT) : local == ours ? SIDE_LEFT : SIDE_ONLY_LEFT;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IsMoved(Side side, PetscDS ds, PetscWeakForm wf, PetscFormKey key, PetscBool onFaces,
                              PetscBool *moved)
{
  PetscBdPointFn **onFacets[2];
  PetscPointFn   **onCells[2];
  PetscInt         n[2] = {0, 0};

  PetscFunctionBegin;
  *moved = key.field < ds->Nf && ds->disc[key.field] && ds->disc[key.field]->classid == PETSCFE_CLASSID &&
           SideTakes(side, ds, key.field, onFaces) != PETScTakes(side, ds, key.field, onFaces);
  if (*moved && onFaces)
    PetscCall(
        PetscWeakFormGetBdResidual(wf, key.label, key.value, key.field, 0, &n[0], &onFacets[0], &n[1], &onFacets[1]));
  else if (*moved)
    PetscCall(PetscWeakFormGetResidual(wf, key.label, key.value, key.field, SideGetPart(side, PETSC_FALSE), &n[0],
                                       &onCells[0], &n[1], &onCells[1]));
  *moved = n[0] || n[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FindMovedTerm(DM dm, Side side, PetscBool onFaces, char name[TERM_NAME_BYTES])
{
  PetscBool moved = PETSC_FALSE;

  PetscFunctionBegin;
  *name = 0;
  if (side == SIDE_ONLY_LEFT || !dm->Nds) PetscFunctionReturn(PETSC_SUCCESS);
  for (const DMSpace *r = dm->probs; r < dm->probs + dm->Nds && !onFaces; r++)
    for (PetscInt f = 0; f < r->ds->Nf && !moved; f++) {
      PetscCall(IsMoved(side, r->ds, r->ds->wf, (PetscFormKey){r->label, r->label != NULL, f}, PETSC_FALSE, &moved));
      if (moved)
        PetscCall(PetscSNPrintf(name, TERM_NAME_BYTES, "the %s field %" PetscInt_FMT,
                                IsRight(side) ? "right-hand side of the implicit" : "residual of the explicit", f));
    }
  for (DSBoundary b = dm->probs->ds->boundary; b && onFaces; b = b->next)
    for (PetscInt v = 0; v < b->Nv && !moved && b->type & DM_BC_NATURAL; v++) {
      PetscCall(
          IsMoved(side, dm->probs->ds, b->wf, (PetscFormKey){b->label, b->values[v], b->field}, PETSC_TRUE, &moved));
      if (moved) PetscCall(PetscSNPrintf(name, TERM_NAME_BYTES, "the term of the condition %.100s", b->name));
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}
