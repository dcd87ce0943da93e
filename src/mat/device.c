/* An AIJ on the device whose values were set there has stale ones on the host, and two parts of PETSc read those: the
   graph of a matrix with blocks, and the first triple product on one rank, which takes its own intermediate result
   from the host unless both factors are current there. A guard copies the values down before either. */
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

static PetscErrorCode MatCreateGraph_Guarded(Mat aij, PetscBool symmetric, PetscBool scale, PetscReal filter,
                                             PetscInt count, PetscInt indices[], Mat *graph)
{
  PetscFunctionBegin;
  PetscCall(DeviceAIJCopyToHost(aij));
  PetscUseTypeMethod(aij, creategraph, symmetric, scale, filter, count, indices, graph);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductSetFromOptions_Guarded(Mat result)
{
  const Mat factors[3] = {result->product->A, result->product->B, result->product->C};

  PetscFunctionBegin;
  for (int f = 0; f < 3 && factors[f]; f++) PetscCall(DeviceAIJCopyToHost(factors[f]));
  PetscCall(MatProductSetFromOptions(result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A new type, or MatBindToCPU(), may have replaced some methods since; those stay. */
static PetscErrorCode RemoveGuard(Mat aij)
{
  PetscErrorCode (*sparseProduct)(Mat);
  Guard guard;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)aij, GUARD_KEY, &guard));
  if (!guard) PetscFunctionReturn(PETSC_SUCCESS);
  if (aij->ops->creategraph == MatCreateGraph_Guarded) aij->ops->creategraph = guard->graph;
  if (!aij->ops->productsetfromoptions && IsDeviceAIJ(aij)) aij->ops->productsetfromoptions = guard->product;
  PetscCall(PetscObjectQueryFunction((PetscObject)aij, SPARSE_PRODUCT, &sparseProduct));
  if (sparseProduct == MatProductSetFromOptions_Guarded)
    PetscCall(PetscObjectComposeFunction((PetscObject)aij, SPARSE_PRODUCT, guard->sparseProduct));
  PetscCall(PetscObjectComposeFunction((PetscObject)aij, ANY_PRODUCT, NULL));
  PetscCall(SharedAttach((PetscObject)aij, GUARD_KEY, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DeviceAIJCopyToHost(Mat aij)
{
  Mat                blocks[2] = {aij, NULL};
  const PetscScalar *values;
  PetscBool          parallel;

  PetscFunctionBegin;
  PetscCall(RemoveGuard(aij));
  if (!IsDeviceAIJ(aij)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)aij, MATMPIAIJ, &parallel));
  if (parallel) PetscCall(MatMPIAIJGetSeqAIJ(aij, &blocks[0], &blocks[1], NULL));
  for (int b = 0; b < 2 && blocks[b]; b++) {
    PetscCall(MatSeqAIJGetArrayRead(blocks[b], &values));
    PetscCall(MatSeqAIJRestoreArrayRead(blocks[b], &values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without a method of the Mat's own, PETSc looks for a product under the two names. */
PetscErrorCode DeviceAIJGuard(Mat aij)
{
  Guard guard;

  PetscFunctionBegin;
  if (!IsDeviceAIJ(aij)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(RemoveGuard(aij));
  PetscCall(SharedNewOn(aij, GUARD_KEY, NULL, &guard));
  guard->graph          = aij->ops->creategraph;
  guard->product        = aij->ops->productsetfromoptions;
  aij->ops->creategraph = MatCreateGraph_Guarded;
  PetscCall(PetscObjectQueryFunction((PetscObject)aij, SPARSE_PRODUCT, &guard->sparseProduct));
  if (guard->sparseProduct) {
    aij->ops->productsetfromoptions = NULL;
    PetscCall(PetscObjectComposeFunction((PetscObject)aij, SPARSE_PRODUCT, MatProductSetFromOptions_Guarded));
    PetscCall(PetscObjectComposeFunction((PetscObject)aij, ANY_PRODUCT, MatProductSetFromOptions_Guarded));
  }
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
