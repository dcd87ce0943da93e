/* Matrix products that need the entries of a shell. The product keeps the shell, so that reuse sees its later values,
   and the assembled copy stands in for it during each phase. */
#include "mat/assembledcopy.h"
#include "mat/methods.h"
#include "sys/sys.h"

#define SYMBOLIC_KEY "CeedGenProductSymbolic_C"
#define NUMERIC_KEY  "CeedGenProductNumeric_C"

typedef PetscErrorCode Phase(Mat);

static PetscErrorCode RunOnCopies(Mat result, Phase *phase)
{
  Mat_Product   *product    = result->product;
  const Mat      factors[3] = {product->A, product->B, product->C};
  Mat            copies[3]  = {NULL};
  PetscErrorCode status;

  PetscFunctionBegin;
  for (int f = 0; f < 3; f++) {
    if (factors[f])
      PetscCall(MatCeedGenGetAssembledCopy(factors[f],
                                           "a product of matrices, as in Galerkin multigrid or selfp, needs its "
                                           "entries",
                                           &copies[f]));
  }
  /* A phase may replace the factors, so each place holds a reference throughout */
  for (int f = 0; f < 3; f++) PetscCall(PetscObjectReference((PetscObject)copies[f]));
  product->A = copies[0];
  product->B = copies[1];
  product->C = copies[2];
  status     = phase(result);

  Mat *places[3] = {&result->product->A, &result->product->B, &result->product->C};
  for (int f = 0; f < 3; f++) {
    Mat unused = factors[f];

    if (*places[f] == copies[f]) {
      unused     = copies[f];
      *places[f] = factors[f];
    }
    PetscCall(MatDestroy(&unused));
  }
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static Phase MatProductSymbolic_CeedGen, MatProductNumeric_CeedGen;

/* A phase may choose the method of the next, so they are wrapped again after each. */
static PetscErrorCode RunAndWrap(Mat result, Phase *phase)
{
  const MatOps ops = result->ops;

  PetscFunctionBegin;
  PetscCall(RunOnCopies(result, phase));
  if (ops->productsymbolic) WrapMethod(result, SYMBOLIC_KEY, ops->productsymbolic, MatProductSymbolic_CeedGen);
  if (ops->productnumeric) WrapMethod(result, NUMERIC_KEY, ops->productnumeric, MatProductNumeric_CeedGen);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunOriginal(Mat result, const char key[], Phase **slot)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)result, key, slot));
  PetscCall(RunAndWrap(result, *slot));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductNumeric_CeedGen(Mat result)
{
  return RunOriginal(result, NUMERIC_KEY, &result->ops->productnumeric);
}

static PetscErrorCode MatProductSymbolic_CeedGen(Mat result)
{
  return RunOriginal(result, SYMBOLIC_KEY, &result->ops->productsymbolic);
}

static PetscErrorCode MatProductSetFromOptions_CeedGen(Mat result)
{
  const MatProductType type = result->product->type;
  PetscBool            dense;

  PetscFunctionBegin;
  /* Left without a method, PETSc does these by MatMult() or MatMultTranspose() on each column of the dense factor */
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)result->product->B, &dense, MATSEQDENSE, MATMPIDENSE, ""));
  if (dense && (type == MATPRODUCT_AB || type == MATPRODUCT_AtB || type == MATPRODUCT_PtAP))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(RunAndWrap(result, MatProductSetFromOptions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ShellComposeProducts(Mat mat, PetscBool present)
{
  return PetscObjectComposeFunction((PetscObject)mat, "MatProductSetFromOptions_anytype_C",
                                    present ? MatProductSetFromOptions_CeedGen : NULL);
}
