/* Vecs of values at a domain's points, in the layout of CellGroupSlot(). Material points have the plain one. */
#pragma once

#include "api/domain.h"

PetscErrorCode DomainCheckVec(CeedGenDomain domain, PetscInt size, Vec vec, const char name[]);

/* Collective. The map that reads such a Vec. */
PetscErrorCode DomainCreateDofMap(CeedGenDomain domain, int size, DofMap *map);
