/* A field as the kernels take it: its basis and its restriction on one group of cells. */
#pragma once

#include "form/dofmap.h"
#include "form/region.h"

/* Borrowed from the cache, whose keys are addresses: all the arguments must live as long as it does. Fields that have
   the same basis or restriction share it. Without shapes the nodes are the points, and without a numbering the
   restriction is into the local Vec. It has neither values nor gradients yet. */
PetscErrorCode DofMapGetOperand(DofMap map, Shapes shapes, const CellGroup *group, Numbering numbering, Cache *cache,
                                Operand *operand);

/* Gives a map of a DM's field to one region for good. It makes its operands at once, the local ones if asked and the
   global ones if there is a numbering, keeps them in its own cache, and lets go of its closures. Its basis has the
   whole gradient, and the values of a PetscDS's tabulation if one is given. *fits says whether that is for these
   points. */
PetscErrorCode DofMapBind(DofMap map, Region *region, PetscTabulation tabulation, PetscBool local, Numbering numbering,
                          PetscBool *fits);

/* Takes over a restriction, which is then that of the map's operand without shapes. */
PetscErrorCode DofMapSetRestriction(DofMap map, const CellGroup *group, Numbering numbering, Restriction restriction);
