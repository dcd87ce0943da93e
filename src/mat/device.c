/* An AIJ on the device whose values were set there has stale ones on the host, and PETSc reads those for the graph of
   a matrix with blocks. And in a triple product it uploads the host values of its intermediate result, which were never
   set: the product is then wrong, or cuSPARSE spins on a NaN. A guard prevents both, and the result of a triple product
   inherits it, as the coarser levels of multigrid need. */
#include "mat/device.h"

#define GUARD_KEY      "CeedGenDeviceGuard"
#define SPARSE_PRODUCT "MatProductSetFromOptions_seq" DEVICE_AIJ "_seq" DEVICE_AIJ "_C"
#define ANY_PRODUCT    "MatProductSetFromOptions_anytype_C"

/* PETSc's own methods, while ours stand in their place. */
typedef struct {
  Shared shared;
  PetscErrorCode (*product)(Mat), (*sparseProduct)(Mat);
  PetscErrorCode (*graph)(Mat, PetscBool, PetscBool, PetscReal, PetscInt, PetscInt[], Mat *);
} * Guard;

static PetscErrorCode RemoveGuard(Mat aij, PetscBool *had);

static PetscErrorCode MatCreateGraph_Guarded(Mat aij, PetscBool symmetric, PetscBool scale, PetscReal filter,
                                             PetscInt count, PetscInt indices[], Mat *graph)
{
  PetscBool had;

  PetscFunctionBegin;
  PetscCall(DeviceAIJCopyToHost(aij));
  PetscCall(RemoveGuard(aij, &had));
  PetscUseTypeMethod(aij, creategraph, symmetric, scale, filter, count, indices, graph);
  PetscCall(DeviceAIJGuard(aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's own choice of an algorithm. The first step of A B C is B C, which is guarded too. */
static PetscErrorCode ChooseProduct(Mat result)
{
  const Mat factors[3] = {result->product->A, result->product->B, result->product->C};
  PetscBool had[3]     = {PETSC_FALSE};

  PetscFunctionBegin;
  for (int f = 0; f < 2 + !!factors[2]; f++) PetscCall(RemoveGuard(factors[f], &had[f]));
  PetscCall(MatProductSetFromOptions(result));
  for (int f = 0; f < 3; f++)
    if (had[f] || (f == 1 && factors[2])) PetscCall(DeviceAIJGuard(factors[f]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The symbolic step of A B computes the values on the device; PETSc's algorithms on the host have other names. In
   R A R^T, which has no such mark, it notes that by itself if the factors are current on the host. */
static PetscErrorCode MatProductSymbolic_Guarded(Mat result)
{
  const Mat_Product *product = result->product;
  PetscBool          sequential;

  PetscFunctionBegin;
  if (product->type == MATPRODUCT_RARt) PetscCall(DeviceAIJCopyToHost(product->A));
  if (product->type == MATPRODUCT_RARt) PetscCall(DeviceAIJCopyToHost(product->B));
  PetscCall(ChooseProduct(result));
  PetscUseTypeMethod(result, productsymbolic);
  PetscCall(PetscObjectTypeCompare((PetscObject)result, "seq" DEVICE_AIJ, &sequential));
#if PetscDefined(HAVE_DEVICE)
  if (sequential && product->type == MATPRODUCT_AB && !strcmp(product->alg, MATPRODUCTALGORITHMDEFAULT))
    result->offloadmask = PETSC_OFFLOAD_GPU;
#endif
  if (product->type == MATPRODUCT_PtAP || product->type == MATPRODUCT_RARt || product->type == MATPRODUCT_ABC)
    PetscCall(DeviceAIJGuard(result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductSetFromOptions_Guarded(Mat result)
{
  PetscFunctionBegin;
  PetscCall(ChooseProduct(result));
  if (result->ops->productsymbolic) result->ops->productsymbolic = MatProductSymbolic_Guarded;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A new type, or MatBindToCPU(), may have replaced some methods since; those stay. */
static PetscErrorCode RemoveGuard(Mat aij, PetscBool *had)
{
  PetscErrorCode (*sparseProduct)(Mat);
  Guard guard;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)aij, GUARD_KEY, &guard));
  if (!(*had = guard != NULL)) PetscFunctionReturn(PETSC_SUCCESS);
  if (aij->ops->creategraph == MatCreateGraph_Guarded) aij->ops->creategraph = guard->graph;
  if (!aij->ops->productsetfromoptions && IsDeviceAIJ(aij)) aij->ops->productsetfromoptions = guard->product;
  PetscCall(PetscObjectQueryFunction((PetscObject)aij, SPARSE_PRODUCT, &sparseProduct));
  if (sparseProduct == MatProductSetFromOptions_Guarded)
    PetscCall(PetscObjectComposeFunction((PetscObject)aij, SPARSE_PRODUCT, guard->sparseProduct));
  PetscCall(PetscObjectComposeFunction((PetscObject)aij, ANY_PRODUCT, NULL));
  PetscCall(SharedAttach((PetscObject)aij, GUARD_KEY, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The sequential matrices of a parallel one; else NULLs. */
static PetscErrorCode GetBlocks(Mat aij, Mat blocks[2])
{
  PetscBool parallel;

  PetscFunctionBegin;
  blocks[0] = blocks[1] = NULL;
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)aij, MATMPIAIJ, &parallel));
  if (parallel) PetscCall(MatMPIAIJGetSeqAIJ(aij, &blocks[0], &blocks[1], NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DeviceAIJCopyToHost(Mat aij)
{
  const PetscScalar *values;
  Mat                blocks[2];

  PetscFunctionBegin;
  if (!IsDeviceAIJ(aij)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetBlocks(aij, blocks));
  if (!blocks[0]) blocks[0] = aij;
  for (int b = 0; b < 2 && blocks[b]; b++) {
    PetscCall(MatSeqAIJGetArrayRead(blocks[b], &values));
    PetscCall(MatSeqAIJRestoreArrayRead(blocks[b], &values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without a method of the Mat's own, PETSc looks for a product under the two names. */
static PetscErrorCode AddGuard(Mat aij)
{
  PetscBool had;
  Guard     guard;

  PetscFunctionBegin;
  if (!aij || !IsDeviceAIJ(aij)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(RemoveGuard(aij, &had));
  PetscCall(SharedNewOn(aij, GUARD_KEY, NULL, &guard));
  guard->graph                    = aij->ops->creategraph;
  guard->product                  = aij->ops->productsetfromoptions;
  aij->ops->creategraph           = MatCreateGraph_Guarded;
  aij->ops->productsetfromoptions = NULL;
  PetscCall(PetscObjectQueryFunction((PetscObject)aij, SPARSE_PRODUCT, &guard->sparseProduct));
  if (guard->sparseProduct)
    PetscCall(PetscObjectComposeFunction((PetscObject)aij, SPARSE_PRODUCT, MatProductSetFromOptions_Guarded));
  PetscCall(PetscObjectComposeFunction((PetscObject)aij, ANY_PRODUCT, MatProductSetFromOptions_Guarded));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DeviceAIJGuard(Mat aij)
{
  Mat blocks[2];

  PetscFunctionBegin;
  if (!IsDeviceAIJ(aij)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AddGuard(aij));
  PetscCall(GetBlocks(aij, blocks));
  for (int b = 0; b < 2; b++) PetscCall(AddGuard(blocks[b]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AIJDiagonalScale(Mat aij, Vec left, Vec right)
{
  Vec sides[2] = {left, right}, spares[2] = {NULL, NULL};

  PetscFunctionBegin;
  for (int k = 0; k < 2 && IsDeviceAIJ(aij); k++)
    if (sides[k]) PetscCall(VecGetOfKind(sides[k], PETSC_TRUE, PETSC_TRUE, &spares[k], &sides[k]));
  PetscCall(MatDiagonalScale(aij, sides[0], sides[1]));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&spares[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
