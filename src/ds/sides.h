/* A TS solves F(t, u, u_t) = G(t, u). Each term of a weak form goes to one side: on cells by the call that has set it,
   and on facets by whether its field is implicit. PETSc goes by the field on cells, and puts facets on both sides.
   Nothing here is collective. */
#pragma once

#include <petscdm.h>
#include <petscds.h>

/* The first is also the residual of a SNES. */
typedef enum { SIDE_ONLY_LEFT, SIDE_LEFT, SIDE_RIGHT, SIDE_ONLY_RIGHT } Side;

static inline PetscBool IsRight(Side side)
{
  return side >= SIDE_RIGHT;
}

/* The `part` of the key of a side's terms; PetscDSSetRHSResidual() uses 100. */
static inline PetscInt SideGetPart(Side side, PetscBool onFaces)
{
  return IsRight(side) && !onFaces ? 100 : 0;
}

/* Whether it has those terms of a field. */
PetscBool SideTakes(Side side, PetscDS ds, PetscInt field, PetscBool onFaces);

/* Of the DM's TS; `ours` is the routine for its right-hand side that follows these rules. */
PetscErrorCode DMGetSide(DM dm, PetscBool right, PetscErrorCode (*ours)(DM, PetscReal, Vec, Vec, void *), Side *side);

/* Names a term that this side has and PETSc's routine has not, or the reverse; or leaves the name empty. */
enum { TERM_NAME_BYTES = 160 };
PetscErrorCode FindMovedTerm(DM dm, Side side, PetscBool onFaces, char name[TERM_NAME_BYTES]);
