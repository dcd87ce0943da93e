#include "pc/anyvecs.h"
#include "mat/shell.h"
#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>

#define COPIES_KEY "CeedGenVecCopies"

typedef PetscErrorCode Method(PC, Vec, Vec);

enum { APPLY, TRANSPOSE, LEFT, RIGHT, NUM_METHODS };

typedef struct {
  Shared    shared;
  PetscBool onDevice;
  Vec       spares[2];
  Method   *originals[NUM_METHODS];
} * Copies;

static PetscErrorCode CopiesClear(void *object)
{
  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&((Copies)object)->spares[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(PC pc, int method, Vec x, Vec y)
{
  Copies copies;
  Vec    result;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)pc, COPIES_KEY, &copies));
  PetscCall(VecGetOfKind(x, copies->onDevice, PETSC_TRUE, &copies->spares[0], &x));
  PetscCall(VecGetOfKind(y, copies->onDevice, PETSC_FALSE, &copies->spares[1], &result));
  PetscCall(copies->originals[method](pc, x, result));
  PetscCall(VecCopy(result, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define DEFINE_WRAPPER(method) \
  static PetscErrorCode Run_##method(PC pc, Vec x, Vec y) \
  { \
    return Run(pc, method, x, y); \
  }
DEFINE_WRAPPER(APPLY)
DEFINE_WRAPPER(TRANSPOSE)
DEFINE_WRAPPER(LEFT)
DEFINE_WRAPPER(RIGHT)

PetscErrorCode PCAcceptAnyVecs(PC pc)
{
  static Method *const wrappers[] = {Run_APPLY, Run_TRANSPOSE, Run_LEFT, Run_RIGHT};
  Method **const       slots[]    = {&pc->ops->apply, &pc->ops->applytranspose, &pc->ops->applysymmetricleft,
                                     &pc->ops->applysymmetricright};
  Copies               copies, old;

  PetscFunctionBegin;
  /* A Mat that makes its Vecs itself does not say of what kind */
  if (!MatCeedGenHasUsedDeviceVecs() || pc->pmat->ops->getvecs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SharedQuery((PetscObject)pc, COPIES_KEY, &old));
  PetscCall(SharedNew(CopiesClear, &copies));
  copies->onDevice = IsDeviceVecType(pc->pmat->defaultvectype);
  for (int m = 0; m < NUM_METHODS; m++) {
    copies->originals[m] = *slots[m] == wrappers[m] ? old->originals[m] : *slots[m];
    if (*slots[m]) *slots[m] = wrappers[m];
  }
  PetscCall(SharedAttach((PetscObject)pc, COPIES_KEY, copies));
  PetscCall(Release(&copies));
  PetscFunctionReturn(PETSC_SUCCESS);
}
