/* A DM whose residual we compute also inserts its boundary values our way, unless the program has its own way.
   That comes before each residual, PETSc's too, and so is also where a mesh is found to have moved. */
#include "ds/dirichlet.h"
#include "plugin/boundary.h"
#include "sys/sys.h"
#include <petscdmplex.h>

typedef PetscErrorCode Insert(DM, PetscBool, Vec, PetscReal, Vec, Vec, Vec);

static const char *const methods[] = {"DMPlexInsertBoundaryValues_C", "DMPlexInsertTimeDerivativeBoundaryValues_C"};
static Insert           *originals[2];

static PetscErrorCode InsertOrPassOn(PetscBool rates, DM dm, PetscBool essential, Vec local, PetscReal time, Vec faces,
                                     Vec cells, Vec gradient)
{
  PetscObject zeroed = NULL;
  PetscBool   done   = PETSC_FALSE;

  PetscFunctionBegin;
  if (local) PetscCall(PetscObjectQuery((PetscObject)local, "__Vec_bc_zero__", &zeroed));
  if (local && essential && !zeroed) PetscCall(DirichletInsert(dm, rates, time, local, &done));
  if (!done) PetscCall(originals[rates](dm, essential, local, time, faces, cells, gradient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InsertValues(DM dm, PetscBool essential, Vec local, PetscReal time, Vec faces, Vec cells,
                                   Vec gradient)
{
  return InsertOrPassOn(PETSC_FALSE, dm, essential, local, time, faces, cells, gradient);
}

static PetscErrorCode InsertRates(DM dm, PetscBool essential, Vec local, PetscReal time, Vec faces, Vec cells,
                                  Vec gradient)
{
  return InsertOrPassOn(PETSC_TRUE, dm, essential, local, time, faces, cells, gradient);
}

PetscErrorCode BoundaryValuesIgnoreState(DM dm, PetscBool *ignore)
{
  Insert *present;

  PetscFunctionBegin;
  *ignore = PETSC_FALSE;
  PetscCall(PetscObjectQueryFunction((PetscObject)dm, methods[0], &present));
  if (present == InsertValues) PetscCall(DirichletCanInsert(dm, ignore));
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)dm), ignore));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReplaceBoundaryValues(DM dm)
{
  Insert *present;
  DM      scratch;

  PetscFunctionBegin;
  if (!originals[0]) {
    PetscCall(DMPlexCreate(PETSC_COMM_SELF, &scratch));
    for (int k = 0; k < 2; k++) PetscCall(PetscObjectQueryFunction((PetscObject)scratch, methods[k], &originals[k]));
    PetscCall(DMDestroy(&scratch));
  }
  for (int k = 0; k < 2; k++) {
    PetscCall(PetscObjectQueryFunction((PetscObject)dm, methods[k], &present));
    if (present && present == originals[k])
      PetscCall(PetscObjectComposeFunction((PetscObject)dm, methods[k], k ? InsertRates : InsertValues));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
