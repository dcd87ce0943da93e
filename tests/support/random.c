#include "random.h"

/* A counter, scrambled by multiplications and shifts. */
static uint32_t Next(TestRandom *random)
{
  uint64_t z = random->state += 0x9e3779b97f4a7c15u;

  for (int round = 0; round < 3; round++) z = (z ^ z >> 32) * 0xd6e8feb86659fd93u;
  return (uint32_t)(z >> 32);
}

PetscInt TestRandomBelow(TestRandom *random, PetscInt n)
{
  return (PetscInt)(Next(random) % (uint32_t)n);
}

PetscReal TestRandomReal(TestRandom *random)
{
  return (Next(random) + 0.5) / 2147483648.0 - 1;
}

/* Takes one number from `random`, whatever the local size. */
PetscErrorCode TestRandomFill(TestRandom *random, Vec v)
{
  TestRandom   mine = {(uint64_t)Next(random) << 16 | (uint64_t)PetscGlobalRank};
  PetscScalar *values;
  PetscInt     n;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(v, &n));
  PetscCall(VecGetArrayWrite(v, &values));
  for (PetscInt i = 0; i < n; i++) values[i] = TestRandomReal(&mine);
  PetscCall(VecRestoreArrayWrite(v, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}
