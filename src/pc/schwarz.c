#include "pc/schwarz.h"
#include "mat/noise.h"
#include "mat/shell.h"
#include "operator/schwarz.h"
#include "pc/types.h"
#include <petsc/private/pcimpl.h>

PetscErrorCode MatSuitsSchwarz(Mat mat, PetscBool *suits)
{
  const OperatorSum *sum;

  PetscFunctionBegin;
  PetscCall(MatCeedGenGetSum(mat, &sum));
  *suits = sum && sum->numTerms;
  for (PetscInt t = 0; *suits && t < sum->numTerms; t++) PetscCall(OperatorSuitsSchwarz(sum->terms[t].op, suits));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCCeedSchwarzGetMat(PC pc, Mat *mat)
{
  PetscBool match;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCCEEDSCHWARZ, &match));
  *mat = match ? pc->data : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Jacobi takes the unknowns that no cell's model has, as where the form lives only on facets. */
static PetscErrorCode CoverRest(Mat inverse, Vec diagonal)
{
  const PetscScalar *entries;
  PetscScalar       *rest;
  PetscReal          least;
  PetscInt           n;
  Vec                noise, product;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(inverse, &noise, &product));
  PetscCall(VecSetNoise(noise));
  PetscCall(MatMult(inverse, noise, product));
  PetscCall(VecAbs(product));
  PetscCall(VecMin(product, NULL, &least));
  if (least == 0) {
    PetscCall(VecGetLocalSize(product, &n));
    PetscCall(VecGetArrayRead(diagonal, &entries));
    PetscCall(VecGetArray(product, &rest));
    for (PetscInt k = 0; k < n; k++) rest[k] = rest[k] != 0 ? 0 : entries[k] != 0 ? 1 / entries[k] : 1;
    PetscCall(VecRestoreArray(product, &rest));
    PetscCall(VecRestoreArrayRead(diagonal, &entries));
    PetscCall(MatDiagonalSet(inverse, product, ADD_VALUES));
  }
  PetscCall(VecDestroy(&noise));
  PetscCall(VecDestroy(&product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCReset_CeedSchwarz(PC pc)
{
  return MatDestroy((Mat *)&pc->data);
}

static PetscErrorCode PCSetUp_CeedSchwarz(PC pc)
{
  const OperatorSum *sum;
  OperatorSum        inverse = {0};
  PetscBool          suits;
  Vec                diagonal;

  PetscFunctionBegin;
  PetscCall(MatSuitsSchwarz(pc->pmat, &suits));
  PetscCheck(suits, PetscObjectComm((PetscObject)pc), PETSC_ERR_SUP,
             "ceedschwarz needs a matrix-free ceedgen matrix of one Lagrange field on segments, quadrilaterals or "
             "hexahedra, with as many quadrature points as nodes or more; use jacobi or pbjacobi");
  PetscCall(PCReset_CeedSchwarz(pc));
  PetscCall(MatCeedGenGetSum(pc->pmat, &sum));
  PetscCall(MatCreateVecs(pc->pmat, NULL, &diagonal));
  PetscCall(MatGetDiagonal(pc->pmat, diagonal));
  for (PetscInt t = 0; t < sum->numTerms; t++) {
    ScaledOperator term = {.scale = 1};

    PetscCall(OperatorCreateSchwarz(sum->terms[t].op, sum->terms[t].scale, diagonal, &term.op));
    PetscCall(OperatorSumAppend(&inverse, &term));
    PetscCall(Release(&term.op));
  }
  PetscCall(MatCeedGenCreate(pc->pmat, pc->pmat->cmap, pc->pmat->rmap, NULL, (Mat *)&pc->data));
  PetscCall(MatCeedGenSetSum(pc->data, &inverse));
  PetscCall(FinalAssembly(pc->data));
  PetscCall(CoverRest(pc->data, diagonal));
  PetscCall(VecDestroy(&diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApply_CeedSchwarz(PC pc, Vec x, Vec y)
{
  return MatMult(pc->data, x, y);
}

/*MC
  PCCEEDSCHWARZ - "ceedschwarz", additive Schwarz on the cells of a `MATCEEDGEN`, by fast diagonalisation

  Options Database Key:
. -mg_levels_pc_type ceedschwarz - makes it the smoother of `PCCEEDPMG`, which chooses it by itself for stretched cells

  Note:
  It takes one Lagrange field on tensor-product cells, is symmetric and matrix-free, and costs less than a product.

.seealso: `PCCEEDPMG`
M*/
PetscErrorCode PCCreate_CeedSchwarz(PC pc)
{
  PetscFunctionBegin;
  pc->data                = NULL;
  pc->ops->setup          = PCSetUp_CeedSchwarz;
  pc->ops->apply          = PCApply_CeedSchwarz;
  pc->ops->applytranspose = PCApply_CeedSchwarz;
  pc->ops->reset          = PCReset_CeedSchwarz;
  pc->ops->destroy        = PCReset_CeedSchwarz;
  PetscFunctionReturn(PETSC_SUCCESS);
}
