#include "pc/anyvecs.h"
#include "mat/shell.h"
#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>

#define WRAPPED_KEY "CeedGenWrappedMethods"

typedef PetscErrorCode Method(PC, Vec, Vec);

enum { APPLY, TRANSPOSE, LEFT, RIGHT, NUM_METHODS };

typedef struct {
  Shared    shared;
  PetscBool onDevice;
  Vec       spares[2];
  Method   *originals[NUM_METHODS];
} * WrappedMethods;

static PetscErrorCode WrappedMethodsClear(void *object)
{
  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&((WrappedMethods)object)->spares[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(PC pc, int method, Vec x, Vec y)
{
  WrappedMethods wrapped;
  Vec            result;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)pc, WRAPPED_KEY, &wrapped));
  PetscCall(VecGetOfKind(x, wrapped->onDevice, PETSC_TRUE, &wrapped->spares[0], &x));
  PetscCall(VecGetOfKind(y, wrapped->onDevice, PETSC_FALSE, &wrapped->spares[1], &result));
  PetscCall(wrapped->originals[method](pc, x, result));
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
  WrappedMethods       wrapped;

  PetscFunctionBegin;
  /* A Mat that makes its Vecs itself does not say of what kind */
  if (!MatCeedGenHasUsedDeviceVecs() || pc->pmat->ops->getvecs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SharedQuery((PetscObject)pc, WRAPPED_KEY, &wrapped));
  PetscCall(wrapped ? WrappedMethodsClear(wrapped) : SharedNewOn(pc, WRAPPED_KEY, WrappedMethodsClear, &wrapped));
  wrapped->onDevice = IsDeviceVecType(pc->pmat->defaultvectype);
  for (int m = 0; m < NUM_METHODS; m++) {
    if (*slots[m] != wrappers[m]) wrapped->originals[m] = *slots[m];
    if (*slots[m]) *slots[m] = wrappers[m];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
