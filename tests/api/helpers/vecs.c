#include "vecs.h"

PetscErrorCode CreateRandomVec(PetscInt localSize, Vec *v)
{
  char type[64] = VECSTANDARD;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_vec_type", type, sizeof type, NULL));
  PetscCall(VecCreate(PETSC_COMM_WORLD, v));
  PetscCall(DestroyAfterCase(*v));
  PetscCall(VecSetSizes(*v, localSize, PETSC_DETERMINE));
  PetscCall(VecSetType(*v, type));
  PetscCall(TestRandomFill(&case_random, *v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateRandomVecLike(Vec like, Vec *v)
{
  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(like, v));
  PetscCall(DestroyAfterCase(*v));
  PetscCall(TestRandomFill(&case_random, *v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GetWholeRange(Vec v, PetscInt *start, PetscInt *total)
{
  PetscInt n;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(v, &n));
  PetscCallMPI(MPI_Scan(&n, start, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
  PetscCallMPI(MPI_Allreduce(&n, total, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
  *start -= n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GatherWhole(Vec v, PetscReal *whole[])
{
  const PetscScalar *values;
  PetscInt           start, total, n;

  PetscFunctionBeginUser;
  PetscCall(GetWholeRange(v, &start, &total));
  PetscCall(AllocateForCase(total, whole));
  PetscCall(VecGetLocalSize(v, &n));
  PetscCall(VecGetArrayRead(v, &values));
  for (PetscInt i = 0; i < n; i++) (*whole)[start + i] = values[i];
  PetscCall(VecRestoreArrayRead(v, &values));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, *whole, (PetscMPIInt)total, MPIU_REAL, MPI_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddWhole(PetscReal whole[], Vec v)
{
  PetscScalar *values;
  PetscInt     start, total, n;

  PetscFunctionBeginUser;
  PetscCall(GetWholeRange(v, &start, &total));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, whole, (PetscMPIInt)total, MPIU_REAL, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(VecGetLocalSize(v, &n));
  PetscCall(VecGetArray(v, &values));
  for (PetscInt i = 0; i < n; i++) values[i] += whole[start + i];
  PetscCall(VecRestoreArray(v, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateVecFromArray(PetscInt localSize, const PetscReal values[], Vec *v)
{
  PetscScalar *array;

  PetscFunctionBeginUser;
  PetscCall(CreateRandomVec(localSize, v));
  PetscCall(VecGetArrayWrite(*v, &array));
  for (PetscInt i = 0; i < localSize; i++) array[i] = values[i];
  PetscCall(VecRestoreArrayWrite(*v, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}
