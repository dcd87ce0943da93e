/* Matrix products that need the entries of a shell. The product keeps the shell, so that reuse sees its later values,
   and the twin stands in for it during each phase. */
#include "mat/shell.h"

#define SYMBOLIC_KEY "CeedGenProductSymbolic_C"
#define NUMERIC_KEY  "CeedGenProductNumeric_C"

typedef PetscErrorCode Phase(Mat);

static PetscErrorCode RunOnTwins(Mat result, Phase *phase)
{
  Mat_Product   *product    = result->product;
  const Mat      factors[3] = {product->A, product->B, product->C};
  Mat            twins[3]   = {NULL};
  PetscErrorCode status;

  PetscFunctionBegin;
  for (int f = 0; f < 3; f++) {
    if (factors[f])
      PetscCall(MatCeedGenGetAssembledCopy(factors[f],
                                           "a product of matrices, as in Galerkin multigrid or selfp, needs its "
                                           "entries",
                                           &twins[f]));
  }
  /* A phase may replace the factors, so each place holds a reference throughout */
  for (int f = 0; f < 3; f++) PetscCall(PetscObjectReference((PetscObject)twins[f]));
  product->A = twins[0];
  product->B = twins[1];
  product->C = twins[2];
  status     = phase(result);

  Mat *places[3] = {&result->product->A, &result->product->B, &result->product->C};
  for (int f = 0; f < 3; f++) {
    Mat unused = factors[f];

    if (*places[f] == twins[f]) {
      unused     = twins[f];
      *places[f] = factors[f];
    }
    PetscCall(MatDestroy(&unused));
  }
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Moves the method in *slot to a composed function, and puts `wrapper` there. */
static PetscErrorCode Wrap(Mat result, const char key[], Phase **slot, Phase *wrapper)
{
  PetscFunctionBegin;
  if (!*slot || *slot == wrapper) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectComposeFunction((PetscObject)result, key, *slot));
  *slot = wrapper;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductNumeric_CeedGen(Mat result)
{
  Phase *numeric;

  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)result, NUMERIC_KEY, &numeric));
  result->ops->productnumeric = numeric;
  PetscCall(RunOnTwins(result, numeric));
  PetscCall(Wrap(result, NUMERIC_KEY, &result->ops->productnumeric, MatProductNumeric_CeedGen));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductSymbolic_CeedGen(Mat result)
{
  Phase *symbolic;

  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)result, SYMBOLIC_KEY, &symbolic));
  result->ops->productsymbolic = symbolic;
  PetscCall(RunOnTwins(result, symbolic));
  PetscCall(Wrap(result, SYMBOLIC_KEY, &result->ops->productsymbolic, MatProductSymbolic_CeedGen));
  PetscCall(Wrap(result, NUMERIC_KEY, &result->ops->productnumeric, MatProductNumeric_CeedGen));
  PetscFunctionReturn(PETSC_SUCCESS);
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
  PetscCall(RunOnTwins(result, MatProductSetFromOptions));
  PetscCall(Wrap(result, SYMBOLIC_KEY, &result->ops->productsymbolic, MatProductSymbolic_CeedGen));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ShellComposeProducts(Mat mat, PetscBool present)
{
  return PetscObjectComposeFunction((PetscObject)mat, "MatProductSetFromOptions_anytype_C",
                                    present ? MatProductSetFromOptions_CeedGen : NULL);
}
