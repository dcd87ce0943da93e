#include "pc/flux.h"
#include "mat/assembledcopy.h"
#include "mat/device.h"
#include "mat/noise.h"
#include "pc/gamg.h"
#include "pc/subspaces.h"

PetscErrorCode MatEstimateMassCondition(Mat block, PetscInt steps, PetscReal *condition)
{
  KSPConvergedReason reason;
  PetscReal          least, most;
  KSP                ksp;
  PC                 pc;
  Vec                b, x;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(block, &x, &b));
  PetscCall(MatGetDiagonal(block, x));
  PetscCall(VecSqrtAbs(x));
  PetscCall(VecSetNoise(b));
  PetscCall(VecPointwiseMult(b, b, x));
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)block), &ksp));
  PetscCall(KSPSetOptionsPrefix(ksp, "ceedpmg_condition_"));
  PetscCall(KSPSetOperators(ksp, block, block));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPSetNormType(ksp, KSP_NORM_NATURAL));
  PetscCall(KSPSetTolerances(ksp, 1e-3, 0, PETSC_CURRENT, steps));
  PetscCall(KSPSetComputeSingularValues(ksp, PETSC_TRUE));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCJACOBI));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  if (reason > 0) PetscCall(KSPComputeExtremeSingularValues(ksp, &most, &least));
  *condition = reason > 0 ? most / least : PETSC_INFINITY;
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AssembleBlock(Mat mat, IS rows, IS columns, Mat *aij)
{
  Mat block;

  PetscFunctionBegin;
  PetscCall(MatCreateSubMatrix(mat, rows, columns, MAT_INITIAL_MATRIX, &block));
  PetscCall(MatCeedGenAskForAssembledCopy(block, PETSC_TRUE, aij));
  PetscCall(PetscObjectReference((PetscObject)*aij));
  PetscCall(MatDestroy(&block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SubtractFlux(Mat mat, IS flux, Mat fluxBlock, IS pressure, Mat *complement)
{
  Mat       divergence, gradient, product = NULL;
  PetscReal norms[2];
  Vec       diagonal;

  PetscFunctionBegin;
  PetscCall(AssembleBlock(mat, pressure, flux, &divergence));
  PetscCall(AssembleBlock(mat, flux, pressure, &gradient));
  for (int k = 0; k < 2; k++) PetscCall(MatNorm(k ? gradient : divergence, NORM_INFINITY, &norms[k]));
  if (norms[0] > 0 && norms[1] > 0) {
    PetscCall(MatCreateVecs(fluxBlock, &diagonal, NULL));
    PetscCall(MatGetDiagonal(fluxBlock, diagonal));
    PetscCall(VecReciprocal(diagonal));
    PetscCall(VecScale(diagonal, -1));
    PetscCall(AIJDiagonalScale(gradient, diagonal, NULL));
    PetscCall(VecDestroy(&diagonal));
    PetscCall(MatMatMult(divergence, gradient, MAT_INITIAL_MATRIX, PETSC_DETERMINE, &product));
    PetscCall(MatProductClear(product));
    if (*complement) PetscCall(MatAXPY(product, 1, *complement, UNKNOWN_NONZERO_PATTERN));
    PetscCall(MatDestroy(complement));
    *complement = product;
  }
  PetscCall(MatDestroy(&divergence));
  PetscCall(MatDestroy(&gradient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where walls fix the flux all around. */
static PetscErrorCode IgnoresConstants(Mat mat, PetscBool *ignores)
{
  PetscReal most;
  Vec       diagonal, product;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(mat, &diagonal, &product));
  PetscCall(VecSet(diagonal, 1));
  PetscCall(MatMult(mat, diagonal, product));
  PetscCall(MatGetDiagonal(mat, diagonal));
  PetscCall(VecPointwiseDivide(product, product, diagonal));
  PetscCall(VecNorm(product, NORM_INFINITY, &most));
  *ignores = most < 1e-12;
  PetscCall(VecDestroy(&diagonal));
  PetscCall(VecDestroy(&product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCSetFluxComplement(PC pc, Mat complement, int dim, const Backend *backend)
{
  PetscBool    singular = PETSC_FALSE, definite = PETSC_TRUE;
  MatNullSpace constants;
  PetscScalar  scale;
  Subspace     space;
  Mat          scaled;

  PetscFunctionBegin;
  PetscCall(IgnoresConstants(complement, &singular));
  PetscCall(MatDuplicate(complement, MAT_COPY_VALUES, &scaled));
  PetscCall(MatSetBlockSizes(scaled, 1, 1));
  PetscCall(MatRegularize(scaled, dim, PETSC_FALSE, &scale));
  PetscCall(SubspaceCreate("the complement", scaled, &space));
  PetscCall(MatDestroy(&scaled));
  space->weight = scale;
  PetscCall(PCSetSubspace(pc, space));
  PetscCall(Release(&(Subspace){space}));
  PetscCall(SubspaceCreateGAMG(space, pc, "schur_", backend, &definite));
  if (!singular) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatNullSpaceCreate(PetscObjectComm((PetscObject)pc), PETSC_TRUE, 0, NULL, &constants));
  PetscCall(MatSetNullSpace(space->mat, constants));
  PetscCall(MatSetTransposeNullSpace(space->mat, constants));
  PetscCall(MatNullSpaceDestroy(&constants));
  PetscFunctionReturn(PETSC_SUCCESS);
}
