#include "pc/gamg.h"
#include "mat/device.h"
#include "pc/algebraic.h"
#include "pc/coarse.h"
#include "pc/estimate.h"

PetscErrorCode MatRegularize(Mat aij, int dim, PetscBool singular, PetscScalar *scale)
{
  const double smoothest = pow((double)aij->rmap->N, -2.0 / dim); /* about the least eigenvalue that matters */
  const double shift     = singular ? PetscMin(0.1 * smoothest, 1e-5) : 1e-12;
  PetscScalar *entries;
  PetscReal    least, most;
  Vec          diagonal;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(aij, &diagonal, NULL));
  PetscCall(MatGetDiagonal(aij, diagonal));
  PetscCall(VecMin(diagonal, NULL, &least));
  PetscCall(VecMax(diagonal, NULL, &most));
  *scale = most > -least ? 1 / most : least < 0 ? 1 / least : 1;
  PetscCall(VecGetArray(diagonal, &entries));
  for (PetscInt k = 0; k < aij->rmap->n; k++) entries[k] = entries[k] != 0 ? shift * *scale * entries[k] : 1;
  PetscCall(VecRestoreArray(diagonal, &entries));
  PetscCall(MatScale(aij, *scale));
  PetscCall(MatSetOption(aij, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatSetOption(aij, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
  PetscCall(MatDiagonalSet(aij, diagonal, ADD_VALUES));
  PetscCall(VecDestroy(&diagonal));
  PetscCall(DeviceAIJGuard(aij));
  PetscCall(DeviceAIJCopyToHost(aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The threshold is just under the weakest coupling of a trilinear Laplacian on cubes, 1 / 32. */
PetscErrorCode SubspaceCreateGAMG(Subspace space, PC owner, const char prefix[], const Backend *backend, PetscBool wide,
                                  PetscBool *definite)
{
  PetscBool found;
  PetscInt  count = 0;
  PC        pc;

  PetscFunctionBegin;
  PetscCall(SubspaceCreateSolver(space, owner, prefix));
  PetscCall(KSPGetPC(space->solver, &pc));
  PetscCall(PCSetType(pc, PCGAMG));
  PetscCall(PCGAMGSetThresholdScale(pc, 0.5));
  PetscCall(PCGAMGSetThreshold(pc, (PetscReal[]){0.02}, 1));
  PetscCall(PCGAMGSetAggressiveLevels(pc, wide));
  PetscCall(KSPSetFromOptions(space->solver));
  PetscCall(KSPSetUp(space->solver));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCGAMG, &found));
  if (found) PetscCall(PCMGGetLevels(pc, &count));
  if (count == 1) { /* it has found nothing to aggregate */
    PetscCall(KSPDestroy(&space->solver));
    PetscFunctionReturn(SubspaceCreateSmoother(space, owner, prefix, 3, definite));
  }
  PetscCall(MultigridUseLanczos(pc, &found));
  PetscCall(CoarseSolverGuardPivots(space->solver, space->mat));
  PetscCall(AlgebraicCycleFuse(space->solver, backend));
  *definite = *definite && found;
  PetscFunctionReturn(PETSC_SUCCESS);
}
