#include "sys/noise.h"

PetscErrorCode VecSetNoise(Vec v)
{
  PetscScalar *values;
  PetscInt     start, end;

  PetscFunctionBegin;
  PetscCall(VecGetOwnershipRange(v, &start, &end));
  PetscCall(VecGetArrayWrite(v, &values));
  for (PetscInt k = start; k < end; k++) {
    uint64_t bits = ((uint64_t)k + 1) * 0x9e3779b97f4a7c15U;

    for (int round = 0; round < 2; round++) bits = (bits ^ bits >> 31) * 0xd6e8feb86659fd93U;
    values[k - start] = (PetscReal)(int64_t)(bits >> 11) * 0x1p-52 - 1;
  }
  PetscCall(VecRestoreArrayWrite(v, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}
