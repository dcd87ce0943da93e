#include "plex/blocks.h"
#include "plex/closure.h"
#include <petsc/private/dmimpl.h>

PetscErrorCode PlexHasPointBlocks(DM dm, PetscBool *has)
{
  PetscSection section;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  *has = dm->blocking_type == DM_BLOCKING_TOPOLOGICAL_POINT && section && !section->perm && !section->blockStarts;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The block size is that of all points, if they have one; a point that is partly constrained has the size 1. */
PetscErrorCode PlexSetMatBlocks(DM dm, Mat mat)
{
  ISLocalToGlobalMapping numbers;
  PetscSection           global;
  PetscInt               count = 0, *sizes, given, range[2] = {PETSC_INT_MAX, -1}, all[2];

  PetscFunctionBegin;
  PetscCall(MatGetBlockSize(mat, &given));
  if (given > 1) range[0] = range[1] = given;
  PetscCall(DMGetGlobalSection(dm, &global));
  PetscCall(PetscMalloc1(global->pEnd - global->pStart, &sizes));
  for (PetscInt point = global->pStart; point < global->pEnd; point++) {
    const PetscInt own = CountOn(global, point), size = own < 0 ? -(own + 1) : own;
    const PetscInt fixed = CountConstrainedOn(global, point);

    if (!size) continue;
    if (own > fixed) sizes[count++] = own - fixed;
    range[0] = PetscMin(range[0], fixed && fixed < size ? 1 : size);
    range[1] = PetscMax(range[1], fixed && fixed < size ? 1 : size);
  }
  PetscCall(PetscGlobalMinMaxInt(PetscObjectComm((PetscObject)dm), range, all));
  PetscCall(DMGetLocalToGlobalMapping(dm, &numbers));
  PetscCall(MatSetLocalToGlobalMapping(mat, numbers, numbers));
  PetscCall(MatSetBlockSize(mat, all[0] == all[1] ? all[0] : 1));
  if (count) PetscCall(MatSetVariableBlockSizes(mat, count, sizes));
  PetscCall(PetscFree(sizes));
  PetscFunctionReturn(PETSC_SUCCESS);
}
