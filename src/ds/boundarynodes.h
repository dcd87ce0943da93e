/* The nodes at which an essential condition's function is called, and the entries of a local Vec that those set. */
#pragma once

#include "form/nodes.h"
#include <petsc/private/petscdsimpl.h>

/* Not collective. `local` is a local Vec of zeros on the host, and is left so. *list is NULL if some entry is not just
   one component at one node. */
PetscErrorCode BoundaryNodesCreate(DM dm, DSBoundary b, Vec local, NodeList *list);
