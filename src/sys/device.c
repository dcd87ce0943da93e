#include "sys/device.h"

PetscErrorCode HasDeviceType(Vec vec, PetscBool *has)
{
  VecType type;

  PetscFunctionBegin;
  PetscCall(VecGetType(vec, &type));
  *has = IsDeviceVecType(type);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecGetOfKind(Vec vec, PetscBool onDevice, PetscBool copy, Vec *spare, Vec *used)
{
  PetscLayout layout;
  PetscBool   has;

  PetscFunctionBegin;
  *used = vec;
  PetscCall(HasDeviceType(vec, &has));
  if (has == onDevice) PetscFunctionReturn(PETSC_SUCCESS);
  if (!*spare) {
    PetscCall(VecGetLayout(vec, &layout));
    PetscCall(VecCreate(PetscObjectComm((PetscObject)vec), spare));
    PetscCall(VecSetLayout(*spare, layout));
    PetscCall(VecSetType(*spare, VecTypeFor(onDevice)));
  }
  if (copy) PetscCall(VecCopy(vec, *spare));
  *used = *spare;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MultiplyEntries(Vec product, Vec a, Vec b)
{
  Vec       factors[2] = {a, b}, spares[2] = {NULL, NULL};
  PetscBool onDevice;

  PetscFunctionBegin;
  PetscCall(HasDeviceType(product, &onDevice));
  for (int k = 0; k < 2 && onDevice; k++)
    PetscCall(VecGetOfKind(factors[k], PETSC_TRUE, PETSC_TRUE, &spares[k], &factors[k]));
  PetscCall(VecPointwiseMult(product, factors[0], factors[1]));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&spares[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
