/* From a PetscFE to the cheapest form of its basis. Structure is guessed from the dual space, and believed only if it
   reproduces PETSc's own tabulation. */
#pragma once

#include "fe/basis.h"
#include <petscfe.h>

/* A finite element as copies of a basis. Its function number position[c numNodes + n] is node n of component c;
   but a staggered basis has an order of its own. */
typedef struct {
  Basis basis;
  int   components, *position;
} Element;

/* The tabulation, of at least first order, has the rule's points, in their original order, as this replica. Without
   one, the element is tabulated here. */
PetscErrorCode ElementCreate(PetscFE fe, Rule rule, PetscTabulation tabulation, PetscInt replica, Element *element);
PetscErrorCode ElementDestroy(Element *element);

/* Whether ElementCreate() knows how the element maps to a cell in a space of this dimension. */
PetscErrorCode ElementIsSupported(PetscFE fe, PetscInt embed, PetscBool *supported);
