/* Many Dirichlet conditions on one label: PETSc's values, without a pass over the mesh or the label for each. */
// run: many-on-one-label 1 cpu
#include "plugin/boundary.h"
#include "support/compare.h"
#include <petsc/private/petscimpl.h>

enum { MOST = 32 };

static PetscErrorCode Value(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                            PETSC_UNUSED PetscInt n, PetscScalar u[], void *number)
{
  u[0] = *(PetscInt *)number + x[0] + 2 * x[1];
  return PETSC_SUCCESS;
}

/* The edges of the boundary take the values in turn, so the conditions meet at every vertex. */
static PetscErrorCode CreateDM(PetscInt count, PetscInt numbers[], DM *dm, DMLabel *label)
{
  PetscInt start, end, size, taken = 0;
  PetscFE  fe;

  PetscFunctionBeginUser;
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(DMCreateLabel(*dm, "pieces"));
  PetscCall(DMGetLabel(*dm, "pieces", label));
  PetscCall(DMPlexGetHeightStratum(*dm, 1, &start, &end));
  for (PetscInt edge = start; edge < end; edge++) {
    PetscCall(DMPlexGetSupportSize(*dm, edge, &size));
    if (size == 1) PetscCall(DMLabelSetValue(*label, edge, numbers[taken++ % count]));
  }
  PetscCall(DMPlexLabelComplete(*dm, *label));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 1, PETSC_FALSE, 2, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));
  for (PetscInt k = 0; k < count; k++)
    PetscCall(DMAddBoundary(*dm, DM_BC_ESSENTIAL, "piece", *label, 1, &numbers[k], 0, 0, NULL, (PetscVoidFn *)Value,
                            NULL, &numbers[k], NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A label's state rises whenever one of its values is sorted again. sorts[] are those of the cell types, and those for
   each value of the conditions' label. */
static PetscErrorCode Check(PetscInt count, PetscObjectState sorts[2])
{
  PetscInt         numbers[MOST];
  PetscObjectState before[2];
  DMLabel          labels[2];
  Vec              found, expected;
  DM               dm;

  PetscFunctionBeginUser;
  for (PetscInt k = 0; k < count; k++) numbers[k] = k + 1;
  PetscCall(CreateDM(count, numbers, &dm, &labels[1]));
  PetscCall(DMPlexGetCellTypeLabel(dm, &labels[0]));
  PetscCall(DMCreateLocalVector(dm, &found));
  PetscCall(DMCreateLocalVector(dm, &expected));
  PetscCall(DMPlexInsertBoundaryValues(dm, PETSC_TRUE, expected, 0, NULL, NULL, NULL));
  PetscCall(ReplaceBoundaryValues(dm));
  for (int k = 0; k < 2; k++) PetscCall(PetscObjectStateGet((PetscObject)labels[k], &before[k]));
  PetscCall(DMPlexInsertBoundaryValues(dm, PETSC_TRUE, found, 0, NULL, NULL, NULL));
  for (int k = 0; k < 2; k++) {
    PetscCall(PetscObjectStateGet((PetscObject)labels[k], &sorts[k]));
    sorts[k] = (sorts[k] - before[k]) / (k ? count : 1);
  }
  PetscCall(TestCompareVecs("The boundary values", found, expected, 0));
  PetscCall(VecDestroy(&found));
  PetscCall(VecDestroy(&expected));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscObjectState few[2], many[2];

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsInsertString(NULL, "-dm_plex_simplex 0 -dm_plex_box_faces 8,8"));
  PetscCall(Check(2, few));
  PetscCall(Check(MOST, many));
  for (int k = 0; k < 2; k++)
    PetscCheck(many[k] <= few[k], PETSC_COMM_SELF, PETSC_ERR_PLIB,
               "Label %d is sorted %" PetscInt64_FMT " times with many conditions, and %" PetscInt64_FMT " with two", k,
               many[k], few[k]);
  return PetscFinalize();
}
